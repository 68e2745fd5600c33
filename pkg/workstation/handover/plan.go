// Package handover puts commits that were made outside the forge on a PR's branch: the user's own, or those that others pushed on GitHub.
// It works out the new head on the workstation, with no checkout, and never drops a commit that the other side has not seen.
package handover

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

// Commits are the work of the other side. Their objects are in the scratch repository, and these are the ids that they have outside.
type Commits struct {
	Tip string
	// Since is the newest commit that both sides had. Known are other commits that have been the PR's head.
	Since string
	Known []string
	// Checkouts are the tips of all that checkouts have brought into the user's repository, of any session.
	Checkouts []string
	// Bases are the tips of branches such as main. What was merged from those is not counted as added.
	Bases []string
	// Twins maps the forge's commits to those outside, as Promotion.Twins does.
	Twins map[string]string
	// FromGitHub says that they are published, so that they are merged and never copied.
	FromGitHub bool
	// Name is their branch, for the message of a merge.
	Name string
}

// Method is how a PR gets the commits.
type Method int

// The methods.
const (
	Nothing Method = iota
	FastForward
	// Merge is for when both sides have added commits.
	Merge
	// Pick copies the new commits, because the agent has rewritten those that they stand on.
	Pick
	// Replace takes the user's rewritten commits in place of a PR that has not moved.
	Replace
)

// Plan is a PR's next head. Making one changes nothing.
type Plan struct {
	api.HandOverRequest
	Method Method
	// Twins are the new ones, by the forge's id.
	Twins map[string]string

	scratch *workspace.Scratch
	pull    *proposal.Proposal
	// users are the user's own commits that the PR gains.
	users []inspect.Commit
}

// Conflict is the error for commits that cannot be joined with the PR's. The caller knows the next step.
type Conflict struct {
	// Paths is empty if it is the histories that are in the way, and not the files.
	Paths []string
	// Rebased says that the agent has rewritten the commits that the new ones stand on.
	Rebased bool
}

func (c *Conflict) Error() string {
	if len(c.Paths) == 0 {
		return "both sides have moved, and one has rewritten its commits"
	}
	const maxNamed = 8
	return "both sides have changed the same lines in " + ui.Line(ui.Some(c.Paths, maxNamed))
}

// Prepare works out the new head of a PR that has been loaded into scratch.
func Prepare(ctx context.Context, scratch *workspace.Scratch, pull *proposal.Proposal, commits Commits) (*Plan, error) {
	p := &Plan{scratch: scratch, pull: pull, Twins: map[string]string{}}
	p.ID, p.Old, p.New = pull.ID, pull.HeadID, pull.HeadID
	commits, err := p.intoForge(ctx, commits)
	if err == nil {
		err = p.join(ctx, commits)
	}
	if err != nil || p.Method == Nothing {
		return p, err
	}
	return p, p.list(ctx, commits)
}

// Apply moves the PR's branch. It reopens a PR that was closed by its promotion.
func (p *Plan) Apply(ctx context.Context, link control.Link) error {
	if p.Method == Nothing {
		return nil
	}
	if len(p.users) > 0 {
		content := lfsobjects.Sender{Link: link, Scratch: p.scratch, Slug: p.pull.Slug, Session: p.pull.Session}
		if err := content.Send(ctx, p.Old, p.New, p.users); err != nil {
			return err
		}
	}
	feed := wire.Stream(func(ctx context.Context, w io.Writer) error {
		return p.scratch.WritePack(ctx, p.New, []string{p.Old, p.pull.BaseID}, w)
	})
	_, err := control.Converse(ctx, link, api.HandOver, p.HandOverRequest, feed, nil)
	return err
}

// intoForge returns commits with the ids that they have in the forge.
func (p *Plan) intoForge(ctx context.Context, commits Commits) (Commits, error) {
	inward := map[string]string{}
	for _, twins := range []map[string]string{p.pull.StandIns, commits.Twins} {
		for inside, outside := range twins {
			if p.scratch.Has(ctx, inside) && p.scratch.Has(ctx, outside) {
				inward[outside] = inside
			}
		}
	}
	moved, err := p.scratch.Replayed(ctx, commits.Tip, inward)
	if err != nil {
		return commits, err
	}
	for outside, inside := range moved {
		p.Twins[inside] = outside
	}
	commits.Tip = cmp.Or(moved[commits.Tip], commits.Tip)
	known := slices.DeleteFunc(append([]string{commits.Since}, commits.Known...), func(id string) bool { return !p.scratch.Has(ctx, id) })
	for i, id := range known {
		if known[i], err = p.scratch.Replay(ctx, id, inward); err != nil {
			return commits, err
		}
	}
	if commits.Known = known; p.scratch.Has(ctx, commits.Since) {
		commits.Since = known[0]
	} else {
		commits.Since = ""
	}
	return commits, nil
}

