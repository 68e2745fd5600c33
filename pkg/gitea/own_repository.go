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

// recordOf fails unless forge made the repository, and it is still safe to push an agent's work to.
func (o *own) recordOf(ctx context.Context, a Actor, found *sdk.Repository) (Record, error) {
	held, entered := o.ledger.read().Repositories[a.slug]
	page := o.PageLink(PagePath(a.slug))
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
		err = o.setUpAgent(ctx, a)
	}
	return record, err
}

// create can be repeated, and deletes nothing.
func (o *own) create(ctx context.Context, a Actor) (Record, error) {
	made, res, err := a.api(ctx).GetRepo(Owner, a.slug)
	if hasStatus(res, http.StatusNotFound) {
		if err := o.ledger.change(func(l *ledger) {
			held, entered := l.Repositories[a.slug]
			if !entered {
				held.Agent = newAccount(l.Owner.Name + "-agent-")
			}
			l.Repositories[a.slug] = ledgerEntry{Agent: held.Agent}
		}); err != nil {
			return Record{}, err
		}
		made, _, err = o.asUser(ctx).AdminCreateRepo(o.loginOf(Owner), sdk.CreateRepoOption{Name: a.slug, Private: true})
	}
	if err != nil {
		return Record{}, err
	}
	entry := ledgerEntry{ID: made.ID, Agent: o.ledger.read().Repositories[a.slug].Agent}
	if err := o.ledger.change(func(l *ledger) { l.Repositories[a.slug] = entry }); err != nil {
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
	if err := o.setUpAgent(ctx, a); err != nil {
		return Record{}, err
	}
	return a.forge.store.AddRepository(a.slug, made.Created, "")
}

func (o *own) setUpAgent(ctx context.Context, a Actor) (err error) {
	held := o.ledger.read().Repositories[a.slug]
	if held.Agent, err = o.makeAccount(ctx, held.Agent, true); err != nil {
		return err
	}
	if err := o.ledger.change(func(l *ledger) { l.Repositories[a.slug] = held }); err != nil {
		return err
	}
	return a.grantAccess(ctx, held.Agent.Name)
}

// aroundPush lifts a branch's protection while the supervisor moves it, because Forgejo lets nobody rewrite a protected branch.
func (*own) aroundPush(ctx context.Context, a Actor, update gitwire.Update, push func() error) error {
	branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix)
	if !isBranch || update.Old == gitwire.ZeroID {
		return push()
	}
	rule := apiPath(a.slug) + "/branch_protections/" + url.PathEscape(branch)
	if status, err := a.sendJSON(ctx, http.MethodDelete, rule, nil); err != nil && status != http.StatusNotFound {
		return err
	}
	return errors.Join(push(), a.protect(ctx, branch))
}
