package handover

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/model"
)

// stamp is what a rebase, an amend and a cherry-pick keep of a commit.
type stamp struct{ authorDate, subject string }

// findReused marks the added commits that the user has only rebased, amended or merged, so that none of an agent's passes for theirs.
func (p *Plan) findReused(ctx context.Context, c Commits) error {
	bases := append([]string{p.pull.BaseID}, c.Bases...)
	earlier, err := p.stamps(ctx, slices.Concat([]string{p.Old}, c.Known, c.Checkouts), bases)
	if err != nil {
		return err
	}
	brought, removedDates := map[stamp]bool{}, map[string]bool{}
	for _, was := range earlier {
		brought[was] = true
	}
	for _, id := range p.Removed {
		removedDates[earlier[id].authorDate] = true
	}
	now, err := p.stamps(ctx, []string{p.New}, bases)
	for i, added := range p.Added {
		isUsers := func(was model.Added) bool { return was.Patch == added.Patch && !was.Reused && !was.FromGitHub }
		// A commit that was reworded keeps only its date.
		matches := brought[now[added.ID]] || removedDates[now[added.ID].authorDate]
		p.Added[i].Reused = matches && !slices.ContainsFunc(p.pull.Review.Added, isUsers)
	}
	return err
}

// stamps returns those of the commits that tips reach and bases do not, by id.
func (p *Plan) stamps(ctx context.Context, tips, bases []string) (map[string]stamp, error) {
	revisions := strings.Join(tips, "\n") + "\n^" + strings.Join(bases, "\n^") + "\n"
	listed, err := p.scratch.Git.Feed(ctx, revisions, "rev-list", "--format=%H,%at,%s", "--ignore-missing", "--stdin")
	stamps := map[string]stamp{}
	for _, line := range git.Lines(listed) {
		if fields := strings.SplitN(line, ",", 3); len(fields) == 3 {
			stamps[fields[0]] = stamp{fields[1], fields[2]}
		}
	}
	return stamps, err
}
