package gitea

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/semaphore"
)

// Repository is one private repository, with the supervisor's record of it.
type Repository struct {
	Record
	// Importing is held while the user's branch is compared and pushed.
	Importing *semaphore.Weighted
	// Showing is shared while a page is drawn and its text recorded as shown, and held for an agent's edit.
	Showing SharedLock

	// receipts is held to claim interrupted openings, and to post a receipt.
	receipts *semaphore.Weighted
	// notEmpty is set once the forge is seen to know that the repository is not empty. Importing guards it.
	notEmpty bool
	forge    *Forge
	accounts accounts
	// verdictsTaken has the closed PRs whose verdicts have all been taken, with the time of their last change.
	verdictsTaken map[int64]time.Time
}

func newRepository(f *Forge, record Record, signedIn accounts) *Repository {
	return &Repository{
		Record: record, forge: f, accounts: signedIn, verdictsTaken: map[int64]time.Time{},
		Importing: semaphore.NewWeighted(1), Showing: newSharedLock(), receipts: semaphore.NewWeighted(1),
	}
}

// Compact gives back the space of what has been deleted from the repository.
func (r *Repository) Compact(ctx context.Context) error { return r.forge.compact(ctx, r.Slug) }

// Actor is a repository as one account sees it.
type Actor struct {
	forge *Forge
	slug  string
	as    credential
}

// AsOwner acts as the supervisor.
func (r *Repository) AsOwner() Actor {
	return Actor{r.forge, r.Slug, r.forge.credential(Owner, r.accounts)}
}

// AsReviewer acts as the user.
func (r *Repository) AsReviewer() Actor {
	return Actor{r.forge, r.Slug, r.forge.credential(Reviewer, r.accounts)}
}

// AsAgent acts as the restricted account that can see this repository and no other.
func (r *Repository) AsAgent() Actor {
	return Actor{r.forge, r.Slug, credential{token: r.forge.agentToken(r.Record)}}
}

func (a Actor) api(ctx context.Context) *sdk.Client {
	return a.forge.client(ctx, a.as)
}

// grantAccess lets the agent's account and the reviewer write, and only the supervisor make tags.
func (a Actor) grantAccess(ctx context.Context, agent string) error {
	write := sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}
	for _, account := range []string{agent, a.forge.loginOf(Reviewer)} {
		if _, err := a.api(ctx).AddCollaborator(Owner, a.slug, account, write); err != nil {
			return err
		}
	}
	rule := sdk.CreateTagProtectionOption{NamePattern: "*", WhitelistUsernames: []string{a.forge.loginOf(Owner)}}
	_, res, err := a.api(ctx).CreateTagProtection(Owner, a.slug, rule)
	if hasStatus(res, http.StatusForbidden) {
		err = nil // The rule exists.
	}
	return err
}

// ProtectBranch lets only the supervisor push to a branch of the user's, and only the reviewer merge into it.
// The gateway already refuses the agent both. This is the second layer.
func (r *Repository) ProtectBranch(ctx context.Context, name string) error {
	return r.AsOwner().protect(ctx, name)
}

func (a Actor) protect(ctx context.Context, name string) error {
	// The SDK's type lacks the field that lets the supervisor follow an amend or a rebase.
	rule, err := json.Marshal(struct {
		sdk.CreateBranchProtectionOption
		EnableForcePush bool `json:"enable_force_push,omitempty"`
	}{sdk.CreateBranchProtectionOption{
		RuleName: name, EnablePush: true, EnablePushWhitelist: true, PushWhitelistUsernames: []string{a.forge.loginOf(Owner)},
		EnableMergeWhitelist: true, MergeWhitelistUsernames: []string{a.forge.loginOf(Reviewer)},
	}, a.forge.allowsForcePush()})
	if err != nil {
		return err
	}
	status, err := a.sendJSON(ctx, http.MethodPost, apiPath(a.slug)+"/branch_protections", rule)
	if status == http.StatusForbidden {
		return nil // The rule exists.
	}
	return err
}

// HasOpenPulls reports whether an open PR has a branch as its base. The forge runs git for each PR that it lists, so few are asked for.
func (r *Repository) HasOpenPulls(ctx context.Context, base string) (bool, error) {
	for page := 1; ; page++ {
		// The SDK lacks base_branch, and an older forge ignores it.
		query := url.Values{"state": {"open"}, "base_branch": {base}, "limit": {"3"}, "page": {strconv.Itoa(page)}}
		pulls, err := getJSON[[]struct{ Base struct{ Ref string } }](ctx, r.AsOwner(), "/pulls?"+query.Encode(), math.MaxInt64)
		if err != nil || len(pulls) == 0 {
			return false, err
		}
		for _, pull := range pulls {
			if pull.Base.Ref == base {
				return true, nil
			}
		}
	}
}

// PagePath is the path of a repository's page.
func PagePath(slug string) string { return "/" + Owner + "/" + slug }
