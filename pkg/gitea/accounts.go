package gitea

import (
	"context"
	"crypto/rand"

	sdk "code.gitea.io/sdk/gitea"
)

// The accounts that every forge has. Each repository also has an agent account of its own.
const (
	// Owner is the supervisor's account. It owns the repositories, and is the only administrator.
	Owner = "forge"
	// Reviewer is the user's account. It can review, merge and close, and cannot change a setting.
	Reviewer = "reviewer"
)

// credential is a token, or else a name and a password.
type credential struct{ token, name, password string }

func newUser(account credential) sdk.CreateUserOption {
	return sdk.CreateUserOption{
		Username: account.name, Email: account.name + "@forge.invalid",
		Password: account.password, MustChangePassword: new(false),
	}
}

// newToken returns a token that can write repositories and issues, and has any further scopes.
func (f *Forge) newToken(ctx context.Context, as credential, scopes ...sdk.AccessTokenScope) (string, error) {
	options := sdk.CreateAccessTokenOption{Name: rand.Text(), Scopes: append(scopes, "write:repository", "write:issue")}
	token, _, err := f.client(ctx, as).CreateAccessToken(options)
	return orZero(token).Token, err
}

func login(user *sdk.User) string { return orZero(user).UserName }
