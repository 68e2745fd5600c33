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

// Admit replaces nothing with a bad token.
func (o *own) Admit(ctx context.Context, access model.ForgeAccess) error {
	if err := o.admitting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.admitting.Release(1)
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
		return nil, problem.New(fmt.Sprintf("FORGE_FORGEJO_TOKEN lacks the scope read:user, or its account may not sign in: %.200s", err), o.tokenRemedy())
	case res.Header.Get("Location") != "":
		return nil, problem.New(fmt.Sprintf("%s redirects to %.200s, and forge sends your token nowhere else", o.url, res.Header.Get("Location")),
			"Set FORGE_FORGEJO_URL to the forge's own address, with no sign-in page in front of its API.")
	case err != nil || user.ID == 0:
		return nil, problem.New(o.url+" does not answer as Gitea or Forgejo does ("+res.Status+")", checkURL)
	case !user.IsAdmin:
		return nil, problem.New("FORGE_FORGEJO_TOKEN belongs to "+user.UserName+", who is no administrator, so forge cannot give the agent an account of its own", o.tokenRemedy())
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
