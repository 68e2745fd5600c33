package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/text/problem"
)

func (o *own) asUser(ctx context.Context) *sdk.Client {
	return o.forge.client(ctx, credential{token: o.ledger.read().Reviewer.Token})
}

func (o *own) signIn(context.Context) (accounts, error) {
	if o.ledger.read().Owner.Token == "" {
		return accounts{}, problem.New("forge has no account at "+o.url+" yet", "Run `forge doctor`, which makes one.")
	}
	return accounts{}, nil
}

// ensureOwner makes the account that holds forge's repositories, or gives it a new token if its own was revoked.
func (o *own) ensureOwner(ctx context.Context) error {
	owner := o.ledger.read().Owner
	if owner.Token != "" {
		if _, res, err := o.forge.client(ctx, credential{token: owner.Token}).GetMyUserInfo(); !hasStatus(res, http.StatusUnauthorized) {
			return o.accountProblem(owner, err)
		}
	}
	owner, err := o.makeAccount(ctx, owner, false)
	if err != nil {
		return err
	}
	defer o.forge.forgetRepositories()
	return o.ledger.change(func(l *ledger) { l.Owner = owner })
}

// makeAccount can be repeated. An account that exists is changed only once its password has shown that forge made it.
func (o *own) makeAccount(ctx context.Context, made account, isAgent bool) (account, error) {
	itself := credential{name: made.Name, password: made.Password}
	_, res, createErr := o.asUser(ctx).AdminCreateUser(newUser(itself))
	if createErr != nil && !hasStatus(res, http.StatusUnprocessableEntity) {
		return made, o.accountProblem(made, createErr)
	}
	user, _, err := o.forge.client(ctx, itself).GetMyUserInfo()
	if err != nil {
		return made, o.accountProblem(made, errors.Join(createErr, err))
	}
	if _, err := o.asUser(ctx).AdminEditUser(made.Name, sdk.EditUserOption{
		LoginName: made.Name, Restricted: &isAgent, MaxRepoCreation: new(0), AllowCreateOrganization: new(false),
	}); err != nil {
		return made, o.accountProblem(made, err)
	}
	var scopes []sdk.AccessTokenScope
	if !isAgent {
		// Forgejo asks for write:user to delete a repository.
		scopes = append(scopes, "write:user")
	}
	made.ID = user.ID
	made.Token, err = o.forge.newToken(ctx, itself, scopes...)
	return made, o.accountProblem(made, err)
}

func (o *own) accountProblem(made account, err error) error {
	if err == nil {
		return nil
	}
	return problem.Wrap(err, fmt.Sprintf("cannot set up forge's account %s at %s", made.Name, o.url),
		"That forge must let a local account use its API by password: ENABLE_BASIC_AUTHENTICATION on, and no second factor or SSO enforced. If the account was changed there, delete it.")
}
