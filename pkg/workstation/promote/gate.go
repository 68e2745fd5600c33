package promote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/proposal"
)

// decision is how an item gets through the gate.
type decision struct {
	basis model.Basis
	// ask means that it does so only on a yes at the prompt.
	ask bool
}

// decide holds the gate's rules. canAsk is true at a terminal.
func decide(item api.Item, options Options, canAsk bool) (decision, error) {
	named := options.ID != 0
	review := fmt.Sprintf("Review it with `forge review %d`", item.ID)
	switch {
	case item.Standing.Blocked():
		return decision{}, skip{problem.New(fmt.Sprintf("#%d is held back: %s", item.ID, proposal.Standing(item)),
			review+". Only a new approval lets it through.")}
	case item.Standing.State == api.Approved:
		return decision{basis: model.ByApproval, ask: !named && !options.Yes}, nil
	case options.Yes && !named:
		return decision{}, skip{problem.New("it is not approved", review+", or name it by its number.")}
	case options.Yes:
		return decision{basis: model.ByFlag}, nil
	case canAsk || options.DryRun:
		return decision{basis: model.ByPrompt, ask: true}, nil
	}
	return decision{}, problem.New(fmt.Sprintf("#%d is not approved, and there is no terminal to ask at", item.ID), review+", or add --yes.")
}

// hazard is a part of a plan that needs a consent of its own, which flag gives where there is no terminal.
type hazard struct {
	allowed                      bool
	flag, risk, question, remedy string
}

// hazards returns those that no flag has allowed.
func (r *Run) hazards(p *plan) []hazard {
	warning := func(kind inspect.Kind, allowed bool, flag, risk, question string) hazard {
		found := slices.ContainsFunc(p.Warnings, func(warning inspect.Warning) bool { return warning.Kind == kind })
		return hazard{allowed || !found, flag, risk, question, "Have the agent take it out of every commit, or add " + flag + "."}
	}
	all := []hazard{
		warning(inspect.Secret, r.AllowSecrets, "--allow-secrets",
			"it seems to hold a secret, which cannot be taken back once it is pushed", "Publish the secret?"),
		warning(inspect.Workflow, r.AllowWorkflows, "--allow-workflows",
			"it changes a CI workflow, which runs with the repository's secrets once it is pushed", "Push the workflow?"),
	}
	if p.lackedBase != "" {
		flag := "--base " + ui.ShellWord(p.journal.Base)
		all = append(all, hazard{
			allowed:  r.Yes,
			flag:     flag,
			risk:     fmt.Sprintf("%s has no branch %s, so your commits on it become part of the PR", p.journal.Repo, p.lackedBase),
			question: "Open the PR into " + p.journal.Base + "?",
			remedy:   "Push that branch first, or add " + flag + ".",
		})
	}
	if len(p.lost) > 0 {
		all = append(all, hazard{
			allowed: r.AllowDrop,
			flag:    "--allow-drop",
			risk: fmt.Sprintf("it changes or drops %s on GitHub that the agent did not make, such as %.100q",
				ui.Count(len(p.lost), "commit"), p.lost[0].Subject),
			question: "Replace the branch all the same?",
			remedy:   "Have the agent put that work back as it was, or add --allow-drop.",
		})
	}
	if p.overwrites {
		all = append(all, hazard{
			allowed:  r.AllowDrop,
			flag:     "--allow-drop",
			risk:     "it replaces a title or description that seems to have been edited on GitHub",
			question: "Replace that text all the same?",
			remedy:   "Keep what you need of it, then add --allow-drop.",
		})
	}
	if p.Review.Onto != nil {
		all = append(all, r.ontoHazard(p))
	}
	return slices.DeleteFunc(all, func(h hazard) bool { return h.allowed })
}

func (r *Run) wouldNeed(p *plan) string {
	var needs []string
	if p.journal.Basis == model.ByPrompt {
		needs = append(needs, "an approval or --yes")
	}
	for _, h := range r.hazards(p) {
		needs = append(needs, h.flag)
	}
	needs = slices.Compact(needs)
	if len(needs) == 0 {
		return ""
	}
	return ". A real run would ask you, or need " + strings.Join(needs, ", and ")
}

