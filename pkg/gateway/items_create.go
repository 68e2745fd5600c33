package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

func (g *Gateway) createItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	draft, err := decode[model.Draft](w, r)
	if err != nil {
		return err
	}
	if draft.Kind != model.PullRequest && draft.Kind != model.Issue {
		return malformed("that is neither a PR nor an issue", "Use `gh pr create` or `gh issue create`.")
	}
	if err := g.session.checkWritesTo(draft.Kind); err != nil {
		return err
	}
	if draft.Title, err = storedTitle(draft.Kind, draft.Title, draft.IsDraft); err != nil {
		return err
	}
	if err := checkText(draft.Title, draft.Body); err != nil {
		return err
	}
	if g.session.Reviews != 0 {
		return g.onlyReviews()
	}
	if draft.Kind == model.PullRequest && g.session.Plan {
		return refusal.New("plan", "this session plans, and opens no PR", "Write the plan as an issue, with `gh issue create`.")
	}
	if draft.Kind == model.PullRequest {
		shown, err := g.userBranches(repo)
		if err != nil {
			return err
		}
		draft.Base = cmp.Or(g.baseNamed(shown.inForge(draft.Base)), g.session.Base)
		if err := cmp.Or(g.checkOnePR(r.Context(), repo), g.checkBranches(r.Context(), repo, draft)); err != nil {
			return err
		}
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return err
	}
	item, err := repo.OpenFor(r.Context(), g.session.Name, draft)
	if errors.Is(err, gitea.ErrDuplicate) {
		return g.duplicate(r.Context(), repo, draft.Head, draft.Base)
	}
	if err != nil {
		return err
	}
	g.recordAllowed(model.Event{Kind: string(item.Kind), Target: numbered(item), Reason: item.Title})
	g.session.Opened(item.Number)
	return g.sendItem(w, repo, item, "")
}

func (g *Gateway) checkOnePR(ctx context.Context, repo *gitea.Repository) error {
	if !g.session.OnePR {
		return nil
	}
	numbers, err := repo.Items(g.session.Name)
	for _, number := range numbers {
		item, err := repo.AsAgent().Item(ctx, number)
		if err != nil {
			return err
		}
		if item.Kind == model.PullRequest && item.State == model.Open {
			return refusal.New("pr-duplicate", "a job has one PR, and this one has "+numbered(item), "Push to its branch, "+item.Head+".")
		}
	}
	return err
}

func (g *Gateway) duplicate(ctx context.Context, repo *gitea.Repository, head, base string) error {
	reason := gitea.ErrDuplicate.Error()
	if number, err := repo.AsAgent().OpenPull(ctx, head, base); err == nil && number != 0 {
		if hidden, err := g.session.hides(repo, model.Item{Kind: model.PullRequest, Number: number}); !hidden && err == nil {
			reason += fmt.Sprintf(", as #%d", number)
		}
	}
	return refusal.New("pr-duplicate", reason, "A push updates it. `gh pr view` shows it, and `gh pr edit` changes its text.")
}

func (g *Gateway) checkBranches(ctx context.Context, repo *gitea.Repository, draft model.Draft) error {
	head, err := repo.Branch(draft.Head)
	if err != nil {
		return err
	}
	refs, err := repo.AsAgent().Refs(ctx)
	if err != nil {
		return err
	}
	switch id := refs.ID(gitwire.BranchPrefix + draft.Head); {
	case id == gitwire.ZeroID || head.Session != g.session.Name:
		return refusal.New("pr-head", fmt.Sprintf("%.100q is not a branch that this session has pushed", draft.Head), "Push your own branch first.")
	case id == g.session.Commit:
		return refusal.New("pr-empty", fmt.Sprintf("%s has no new commits", draft.Head), "Commit your work and push it first.")
	}
	if err := g.checkBase(repo, draft.Base); err != nil || draft.Base == g.session.Base {
		return err
	}
	return g.checkOnlyOwnCommits(ctx, repo.AsAgent(), refs.ID(gitwire.BranchPrefix+draft.Head), refs.ID(gitwire.BranchPrefix+draft.Base))
}

// checkOnlyOwnCommits is for a PR into another branch than the session's base. Agents write `--base main` from habit.
func (g *Gateway) checkOnlyOwnCommits(ctx context.Context, forge gitea.Actor, head, base string) error {
	if inBase, err := forge.Contains(ctx, base, g.session.Commit); inBase || err != nil {
		return err
	}
	if inHead, err := forge.Contains(ctx, head, g.session.Commit); !inHead || err != nil {
		return err
	}
	return refusal.New("pr-base", "with that base, the PR would show the user's own commits as yours",
		fmt.Sprintf("Use --base %s.", g.session.Base))
}

func (g *Gateway) baseNamed(name string) string {
	if name != "" && name == g.session.Local {
		return g.session.Base
	}
	return name
}

// checkBase allows only the user's branches. Commits in a base of the agent's own would not show in the PR.
func (g *Gateway) checkBase(repo branchOwners, name string) error {
	base, err := repo.Branch(name)
	if err == nil && (base.Name == "" || base.Session != "") {
		return refusal.New("pr-base", fmt.Sprintf("%.100q is not one of the user's branches in the forge", name),
			fmt.Sprintf("Use --base %s.", g.session.Base))
	}
	return err
}
