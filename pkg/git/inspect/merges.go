package inspect

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git"
)

// changedByMerges lists where the last commit departs from the newest excluded commits that it builds on.
// A merge can bring an old workflow back by taking it whole from an old parent, which no commit's own changes show.
func changedByMerges(ctx context.Context, repo git.Runner, commits []Commit) ([]change, error) {
	if !slices.ContainsFunc(commits, func(c Commit) bool { return len(c.Parents) > 1 }) {
		return nil, nil
	}
	bases, err := newestBases(ctx, repo, commits)
	if err != nil || len(bases) == 0 {
		return nil, err
	}
	// Where bases diverge, each answers only for what it changed since they forked. The rest is another base's own work.
	var fork string
	if len(bases) > 1 {
		fork, err = isolated(repo).Output(ctx, append([]string{"merge-base", "--octopus"}, bases...)...)
		if err != nil && !git.Exited(err, 1) {
			return nil, err
		}
	}
	var queries []string
	for _, base := range bases {
		if fork != "" {
			queries = append(queries, base+" "+fork)
		}
		queries = append(queries, commits[len(commits)-1].ID+" "+base)
	}
	var found []change
	own := map[string]bool{}
	err = eachDiff(ctx, repo, queries, func(i int, changes []change) error {
		if fork != "" && i%2 == 0 {
			clear(own)
			for _, c := range changes {
				own[c.path] = true
			}
			return nil
		}
		found = append(found, slices.DeleteFunc(changes, func(c change) bool { return fork != "" && !own[c.path] })...)
		return nil
	})
	return found, err
}

// newestBases returns the parents outside commits, less those that another of them reaches.
func newestBases(ctx context.Context, repo git.Runner, commits []Commit) ([]string, error) {
	seen := map[string]bool{}
	for _, commit := range commits {
		seen[commit.ID] = true
	}
	var revisions strings.Builder
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			if !seen[parent] {
				seen[parent] = true
				revisions.WriteString(parent + "^!\n")
			}
		}
	}
	if revisions.Len() == 0 {
		return nil, nil
	}
	list, err := isolated(repo).Feed(ctx, revisions.String(), "rev-list", "--stdin")
	return git.Lines(list), err
}
