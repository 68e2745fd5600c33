package gitea

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/model"
)

// The accounts that every forge has. Each repository also has an agent account of its own.
const (
	// Owner is the supervisor's account. It owns the repositories, and is the only administrator.
	Owner = "forge"
	// Reviewer is the user's account. It can review, merge and close, and cannot change a setting.
	Reviewer = "reviewer"
)

const accountsSetting model.Setting[accounts] = "forge accounts"

// accounts sign in by password, because Gitea hashes a token 10,000 times at each request. Only an agent's has a token, for its scopes.
type accounts struct {
	OwnerPassword    string `json:"ownerPassword"`
	ReviewerPassword string `json:"reviewerPassword"`
}

// credential is a token, or else a name and a password.
type credential struct{ token, name, password string }

func (a accounts) owner() credential { return credential{name: Owner, password: a.OwnerPassword} }
func (a accounts) reviewer() credential {
	return credential{name: Reviewer, password: a.ReviewerPassword}
}

func (c credential) sign(request *http.Request) {
	if c.token != "" {
		request.Header.Set("Authorization", "token "+c.token)
	} else {
		request.SetBasicAuth(c.name, c.password)
	}
}

// signIn returns credentials that work, making new ones for a forge that is new or does not know the stored ones.
func (f *Forge) signIn(ctx context.Context) (accounts, error) {
	if f.own != nil {
		return accounts{}, f.own.checkOwner()
	}
	f.provisioning.Lock()
	defer f.provisioning.Unlock()
	if _, err := f.connect(ctx); err != nil {
		return accounts{}, err
	}
	if f.blank.Swap(false) {
		f.opening.Lock()
		f.accounts, f.repositories = accounts{}, map[string]*Repository{}
		f.opening.Unlock()
	}
	if f.accounts.OwnerPassword != "" {
		return f.accounts, nil
	}
	stored, err := accountsSetting.Get(f.store)
	if err != nil {
		return accounts{}, err
	}
	_, res, err := f.client(ctx, stored.owner()).GetMyUserInfo()
	if hasStatus(res, http.StatusUnauthorized) || hasStatus(res, http.StatusForbidden) {
		if stored, err = f.provision(context.WithoutCancel(ctx)); err == nil {
			err = accountsSetting.Set(f.store, stored)
		}
	}
	if err != nil {
		return accounts{}, fmt.Errorf("cannot sign in to the forge: %w", err)
	}
	f.accounts = stored
	return stored, nil
}

// provision can be repeated, so one that was interrupted needs no repair.
func (f *Forge) provision(ctx context.Context) (made accounts, err error) {
	admin := func(args ...string) (string, error) {
		return f.engine.Output(ctx, ContainerName, append([]string{"gitea", "--config", settingsPath, "admin", "user"}, args...)...)
	}
	// This fails if the account exists. If it failed otherwise, so does the next step.
	_, createErr := admin("create", "--username", Owner, "--email", Owner+"@forge.invalid", "--admin", "--random-password", "--must-change-password=false")
	printed, err := admin("generate-access-token", "--username", Owner, "--token-name", rand.Text(), "--scopes", "write:admin", "--raw")
	if err != nil {
		return made, fmt.Errorf("%w (creating its account: %w)", err, createErr)
	}
	// The password is set through the API, so that it is in no command line.
	made, first := accounts{OwnerPassword: rand.Text(), ReviewerPassword: rand.Text()}, credential{token: printed[strings.LastIndex(printed, "\n")+1:]}
	if _, err := f.client(ctx, first).AdminEditUser(Owner, sdk.EditUserOption{LoginName: Owner, Password: made.OwnerPassword, MustChangePassword: new(false)}); err != nil {
		return made, err
	}
	return made, f.setUpAccount(ctx, made.owner(), made.reviewer())
}

// setUpAccount creates or resets an account. Only the reviewer's is not restricted.
func (f *Forge) setUpAccount(ctx context.Context, owner, account credential) error {
	api, name := f.client(ctx, owner), account.name
	_, res, err := api.AdminCreateUser(sdk.CreateUserOption{Username: name, Email: name + "@forge.invalid", Password: account.password, MustChangePassword: new(false)})
	if err != nil && !hasStatus(res, http.StatusUnprocessableEntity) {
		return err
	}
	_, err = api.AdminEditUser(name, sdk.EditUserOption{
		LoginName: name, Password: account.password, MustChangePassword: new(false),
		Restricted: new(name != Reviewer), MaxRepoCreation: new(0), AllowCreateOrganization: new(false),
	})
	return err
}

// setUpAgent returns a token for a restricted account, whose password nobody keeps.
func (f *Forge) setUpAgent(ctx context.Context, owner credential, name string) (string, error) {
	account := credential{name: name, password: rand.Text()}
	if err := f.setUpAccount(ctx, owner, account); err != nil {
		return "", err
	}
	token, _, err := f.client(ctx, account).CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: rand.Text(), Scopes: []sdk.AccessTokenScope{"write:repository", "write:issue"},
	})
	if err != nil {
		return "", err
	}
	return token.Token, nil
}

// ReviewerPassword is what the relay signs the browser in with.
func (f *Forge) ReviewerPassword(ctx context.Context) (string, error) {
	signedIn, err := f.signIn(ctx)
	return signedIn.ReviewerPassword, err
}

// Check starts the forge if need be, and makes one request as its owner.
func (f *Forge) Check(ctx context.Context) error {
	signedIn, err := f.signIn(ctx)
	if err == nil {
		_, _, err = f.client(ctx, f.credential(Owner, signedIn)).GetMyUserInfo()
	}
	return err
}
