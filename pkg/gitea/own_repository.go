package gitea

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/text/problem"
)

// findOwn returns the record of a repository that exists, if forge made it and it is still safe to push an agent's work to.
func (a Actor) findOwn(ctx context.Context, found *sdk.Repository) (Record, error) {
	o := a.forge.own
	held, entered := o.ledger.read().Repositories[a.slug]
	page := a.forge.OwnPage(PagePath(a.slug))
	if !entered || (held.ID != found.ID && (held.ID != 0 || !found.Empty)) {
		return Record{}, problem.New("forge did not make "+page+", and leaves it alone", "Rename it there, or use another FORGE_HOME.")
	}
	record, err := a.forge.store.FindRepository(a.slug, found.Created)
	switch {
	case err != nil:
		return record, err
	case record.ID == 0:
		return record, ErrNoRepository // Its making was cut short.
	case !found.Private || found.HasActions:
		return record, problem.New(page+" is public, or has Actions on, which would run an agent's workflows outside its sandbox",
			"In its settings, make it private and turn Actions off.")
	}
	agent := Actor{a.forge, a.slug, credential{token: held.Agent.Token}}
	if _, res, _ := agent.api(ctx).GetRepo(Owner, a.slug); hasStatus(res, http.StatusUnauthorized) || hasStatus(res, http.StatusNotFound) {
		err = a.setUpOwn(ctx)
	}
	return record, err
}

// Vet looks again at whether it is safe to push an agent's work to the repository.
func (r *Repository) Vet(ctx context.Context) error {
	r.forge.opening.Lock()
	defer r.forge.opening.Unlock()
	_, err := r.AsOwner().find(ctx)
	return err
}

// createOwn can be repeated, and deletes nothing.
func (a Actor) createOwn(ctx context.Context) (Record, error) {
	o := a.forge.own
	made, res, err := a.api(ctx).GetRepo(Owner, a.slug)
	if hasStatus(res, http.StatusNotFound) {
		if err := o.ledger.change(func(l *ledger) {
			held, entered := l.Repositories[a.slug]
			if !entered {
				held.Agent = newAccount(l.Owner.Name + "-agent-")
			}
			l.Repositories[a.slug] = holding{Agent: held.Agent}
		}); err != nil {
			return Record{}, err
		}
		made, _, err = a.forge.asUser(ctx).AdminCreateRepo(a.forge.loginOf(Owner), sdk.CreateRepoOption{Name: a.slug, Private: true})
	}
	if err != nil {
		return Record{}, err
	}
	if err := o.ledger.change(func(l *ledger) { l.Repositories[a.slug] = holding{ID: made.ID, Agent: l.Repositories[a.slug].Agent} }); err != nil {
		return Record{}, err
	}
	// With Actions, a pushed workflow would run on the forge's runners, which have a network.
	off := new(false)
	if made, _, err = a.api(ctx).EditRepo(Owner, a.slug, sdk.EditRepoOption{HasActions: off, HasPackages: off, HasWiki: off}); err != nil {
		return Record{}, err
	}
	if !made.Private || made.HasActions {
		return Record{}, errors.New("it cannot be made private, with Actions off")
	}
	if err := a.setUpOwn(ctx); err != nil {
		return Record{}, err
	}
	return a.forge.store.AddRepository(a.slug, made.Created, "")
}

func (a Actor) setUpOwn(ctx context.Context) (err error) {
	held := a.forge.own.ledger.read().Repositories[a.slug]
	if held.Agent, err = a.forge.makeAccount(ctx, held.Agent, true); err != nil {
		return err
	}
	if err := a.forge.own.ledger.change(func(l *ledger) { l.Repositories[a.slug] = held }); err != nil {
		return err
	}
	return a.admit(ctx, held.Agent.Name)
}

// pushOwn lifts a branch's protection while the supervisor moves it, because Forgejo lets nobody rewrite a protected branch.
func (a Actor) pushOwn(ctx context.Context, update gitwire.Update, push func() error) error {
	branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix)
	if !isBranch || update.Old == gitwire.ZeroID {
		return push()
	}
	reply, err := a.send(ctx, http.MethodDelete, "/api/v1/repos/"+Owner+"/"+a.slug+"/branch_protections/"+url.PathEscape(branch), "", nil)
	if status, refused := errors.AsType[*statusError](err); err == nil {
		_ = reply.Close()
	} else if !refused || status.code != http.StatusNotFound {
		return err
	}
	return errors.Join(push(), a.protect(ctx, branch))
}
