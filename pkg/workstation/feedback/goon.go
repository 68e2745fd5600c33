package feedback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/handover"
	"forge/pkg/workstation/proposal"
)

// goOn prepares a further round on a PR that the forge has.
func (r *reading) goOn(ctx context.Context, named bool) error {
	details, err := control.Call(ctx, r.Link, api.Examine, r.linked.ID)
	if err != nil {
		return err
	}
	plan, err := r.planRound(ctx, details, named)
	// A PR that is open in the forge can be revised without GitHub, and promoted as a new one.
	// With nothing asked of the agent, that holds only if GitHub has said nothing, and the job is then the check.
	unread := r.pull.Number == 0 && !named
	if err != nil && ctx.Err() == nil && r.linked.Open && details.Review.Onto == nil && (r.linked.Requested || r.Instructed || unread) {
		r.Console.Notice(fmt.Sprintf("#%d goes on without GitHub: %s", r.linked.ID, ui.Line(problem.From(err).Cause)))
		r.result = api.Feedback{OutsidePull: model.OutsidePull{Origin: r.result.Origin}}
		return nil
	}
	if err != nil {
		return err
	}
	if err := r.takeOthersCommits(ctx, plan); err != nil {
		return err
	}
	return r.importConflict(ctx)
}

// planRound reads all that a round needs, and changes nothing.
func (r *reading) planRound(ctx context.Context, details api.ItemDetails, named bool) (*handover.Plan, error) {
	if err := r.readPull(ctx); err != nil {
		return nil, err
	}
	if err := r.checkServersPull(details.Review, named); err != nil {
		return nil, err
	}
	work, err := proposal.Load(ctx, r.Link, r.scratch, details)
	if err != nil {
		return nil, err
	}
	if err := r.fetch(ctx, r.pull.HeadCommit); err != nil {
		return nil, err
	}
	plan, err := r.planOthersCommits(ctx, work)
	if err != nil {
		return nil, err
	}
	if err := r.findConflict(ctx, plan.New, false); err != nil {
		return nil, err
	}
	// An open PR gets its job in any case, which runs the check.
	return plan, r.readNotes(ctx, work.Review.Answered, r.linked.Requested || r.linked.Open)
}

// checkServersPull keeps a server from choosing which PR the user's login reads for it.
func (r *reading) checkServersPull(review model.Review, named bool) error {
	if r.Link.Server == nil || named {
		return nil
	}
	if promotion := review.Promotion; review.Onto == nil && promotion != nil && promotion.Marks(r.pull.Body) {
		return nil
	}
	return problem.New(fmt.Sprintf("%s says that #%d belongs to %s, whose description lacks forge's mark", r.Link.Server.To, r.linked.ID, r.result.URL()),
		"If that is the PR you mean, give its URL.")
}

// planOthersCommits works out the PR's head once it has all that is on GitHub.
func (r *reading) planOthersCommits(ctx context.Context, work *proposal.Proposal) (*handover.Plan, error) {
	journal, tip := *cmp.Or(work.Review.Promotion, &model.Promotion{}), r.pull.HeadCommit
	known := journal.Pushes
	if work.Review.Onto != nil && !journal.Published {
		known = append([]string{cmp.Or(work.StandIns[work.BaseID], work.BaseID)}, known...)
	}
	taken := ""
	if others := othersCommits(work.Review.Added); len(others) > 0 {
		taken = others[len(others)-1].ID
	}
	r.result.Shared = work.Review.Onto != nil || !slices.Contains(known, tip) ||
		slices.ContainsFunc(work.Review.Added, func(commit model.Added) bool { return commit.FromGitHub })
	if !r.result.Shared {
		r.result.Head = journal.Content.Head
		return &handover.Plan{HandOverRequest: api.HandOverRequest{New: work.HeadID}}, nil
	}
	onGitHub := func(commit string) bool { return r.scratch.Descends(ctx, tip, commit) }
	known = slices.DeleteFunc(slices.Clone(known), func(commit string) bool { return !onGitHub(commit) })
	withdrawn := taken != "" && !onGitHub(taken) && !onGitHub(journal.Twins[taken]) && r.scratch.Descends(ctx, work.HeadID, taken)
	if len(known) == 0 || withdrawn {
		return nil, problem.New(fmt.Sprintf("the branch of %s has been force-pushed, and lacks commits that #%d stands on", r.result.URL(), work.ID),
			"`forge auto "+r.result.URL()+" --name NAME` starts a new session from the branch as it is now.")
	}
	since := known[len(known)-1]
	if outside := cmp.Or(journal.Twins[taken], taken); onGitHub(outside) && r.scratch.Descends(ctx, outside, since) {
		since = outside
	}
	// A twin counts only if both commits are here, and the agent may have left the promoted one behind.
	if promoted := journal.Content.Head; promoted != "" && len(journal.Twins) > 0 {
		if err := r.scratch.Receive(ctx, r.Link.PackFrom(work.Slug), promoted, work.HeadID); err != nil {
			return nil, err
		}
	}
	base, err := r.baseTip(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := handover.Prepare(ctx, r.scratch, work, handover.Commits{
		Tip: tip, Since: since, Known: known, Bases: []string{base},
		Twins: journal.Twins, FromGitHub: true, Name: r.pull.HeadBranch,
	})
	if _, conflicts := errors.AsType[*handover.Conflict](err); conflicts {
		return nil, problem.Wrap(err, fmt.Sprintf("cannot add the commits that others pushed to %s to #%d", r.result.URL(), work.ID),
			fmt.Sprintf("Get the agent's with `forge checkout %d`, merge GitHub's branch into them, and run `forge sync %[1]d`.", work.ID))
	}
	if err != nil {
		return nil, err
	}
	r.result.Head = tip
	for _, twins := range []map[string]string{work.StandIns, journal.Twins, plan.Twins} {
		for inside, outside := range twins {
			if outside == tip && r.scratch.Descends(ctx, plan.New, inside) {
				r.result.Head = inside
			}
		}
	}
	return plan, nil
}

// othersCommits returns those that came from GitHub, oldest first. It leaves out merges, which forge may have made.
func othersCommits(added []model.Added) []model.Added {
	return slices.DeleteFunc(slices.Clone(added), func(commit model.Added) bool { return !commit.FromGitHub || commit.Patch == "" })
}

// takeOthersCommits enters the twins first: without them, a promotion would make other commits of the same changes.
func (r *reading) takeOthersCommits(ctx context.Context, plan *handover.Plan) error {
	if len(plan.Twins) > 0 {
		if _, err := control.Call(ctx, r.Link, api.AddTwins, api.TwinsRequest{ID: r.linked.ID, Twins: plan.Twins}); err != nil {
			return err
		}
	}
	if err := plan.Apply(ctx, r.Link); err != nil || plan.Method == handover.Nothing {
		return err
	}
	what := "the commits that are on GitHub"
	if count := len(othersCommits(plan.Added)); count > 0 {
		what = ui.Count(count, "commit") + " that others pushed"
	}
	r.Console.Notice(fmt.Sprintf("%s: #%d has taken %s", r.pull, r.linked.ID, what))
	return nil
}
