package gitea

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/text/problem"
)

func (f *Forge) asUser(ctx context.Context) *sdk.Client {
	return f.client(ctx, credential{token: f.own.ledger.read().Reviewer.Token})
}

func (o *own) checkOwner() error {
	if o.ledger.read().Owner.Token == "" {
		return problem.New("forge has no account at "+o.url+" yet", "Run `forge doctor`, which makes one.")
	}
	return nil
}

// ensureOwner makes the account that holds forge's repositories, or gives it a new token if its own was revoked.
func (f *Forge) ensureOwner(ctx context.Context) error {
	owner := f.own.ledger.read().Owner
	if owner.Token != "" {
		if _, res, err := f.client(ctx, credential{token: owner.Token}).GetMyUserInfo(); !hasStatus(res, http.StatusUnauthorized) {
			return f.own.accountProblem(owner, err)
		}
	}
	owner, err := f.makeAccount(ctx, owner, false)
	if err != nil {
		return err
	}
	f.opening.Lock()
	defer f.opening.Unlock()
	clear(f.repositories)
	return f.own.ledger.change(func(l *ledger) { l.Owner = owner })
}

// makeAccount can be repeated. An account that exists is changed only once its password has shown that forge made it.
func (f *Forge) makeAccount(ctx context.Context, made account, isAgent bool) (account, error) {
	_, res, createErr := f.asUser(ctx).AdminCreateUser(sdk.CreateUserOption{
		Username: made.Name, Email: made.Name + "@forge.invalid", Password: made.Password, MustChangePassword: new(false),
	})
	if createErr != nil && !hasStatus(res, http.StatusUnprocessableEntity) {
		return made, f.own.accountProblem(made, createErr)
	}
	itself := f.client(ctx, credential{name: made.Name, password: made.Password})
	user, _, err := itself.GetMyUserInfo()
	if err != nil {
		return made, f.own.accountProblem(made, errors.Join(createErr, err))
	}
	if _, err := f.asUser(ctx).AdminEditUser(made.Name, sdk.EditUserOption{
		LoginName: made.Name, Restricted: &isAgent, MaxRepoCreation: new(0), AllowCreateOrganization: new(false),
	}); err != nil {
		return made, f.own.accountProblem(made, err)
	}
	scopes := []sdk.AccessTokenScope{"write:repository", "write:issue"}
	if !isAgent {
		// Forgejo asks for write:user to delete a repository.
		scopes = append(scopes, "write:user")
	}
	token, _, err := itself.CreateAccessToken(sdk.CreateAccessTokenOption{Name: rand.Text(), Scopes: scopes})
	if err != nil {
		return made, f.own.accountProblem(made, err)
	}
	made.ID, made.Token = user.ID, token.Token
	return made, nil
}

func (o *own) accountProblem(made account, err error) error {
	if err == nil {
		return nil
	}
	return problem.Wrap(err, fmt.Sprintf("cannot set up forge's account %s at %s", made.Name, o.url),
		"That forge must let a local account use its API by password: ENABLE_BASIC_AUTHENTICATION on, and no second factor or SSO enforced. If the account was changed there, delete it.")
}
