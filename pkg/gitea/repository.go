package gitea

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/semaphore"

	"forge/pkg/text/problem"
)

// ErrNoRepository means that no session has put the repository in the forge.
var ErrNoRepository = errors.New("this repository is not in the forge yet")

// Repository is one private repository, with the supervisor's record of it.
type Repository struct {
	Record
	// Importing is held while the user's branch is compared and pushed.
	Importing *semaphore.Weighted
	// Showing is read-locked while a page is drawn and its text recorded as shown, and locked for an agent's edit.
	Showing sync.RWMutex

	receipts sync.Mutex
	// filled is set once the forge is seen to know that the repository is not empty. Importing guards it.
	filled   bool
	forge    *Forge
	accounts accounts
	// settled has the closed PRs whose verdicts have all been taken, with the time of their last change.
	settled map[int64]time.Time
}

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

// Repository returns the repository called slug, or ErrNoRepository.
func (f *Forge) Repository(ctx context.Context, slug string) (*Repository, error) {
	return f.open(ctx, slug, false)
}

// EnsureRepository returns the repository called slug, which it creates if need be.
func (f *Forge) EnsureRepository(ctx context.Context, slug string) (*Repository, error) {
	return f.open(ctx, slug, true)
}

func (f *Forge) open(ctx context.Context, slug string, create bool) (*Repository, error) {
	signedIn, err := f.signIn(ctx)
	if err != nil {
		return nil, err
	}
	if f.backup != nil && f.backup.Lost(slug) {
		return nil, ErrLost
	}
	return f.openAs(ctx, signedIn, slug, create)
}

func (f *Forge) openAs(ctx context.Context, signedIn accounts, slug string, create bool) (*Repository, error) {
	f.opening.Lock()
	defer f.opening.Unlock()
	// Others can change a repository in a forge that the user runs, so each new session looks at it again.
	known := f.repositories[slug]
	if known != nil && (f.own == nil || !create) {
		return known, nil
	}
	owner := Actor{f, slug, f.credential(Owner, signedIn)}
	record, err := owner.find(ctx)
	if errors.Is(err, ErrNoRepository) && create {
		// The forge takes a cancelled request as a reason to stop halfway.
		if record, err = owner.create(context.WithoutCancel(ctx)); err != nil {
			return nil, problem.Wrap(err, "cannot set up the repository in the forge", cmp.Or(problem.From(err).Remedy, "Check the forge's free disk, then try again."))
		}
	}
	if err != nil {
		return nil, err
	}
	if known == nil || known.ID != record.ID {
		f.repositories[slug] = &Repository{Record: record, Importing: semaphore.NewWeighted(1), forge: f, accounts: signedIn, settled: map[int64]time.Time{}}
	}
	return f.repositories[slug], nil
}

// find returns the repository's record. An empty one with no record was cut short in the making, and counts as none.
func (a Actor) find(ctx context.Context) (Record, error) {
	found, res, err := a.api(ctx).GetRepo(Owner, a.slug)
	if hasStatus(res, http.StatusNotFound) {
		return Record{}, ErrNoRepository
	}
	if err != nil {
		return Record{}, fmt.Errorf("cannot open the repository in the forge: %w", err)
	}
	if a.forge.own != nil {
		return a.findOwn(ctx, found)
	}
	record, err := a.forge.store.FindRepository(a.slug, found.Created)
	switch {
	case err != nil || record.ID != 0:
		return record, err
	case found.Empty:
		return record, ErrNoRepository
	}
	return a.enrol(ctx, found)
}

// create makes the repository, in place of any that is half made. That may lack its folder or its hooks.
func (a Actor) create(ctx context.Context) (Record, error) {
	if a.forge.own != nil {
		return a.createOwn(ctx)
	}
	if res, err := a.api(ctx).DeleteRepo(Owner, a.slug); err != nil && !hasStatus(res, http.StatusNotFound) {
		return Record{}, err
	}
	made, _, err := a.api(ctx).CreateRepo(sdk.CreateRepoOption{Name: a.slug, Private: true})
	if err != nil {
		return Record{}, err
	}
	return a.enrol(ctx, made)
}

func (a Actor) enrol(ctx context.Context, repo *sdk.Repository) (Record, error) {
	agentToken, err := a.setUp(ctx)
	if err != nil {
		return Record{}, err
	}
	return a.forge.store.AddRepository(a.slug, repo.Created, agentToken)
}

// setUp gives the repository its agent account and its rules, and returns that account's token. It can be repeated.
func (a Actor) setUp(ctx context.Context) (string, error) {
	sum := sha256.Sum256([]byte(a.slug))
	agent := fmt.Sprintf("agent-%x", sum[:5])
	token, err := a.forge.setUpAgent(ctx, a.as, agent)
	if err != nil {
		return "", err
	}
	return token, a.admit(ctx, agent)
}

// admit lets the agent's account and the reviewer write, and only the supervisor make tags.
func (a Actor) admit(ctx context.Context, agent string) error {
	for _, account := range []string{agent, a.forge.loginOf(Reviewer)} {
		if _, err := a.api(ctx).AddCollaborator(Owner, a.slug, account, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}); err != nil {
			return err
		}
	}
	_, res, err := a.api(ctx).CreateTagProtection(Owner, a.slug, sdk.CreateTagProtectionOption{NamePattern: "*", WhitelistUsernames: []string{a.forge.loginOf(Owner)}})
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
	}, a.forge.own == nil})
	if err != nil {
		return err
	}
	res, err := a.send(ctx, http.MethodPost, "/api/v1/repos/"+Owner+"/"+a.slug+"/branch_protections", "application/json", bytes.NewReader(rule))
	if status, refused := errors.AsType[*statusError](err); refused && status.code == http.StatusForbidden {
		return nil // The rule exists.
	}
	if err != nil {
		return err
	}
	return res.Close()
}

// HasOpenPulls reports whether an open PR has a branch as its base. The forge runs git for each PR that it lists, so few are asked for.
func (r *Repository) HasOpenPulls(ctx context.Context, base string) (bool, error) {
	for page := 1; ; page++ {
		// The SDK lacks base_branch, and an older forge ignores it.
		query := url.Values{"state": {"open"}, "base_branch": {base}, "limit": {"3"}, "page": {strconv.Itoa(page)}}
		reply, err := r.AsOwner().send(ctx, http.MethodGet, "/api/v1/repos"+PagePath(r.Slug)+"/pulls?"+query.Encode(), "", nil)
		if err != nil {
			return false, err
		}
		var pulls []struct{ Base struct{ Ref string } }
		err = json.NewDecoder(reply).Decode(&pulls)
		drain(reply)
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
