package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Admit checks the user's token, and keeps it for a supervisor that no command has reached. A bad one replaces nothing.
func (f *Forge) Admit(ctx context.Context, access model.ForgeAccess) error {
	if f.own == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	f.provisioning.Lock()
	defer f.provisioning.Unlock()
	known := f.own.ledger.read()
	if access.Token == "" {
		return problem.New("FORGE_FORGEJO_URL is set, and FORGE_FORGEJO_TOKEN is not", f.own.tokenRemedy())
	}
	user, err := f.identifyOver(ctx, access)
	if err != nil {
		return err
	}
	reviewer := account{ID: user.ID, Name: user.UserName, Token: access.Token}
	if reviewer != known.Reviewer || !reflect.DeepEqual(access.Network, known.Network) {
		if err := f.vet(ctx, access.Token); err != nil {
			return err
		}
		if err := f.own.ledger.change(func(l *ledger) { l.Reviewer, l.Network = reviewer, access.Network }); err != nil {
			return err
		}
	}
	return f.ensureOwner(context.WithoutCancel(ctx))
}

func (o *own) tokenRemedy() string {
	return "As an administrator, make a token at " + o.url + "/user/settings/applications with the scopes " +
		"write:admin, write:repository, write:issue and read:user. Store it with `forge config set FORGE_FORGEJO_TOKEN -`."
}

func (o *own) lacks(scope string) error {
	return problem.New("FORGE_FORGEJO_TOKEN lacks the scope "+scope, o.tokenRemedy())
}

// identifyOver takes on a command's proxy and authorities only once they work, because running sessions share them.
func (f *Forge) identifyOver(ctx context.Context, access model.ForgeAccess) (*sdk.User, error) {
	if reflect.DeepEqual(access.Network, f.own.network) {
		return f.identify(ctx, access.Token)
	}
	trial := &own{url: f.own.url, ledger: f.own.ledger}
	if err := trial.route(access.Network); err != nil {
		return nil, err
	}
	defer trial.next.Load().CloseIdleConnections()
	user, err := (&Forge{own: trial, base: trial.url, transport: trial}).identify(ctx, access.Token)
	if err != nil {
		return nil, err
	}
	return user, f.own.route(access.Network)
}

func (f *Forge) identify(ctx context.Context, token string) (*sdk.User, error) {
	user, res, err := f.client(ctx, credential{token: token}).GetMyUserInfo()
	if failure, unreachable := errors.AsType[*problem.Error](err); unreachable {
		return nil, failure
	}
	switch {
	case res == nil || res.Response == nil:
		return nil, err
	case hasStatus(res, http.StatusUnauthorized):
		return nil, problem.New("the forge at "+f.own.url+" does not know FORGE_FORGEJO_TOKEN", f.own.tokenRemedy())
	case hasStatus(res, http.StatusForbidden):
		return nil, problem.New(fmt.Sprintf("FORGE_FORGEJO_TOKEN lacks the scope read:user, or its account may not sign in: %.200s", err), f.own.tokenRemedy())
	case res.Header.Get("Location") != "":
		return nil, problem.New(fmt.Sprintf("%s redirects to %.200s, and forge sends your token nowhere else", f.own.url, res.Header.Get("Location")),
			"Set FORGE_FORGEJO_URL to the forge's own address, with no sign-in page in front of its API.")
	case err != nil || user.ID == 0:
		return nil, problem.New(f.own.url+" does not answer as Gitea or Forgejo does ("+res.Status+")", checkURL)
	case !user.IsAdmin:
		return nil, problem.New("FORGE_FORGEJO_TOKEN belongs to "+user.UserName+", who is no administrator, so forge cannot give the agent an account of its own", f.own.tokenRemedy())
	}
	return user, nil
}

// vet finds a missing scope before anything is made. A token cannot list its own, so each is tried with a request that can change nothing.
func (f *Forge) vet(ctx context.Context, token string) error {
	if known := f.own.ledger.read(); known.Owner.Name == "" {
		if err := f.own.ledger.change(func(l *ledger) { l.Owner = newAccount("forge-") }); err != nil {
			return err
		}
	}
	user := Actor{forge: f, as: credential{token: token}}
	for _, probe := range []struct{ scope, path string }{
		{"write:admin", "/admin/users"}, {"write:repository", "/repos/" + Owner + "/none/branches"}, {"write:issue", "/repos/" + Owner + "/none/issues"},
	} {
		reply, err := user.send(ctx, http.MethodPost, "/api/v1"+probe.path, "application/json", strings.NewReader("{}"))
		switch status, answered := errors.AsType[*statusError](err); {
		case err == nil:
			_ = reply.Close()
		case !answered:
			return err
		case status.code == http.StatusForbidden:
			return f.own.lacks(probe.scope)
		}
	}
	limits, _, err := f.client(ctx, user.as).GetGlobalAPISettings()
	if err == nil && limits.MaxResponseItems < pageSize {
		// A short page would be taken for the last, and hide commits from a verdict.
		return problem.New(fmt.Sprintf("the forge at %s lists only %d things at once", f.own.url, limits.MaxResponseItems),
			fmt.Sprintf("Set MAX_RESPONSE_ITEMS to %d or more, under [api] in its app.ini.", pageSize))
	}
	return err
}
