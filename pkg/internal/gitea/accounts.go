package gitea

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/internal/store"
)

// The accounts that every forge has. Each repository also has an agent account of its own.
const (
	// Owner is the supervisor's account. It owns the repositories, and is the only administrator.
	Owner = "forge"
	// Reviewer is the user's account. It can review, merge and close, and cannot change a setting.
	Reviewer = "reviewer"
)

const accountsSetting store.Setting[accounts] = "forge accounts"

type accounts struct {
	OwnerToken       string `json:"ownerToken"`
	ReviewerToken    string `json:"reviewerToken"`
	ReviewerPassword string `json:"reviewerPassword"`
}

func (f *Forge) client(ctx context.Context, credential sdk.ClientOption) *sdk.Client {
	// With the version given, no option can fail and no request is made.
	client, _ := sdk.NewClient(URL, credential, sdk.SetContext(ctx), sdk.SetGiteaVersion(""), sdk.SetHTTPClient(&http.Client{Transport: f.transport}))
	return client
}

// signIn returns credentials that work, making new ones for a forge that is new or does not know the stored ones.
func (f *Forge) signIn(ctx context.Context) (accounts, error) {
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
	if f.accounts.OwnerToken != "" {
		return f.accounts, nil
	}
	stored, err := accountsSetting.Get(f.store)
	if err != nil {
		return accounts{}, err
	}
	_, res, err := f.client(ctx, sdk.SetToken(stored.OwnerToken)).GetMyUserInfo()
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
	printed, err := admin("generate-access-token", "--username", Owner, "--token-name", rand.Text(), "--scopes", "all", "--raw")
	if err != nil {
		return made, fmt.Errorf("%w (creating its account: %w)", err, createErr)
	}
	made.OwnerToken, made.ReviewerPassword = printed[strings.LastIndex(printed, "\n")+1:], rand.Text()
	made.ReviewerToken, err = f.setUpAccount(ctx, made.OwnerToken, Reviewer, made.ReviewerPassword)
	return made, err
}

// setUpAccount creates or resets an account, and returns a new token for it. Only the reviewer's is not restricted.
func (f *Forge) setUpAccount(ctx context.Context, ownerToken, name, password string) (string, error) {
	owner := f.client(ctx, sdk.SetToken(ownerToken))
	_, res, err := owner.AdminCreateUser(sdk.CreateUserOption{Username: name, Email: name + "@forge.invalid", Password: password, MustChangePassword: new(false)})
	if err != nil && !hasStatus(res, http.StatusUnprocessableEntity) {
		return "", err
	}
	_, err = owner.AdminEditUser(name, sdk.EditUserOption{
		LoginName: name, Password: password, MustChangePassword: new(false),
		Restricted: new(name != Reviewer), MaxRepoCreation: new(0), AllowCreateOrganization: new(false),
	})
	if err != nil {
		return "", err
	}
	token, _, err := f.client(ctx, sdk.SetBasicAuth(name, password)).CreateAccessToken(sdk.CreateAccessTokenOption{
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

func hasStatus(res *sdk.Response, status int) bool {
	return res != nil && res.Response != nil && res.StatusCode == status
}
