package promote

import (
	"context"
	"fmt"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// openOnto aims the plan at the branch of a PR that forge did not make.
// The record may be a server's, so each part of it is checked against the user's remotes and against GitHub.
func (r *Run) openOnto(ctx context.Context, p *plan) (err error) {
	onto, base := *p.Review.Onto, r.dest.Base
	if !strings.EqualFold(onto.Host, base.Host) || !strings.EqualFold(onto.Repo, base.FullName()) {
		return problem.New(fmt.Sprintf("#%d is for %s, and the destination is %s", p.ID, onto.URL(), base),
			"Choose that PR's repository with --remote.")
	}
	if r.ID != 0 && (r.Base != "" || r.Draft) {
		return problem.New(fmt.Sprintf("#%d only adds commits to %s", p.ID, onto.URL()), "Leave --base and --draft out.")
	}
	if p.existing, err = r.client.Get(ctx, base.Repo, model.PullRequest, onto.Number); err != nil {
		return err
	}
	if !p.existing.Open() {
		return p.errEnded(onto.URL(), p.existing)
	}
	head := p.existing.Head
	// A repository that was renamed answers under its new name.
	if head.Repo == p.existing.Base.Repo {
		head.Repo.FullName = base.FullName()
	}
	if head.Branch != onto.Branch || !strings.EqualFold(head.Repo.FullName, onto.HeadRepo) {
		return problem.New(fmt.Sprintf("#%d is for the branch %q of %q, which GitHub says is not the branch of %s", p.ID, onto.Branch, onto.HeadRepo, onto.URL()),
			fmt.Sprintf("Begin again with `forge auto %s`, or take the work with `forge checkout %d`.", onto.URL(), p.ID))
	}
	if p.remote, err = r.dest.Reach(head.Repo.FullName); err != nil {
		return err
	}
	if earlier := p.Review.Promotion; earlier != nil {
		p.journal = *earlier
	}
	p.journal.Repo, p.journal.HeadRepo, p.journal.Branch = base.String(), p.remote.String(), head.Branch
	return r.checkRights(ctx, p)
}

// checkRights refuses a branch that the user may not push to, and notes whether it is plainly theirs.
func (r *Run) checkRights(ctx context.Context, p *plan) error {
	head, err := r.client.Facts(ctx, p.remote.Repo)
	if err != nil {
		return err
	}
	p.usersBranch = r.Link.Server == nil && strings.EqualFold(p.existing.User.Login, r.client.Login()) && p.journal.Branch != head.DefaultBranch
	if head.Permissions.Push {
		return nil
	}
	base, err := r.client.Facts(ctx, r.dest.Base.Repo)
	if err != nil || (base.Permissions.Push && p.existing.MaintainerCanModify) {
		return err
	}
	return problem.New(fmt.Sprintf("%s may not push to %s, which has the branch of %s", r.client.Login(), p.remote, p.existing.URL),
		fmt.Sprintf("Ask %s to allow edits by maintainers, or take the work with `forge checkout %d`.", p.existing.User.Login, p.ID))
}

// ontoHazard is the question before a push to a branch that forge did not make. --yes answers it only for the user's own.
func (r *Run) ontoHazard(p *plan) hazard {
	j := p.journal
	flag := "--branch " + ui.ShellWord(j.Branch)
	return hazard{
		allowed:  r.Branch == j.Branch || (r.Yes && p.usersBranch),
		flag:     flag,
		risk:     fmt.Sprintf("it pushes to %s of %s, the branch of %s's PR %s", j.Branch, j.HeadRepo, p.existing.User.Login, p.existing.URL),
		question: fmt.Sprintf("Push to %s's branch %s?", p.existing.User.Login, j.Branch),
		remedy:   fmt.Sprintf("To agree, run `forge promote %d` with %s.", p.ID, flag),
	}
}
