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

const accountsSetting model.Setting[accounts] = "forge accounts"

// accounts sign in by password, because Gitea hashes a token 10,000 times at each request. Only an agent's has a token, for its scopes.
type accounts struct {
	OwnerPassword    string `json:"ownerPassword"`
	ReviewerPassword string `json:"reviewerPassword"`
}

func (*bundled) credential(role string, signedIn accounts) credential {
	if role == Reviewer {
		return credential{name: Reviewer, password: signedIn.ReviewerPassword}
	}
	return credential{name: Owner, password: signedIn.OwnerPassword}
}

// signIn makes new passwords for a forge that is new, or does not know the stored ones.
func (b *bundled) signIn(ctx context.Context) (accounts, error) {
	if err := b.Connect(ctx); err != nil {
		return accounts{}, err
	}
	if err := b.provisioning.Acquire(ctx, 1); err != nil {
		return accounts{}, err
	}
	defer b.provisioning.Release(1)
	if known := b.accounts.Load(); known != nil {
		return *known, nil
	}
	stored, err := accountsSetting.Get(b.forge.store)
	if err != nil {
		return accounts{}, err
	}
	_, res, err := b.forge.client(ctx, b.credential(Owner, stored)).GetMyUserInfo()
	if hasStatus(res, http.StatusUnauthorized) || hasStatus(res, http.StatusForbidden) {
		stored = accounts{OwnerPassword: rand.Text(), ReviewerPassword: rand.Text()}
		err = b.provision(ctx, stored)
	}
	if err != nil {
		return accounts{}, fmt.Errorf("cannot sign in to the forge: %w", err)
	}
	b.accounts.Store(&stored)
	return stored, nil
}

// signOut forgets all that was learnt from a volume that has gone.
func (b *bundled) signOut() {
	b.accounts.Store(nil)
	b.forge.forgetRepositories()
}

// provision gives the two accounts their passwords. It can be repeated, so one that was interrupted needs no repair.
func (b *bundled) provision(ctx context.Context, made accounts) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	admin := func(args ...string) (string, error) {
		return b.Output(ctx, append([]string{"gitea", "--config", settingsPath, "admin", "user"}, args...)...)
	}
	// This fails if the account exists. If it failed otherwise, so does the next step.
	_, createErr := admin("create", "--username", Owner, "--email", Owner+"@forge.invalid",
		"--admin", "--random-password", "--must-change-password=false")
	printed, err := admin("generate-access-token", "--username", Owner, "--token-name", rand.Text(),
		"--scopes", "write:admin", "--raw")
	if err != nil {
		return fmt.Errorf("%w (creating its account: %w)", err, createErr)
	}
	// The password is set through the API, so that it is in no command line.
	first := credential{token: printed[strings.LastIndex(printed, "\n")+1:]}
	password := sdk.EditUserOption{LoginName: Owner, Password: made.OwnerPassword, MustChangePassword: new(false)}
	if _, err := b.forge.client(ctx, first).AdminEditUser(Owner, password); err != nil {
		return err
	}
	if err := b.setUpAccount(ctx, b.credential(Owner, made), b.credential(Reviewer, made)); err != nil {
		return err
	}
	return accountsSetting.Set(b.forge.store, made)
}

// setUpAccount creates or resets an account. Only the reviewer's is not restricted.
func (b *bundled) setUpAccount(ctx context.Context, owner, account credential) error {
	api, name := b.forge.client(ctx, owner), account.name
	_, res, err := api.AdminCreateUser(newUser(account))
	if err != nil && !hasStatus(res, http.StatusUnprocessableEntity) {
		return err
	}
	_, err = api.AdminEditUser(name, sdk.EditUserOption{
		LoginName: name, Password: account.password, MustChangePassword: new(false),
		Restricted: new(name != Reviewer), MaxRepoCreation: new(0), AllowCreateOrganization: new(false),
	})
	return err
}