// join sets Method and New.
func (p *Plan) join(ctx context.Context, c Commits) (err error) {
	reaches := func(tip, commit string) bool { return p.scratch.Descends(ctx, tip, commit) }
	switch {
	case reaches(p.Old, c.Tip), !c.FromGitHub && c.Since != "" && reaches(c.Since, c.Tip):
		return nil
	// A fast-forward would bring back the last commits, if the agent has taken those out.
	case reaches(c.Tip, p.Old) && (c.FromGitHub || p.Old == c.Since || !reaches(c.Since, p.Old) || !reaches(c.Tip, c.Since)):
		p.Method, p.New = FastForward, c.Tip
	case c.FromGitHub, reaches(c.Tip, c.Since) && reaches(p.Old, c.Since):
		p.Method = Merge
		p.New, err = p.merge(ctx, c)
	case reaches(c.Tip, c.Since):
		p.Method = Pick
		p.New, err = p.pick(ctx, c)
	case p.Old == c.Since:
		p.Method, p.New = Replace, c.Tip
	default:
		return &Conflict{}
	}
	if p.New == p.Old {
		p.Method = Nothing
	}
	return err
}

func (p *Plan) merge(ctx context.Context, c Commits) (string, error) {
	base, err := p.scratch.MergeBase(ctx, p.Old, c.Tip)
	if err != nil {
		return "", err
	}
	// After a rebase the histories meet far back, and the PR's own earlier changes would conflict with themselves.
	if p.scratch.Descends(ctx, c.Tip, c.Since) && !p.scratch.Descends(ctx, p.Old, c.Since) {
		base = c.Since
	}
	if base == "" {
		return "", &Conflict{}
	}
	tree, conflicts, err := p.scratch.MergeTrees(ctx, base, p.Old, c.Tip)
	if err != nil {
		return "", err
	}
	if len(conflicts) > 0 {
		return "", &Conflict{Paths: conflicts}
	}
	message := "Merge branch '" + ui.Line(c.Name) + "'\n"
	return p.scratch.Transport.Feed(ctx, message, "commit-tree", "--no-gpg-sign", "-p", p.Old, "-p", c.Tip, tree)
}

func (p *Plan) pick(ctx context.Context, c Commits) (string, error) {
	own, err := inspect.Commits(ctx, p.scratch.Git, c.Tip, append([]string{p.Old}, c.Known...))
	if err != nil {
		return "", err
	}
	head := p.Old
	for _, commit := range own {
		if len(commit.Parents) != 1 {
			return "", &Conflict{Rebased: true}
		}
		tree, conflicts, err := p.scratch.MergeTrees(ctx, commit.Parents[0], head, commit.ID)
		if err != nil {
			return "", err
		}
		if len(conflicts) > 0 {
			return "", &Conflict{Paths: conflicts, Rebased: true}
		}
		if head, err = p.scratch.Copy(ctx, commit, head, tree); err != nil {
			return "", err
		}
	}
	return head, nil
}

// maxCommits is far above what one person adds to a PR, and keeps the PR's record small.
const maxCommits = 1000

// list sets Added and Removed.
func (p *Plan) list(ctx context.Context, c Commits) error {
	inForge := append([]string{p.Old, p.pull.BaseID}, p.pull.UserTips...)
	if len(p.pull.StandIns) > 0 {
		all, err := inspect.Commits(ctx, p.scratch.Git, p.New, inForge)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(all, func(commit inspect.Commit) bool { return len(commit.Parents) == 0 }) {
			return problem.New(fmt.Sprintf("the session of #%d has no history, and a merge in %s would bring it in", p.ID, ui.Line(c.Name)),
				"Take that merge out of the branch, or start a new session from it.")
		}
	}
	added, err := inspect.Commits(ctx, p.scratch.Git, p.New, slices.Concat(inForge, c.Known, c.Bases))
	if err != nil {
		return err
	}
	if len(added) > maxCommits {
		return problem.New(fmt.Sprintf("%s has more than %d commits that #%d lacks", ui.Line(c.Name), maxCommits, p.ID),
			"Start a new session from that branch.")
	}
	if !c.FromGitHub && p.pull.Session != "" {
		p.users = added
	}
	for _, commit := range added {
		patch, err := inspect.PatchID(ctx, p.scratch.Git, commit)
		if err != nil {
			return err
		}
		p.Added = append(p.Added, model.Added{ID: commit.ID, Subject: fmt.Sprintf("%.200s", commit.Subject), Patch: patch, FromGitHub: c.FromGitHub})
	}
	removed, err := inspect.Commits(ctx, p.scratch.Git, p.Old, []string{p.New, p.pull.BaseID})
	for _, commit := range removed {
		p.Removed = append(p.Removed, commit.ID)
	}
	if err != nil || c.FromGitHub {
		return err
	}
	if p.Method == Replace && len(added) == 0 {
		return problem.New(fmt.Sprintf("%s has no commit of its own any more, and would empty #%d. Nothing has changed", ui.Line(c.Name), p.ID),
			fmt.Sprintf("`forge checkout %d` gets its commits again, and `forge close %[1]d` drops it.", p.ID))
	}
	return p.findReused(ctx, c)
}