// consent gets every yes that the plan needs, and then checks that the item is still what those were given to.
func (r *Run) consent(ctx context.Context, p *plan, ask bool) error {
	if ask {
		if err := r.askToPromote(ctx, p); err != nil {
			return err
		}
	}
	for _, h := range r.hazards(p) {
		refusal := problem.New(fmt.Sprintf("#%d needs a consent of its own: %s", p.ID, h.risk), h.remedy)
		if !r.Console.Interactive() {
			return refusal
		}
		r.Console.Notice(h.risk)
		if agreed, err := r.Console.Confirm(ctx, h.question); !agreed {
			return errors.Join(err, skip{refusal})
		}
	}
	return r.checkUnchanged(ctx, p)
}

func (r *Run) checkUnchanged(ctx context.Context, p *plan) error {
	now, err := control.Call(ctx, r.Link, api.Examine, p.ID)
	if err != nil {
		return err
	}
	if now.Content() != p.Content() || now.Standing.Blocked() || now.State != p.State {
		return problem.New(fmt.Sprintf("#%d has changed since it was shown, so nothing was sent", p.ID),
			fmt.Sprintf("Look at it again with `forge review %d`.", p.ID))
	}
	return r.checkObjections(ctx, p, now.Objections)
}

func (r *Run) askToPromote(ctx context.Context, p *plan) error {
	for {
		answer, err := r.Console.Ask(ctx, fmt.Sprintf("Promote #%d? [y]es, [N]o, see the [d]iff, [q]uit:", p.ID))
		if err != nil {
			return err
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return nil
		case "", "n", "no":
			return skip{errors.New("you said no")}
		case "q", "quit":
			return skip{errQuit}
		case "d", "diff":
			if err := r.Console.Page(func(w io.Writer) error { return p.WriteDiff(ctx, w, r.Console.Style()) }); err != nil {
				return err
			}
		}
	}
}

// checkObjections refuses a push that would take along a commit which the reviewer holds back in any PR.
func (r *Run) checkObjections(ctx context.Context, p *plan, objections []api.Objection) error {
	outgoing := map[string]bool{}
	for _, commit := range p.outgoing {
		// The approval of this PR answers any objection to its own commits.
		outgoing[commit.ID] = !p.isOwn(commit.ID) || p.Standing.State != api.Approved
	}
	carriesBase := slices.ContainsFunc(p.outgoing, func(commit inspect.Commit) bool { return !p.isOwn(commit.ID) })
	for _, objection := range objections {
		for _, id := range objection.Commits {
			if outgoing[p.outside(id)] || (carriesBase && outgoing[r.replayed(ctx, objection, id)]) {
				return skip{problem.New(
					fmt.Sprintf("#%d is held back: %s on #%d, whose commit %.10s would go to GitHub with it", p.ID, objection.State, objection.From, id),
					fmt.Sprintf("Approve that commit with `forge review %d`, or have the work redone on a base without it.", objection.From))}
			}
		}
	}
	return ctx.Err()
}

// replayed returns the id that a commit of a session without history has on the user's own, or "" if it has none.
func (r *Run) replayed(ctx context.Context, objection api.Objection, id string) string {
	if len(objection.StandIns) == 0 {
		return ""
	}
	// A commit that the forge no longer serves, or whose original is gone, must not stop every other promotion.
	if !r.scratch.Has(ctx, id) && r.scratch.Receive(ctx, r.Link.PackFrom(objection.Slug), id) != nil {
		return ""
	}
	moved, _ := r.scratch.Replay(ctx, id, objection.StandIns)
	return moved
}

// A server keeps the journal, and the user's login acts on it. So it may name only a branch or an item that forge made.

// ownBranch has a hyphen for the slash where GitHub has a branch called forge.
var ownBranch = pattern.Lazy(`^forge[/-]\d+-`)

// checkServersBranch keeps a server from choosing a branch such as main for a forced push.
func (r *Run) checkServersBranch(branch string) error {
	if r.Link.Server == nil || branch == r.Branch || ownBranch().MatchString(branch) {
		return nil
	}
	return problem.New(fmt.Sprintf("%s says that this goes to the branch %q, which forge did not name", r.Link.Server.To, branch),
		"If that branch is this PR's alone, name it with --branch.")
}

// checkServersItem keeps a server from choosing someone else's PR or issue to be written over.
func (r *Run) checkServersItem(existing github.Item, marker string) error {
	if r.Link.Server == nil || (model.Promotion{Marker: marker}).Marks(existing.Body) {
		return nil
	}
	return problem.New(fmt.Sprintf("%s says that this updates %s, whose description lacks forge's mark", r.Link.Server.To, existing.URL),
		"If you promoted it there, add this line to that description: "+marker)
}
