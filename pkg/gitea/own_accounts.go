package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/model"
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
		"That forge must let a local account use its API by password: ENABLE_BASIC_AUTHENTICATION on, and no second factor or SSO enforced. "+
			"If the account was changed there, delete it.")
}

// CheckToken replaces nothing with a bad token.
func (o *own) CheckToken(ctx context.Context, access model.ForgeAccess) error {
	if err := o.checkingToken.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.checkingToken.Release(1)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	known := o.ledger.read()
	if access.Token == "" {
		return problem.New("FORGE_FORGEJO_URL is set, and FORGE_FORGEJO_TOKEN is not", o.tokenRemedy())
	}
	user, err := o.identifyOnNetwork(ctx, access)
	if err != nil {
		return err
	}
	reviewer := account{ID: user.ID, Name: user.UserName, Token: access.Token}
	if reviewer != known.Reviewer || !reflect.DeepEqual(access.Network, known.Network) {
		if err := o.checkScopes(ctx, access.Token); err != nil {
			return err
		}
		if err := o.ledger.change(func(l *ledger) { l.Reviewer, l.Network = reviewer, access.Network }); err != nil {
			return err
		}
	}
	return o.ensureOwner(context.WithoutCancel(ctx))
}

func (o *own) tokenRemedy() string {
	return "As an administrator, make a token at " + o.url + "/user/settings/applications with the scopes " +
		"write:admin, write:repository, write:issue and read:user. Store it with `forge config set FORGE_FORGEJO_TOKEN -`."
}

// identifyOnNetwork takes on a command's proxy and authorities only once they work, because running sessions share them.
func (o *own) identifyOnNetwork(ctx context.Context, access model.ForgeAccess) (*sdk.User, error) {
	if reflect.DeepEqual(access.Network, o.network) {
		return o.identify(ctx, access.Token)
	}
	trial := &own{url: o.url, ledger: o.ledger}
	trial.forge = newForge(trial, o.url, nil)
	if err := trial.useNetwork(access.Network); err != nil {
		return nil, err
	}
	defer trial.next.Load().CloseIdleConnections()
	user, err := trial.identify(ctx, access.Token)
	if err != nil {
		return nil, err
	}
	return user, o.useNetwork(access.Network)
}

func (o *own) identify(ctx context.Context, token string) (*sdk.User, error) {
	user, res, err := o.forge.client(ctx, credential{token: token}).GetMyUserInfo()
	if failure, unreachable := errors.AsType[*problem.Error](err); unreachable {
		return nil, failure
	}
	switch {
	case res == nil || res.Response == nil:
		return nil, err
	case hasStatus(res, http.StatusUnauthorized):
		return nil, problem.New("the forge at "+o.url+" does not know FORGE_FORGEJO_TOKEN", o.tokenRemedy())
	case hasStatus(res, http.StatusForbidden):
		return nil, problem.New(fmt.Sprintf("FORGE_FORGEJO_TOKEN lacks the scope read:user, or its account may not sign in: %.200s", err),
			o.tokenRemedy())
	case res.Header.Get("Location") != "":
		return nil, problem.New(fmt.Sprintf("%s redirects to %.200s, and forge sends your token nowhere else", o.url, res.Header.Get("Location")),
			"Set FORGE_FORGEJO_URL to the forge's own address, with no sign-in page in front of its API.")
	case err != nil || user.ID == 0:
		return nil, problem.New(o.url+" does not answer as Gitea or Forgejo does ("+res.Status+")", checkURL)
	case !user.IsAdmin:
		return nil, problem.New("FORGE_FORGEJO_TOKEN belongs to "+user.UserName+", who is no administrator, "+
			"so forge cannot give the agent an account of its own", o.tokenRemedy())
	}
	return user, nil
}

// checkScopes finds a missing scope before anything is made. A token cannot list its own, so each is tried with a request that can change nothing.
func (o *own) checkScopes(ctx context.Context, token string) error {
	if known := o.ledger.read(); known.Owner.Name == "" {
		if err := o.ledger.change(func(l *ledger) { l.Owner = newAccount("forge-") }); err != nil {
			return err
		}
	}
	user := Actor{forge: o.forge, as: credential{token: token}}
	for _, probe := range []struct{ scope, path string }{
		{"write:admin", "/api/v1/admin/users"},
		{"write:repository", apiPath("none") + "/branches"},
		{"write:issue", apiPath("none") + "/issues"},
	} {
		status, err := user.sendJSON(ctx, http.MethodPost, probe.path, []byte("{}"))
		if status == http.StatusForbidden {
			return problem.New("FORGE_FORGEJO_TOKEN lacks the scope "+probe.scope, o.tokenRemedy())
		}
		if err != nil && status == 0 {
			return err
		}
	}
	limits, _, err := o.forge.client(ctx, user.as).GetGlobalAPISettings()
	if err == nil && limits.MaxResponseItems < pageSize {
		// A short page would be taken for the last, and hide commits from a verdict.
		return problem.New(fmt.Sprintf("the forge at %s lists only %d things at once", o.url, limits.MaxResponseItems),
			fmt.Sprintf("Set MAX_RESPONSE_ITEMS to %d or more, under [api] in its app.ini.", pageSize))
	}
	return err
}
