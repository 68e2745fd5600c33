package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/docker/go-units"

	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

const maxPush = 2 * units.GiB

// branchOwners is the record of whose each branch is.
type branchOwners interface {
	Branch(name string) (model.Branch, error)
	Branches(session string) ([]model.Branch, error)
	ClaimBranch(branch model.Branch) (claimed bool, err error)
}

func (g *Gateway) push(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	body := http.MaxBytesReader(w, r.Body, maxPush)
	push, err := gitwire.ReadPush(body)
	if err != nil {
		return malformed("this push cannot be taken: "+err.Error(), fmt.Sprintf("Push up to %d branches at once, from a full clone.", gitwire.MaxUpdates))
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	if len(push.Updates) == 0 {
		return nil
	}
	push.Capabilities = pushCapabilities(push.Capabilities)
	current, err := repo.AsAgent().Refs(r.Context())
	if err != nil {
		return err
	}
	refused, err := g.checkPush(repo, current, push)
	if err != nil {
		return err
	}
	if len(refused) == 0 {
		return g.forwardPush(w, r, repo, push, body)
	}
	// Git reads no reply until it has sent its whole pack.
	_, _ = io.Copy(io.Discard, body)
	g.stream(w, bytes.NewReader(push.Rejection(func(update gitwire.Update) string {
		inBatch := refusal.New("ref-batch", "another ref of this push was refused", "Push this one alone.")
		return g.deny(model.EventPush, update.Ref, cmp.Or(refused[update.Ref], inBatch)).Error()
	})))
	return nil
}

func (g *Gateway) forwardPush(w http.ResponseWriter, r *http.Request, repo *gitea.Repository, push gitwire.Push, body io.Reader) error {
	kind, pack := model.EventPush, &meteredPack{Reader: body, budget: g.session.Budget, kind: budget.Pushed}
	isBranch := func(update gitwire.Update) bool { return strings.HasPrefix(update.Ref, gitwire.BranchPrefix) }
	checkpoints := slices.DeleteFunc(slices.Clone(push.Updates), isBranch)
	if err := g.session.Budget.Spend(budget.CheckpointRefs, int64(len(checkpoints))); err != nil {
		return err
	}
	if len(checkpoints) == len(push.Updates) {
		kind, pack.kind = model.EventCheckpoint, budget.CheckpointBytes
	} else if refused := g.notReady(); refused != nil {
		return refused
	} else if err := g.session.Budget.Spend(budget.Pushed, int64(len(push.Encode()))); err != nil {
		return err
	}
	defer func() {
		for _, update := range push.Updates {
			g.recordAllowed(model.Event{Kind: kind, Target: update.Ref, Reason: update.New, Bytes: pack.bytes.Swap(0)})
		}
	}()
	// The forge may answer while the pack is still arriving.
	_ = http.NewResponseController(w).EnableFullDuplex()
	// A push that is cut off after its refs have moved would leave the forge's own records behind them.
	ctx := context.WithoutCancel(r.Context())
	defer g.carriers.forget()
	defer g.session.Changed(ctx, repo, g.session.Name)
	reply, err := repo.AsAgent().Serve(ctx, gitwire.ReceivePack, io.MultiReader(bytes.NewReader(push.Encode()), pack))
	if err != nil {
		return err
	}
	defer func() {
		_, _ = io.Copy(io.Discard, reply)
		_ = reply.Close()
	}()
	g.stream(w, reply)
	return nil
}

// meteredPack fails once it is over the budget. The forge then has half a pack, and stores none of it.
type meteredPack struct {
	io.Reader
	budget *Meter
	kind   budget.Kind
	bytes  atomic.Int64
}

func (c *meteredPack) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	if over := c.budget.Spend(c.kind, int64(n)); over != nil {
		return 0, over
	}
	return n, err
}

// refusals says why each ref of a push is refused.
type refusals map[string]*refusal.Refusal

// checkPush applies the ref rules. If it refuses nothing, the new branches are the session's from now on.
func (g *Gateway) checkPush(repo branchOwners, current gitwire.Advertisement, push gitwire.Push) (_ refusals, err error) {
	refused := refusals{}
	var unclaimed []string
	for _, update := range push.Updates {
		state := refState{exists: current.ID(update.Ref) != gitwire.ZeroID}
		if branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix); isBranch {
			if state.claim, err = repo.Branch(branch); err != nil {
				return nil, err
			}
			if state.claim.Name == "" {
				unclaimed = append(unclaimed, branch)
			}
		}
		if g.session.Plan && !strings.HasPrefix(update.Ref, CheckpointPrefix(g.session.Name)) {
			refused[update.Ref] = g.pushesNothing()
		} else if broken := checkUpdate(g.session.Name, update, state); broken != nil {
			refused[update.Ref] = broken
		}
	}
	if len(refused) > 0 || len(unclaimed) == 0 {
		return refused, nil
	}
	return g.claim(repo, unclaimed)
}

func (g *Gateway) pushesNothing() *refusal.Refusal {
	if g.session.Reviews != 0 {
		return g.onlyReviews()
	}
	return refusal.New("plan", "this session plans, and pushes nothing", "Write the plan as an issue, with `gh issue create`.")
}

func (g *Gateway) claim(repo branchOwners, branches []string) (refusals, error) {
	owned, err := repo.Branches(g.session.Name)
	if err != nil {
		return nil, err
	}
	for _, branch := range branches {
		ref := gitwire.BranchPrefix + branch
		if len(owned)+len(branches) > maxBranches {
			return refusals{ref: refusal.New("ref-count", fmt.Sprintf("a session has at most %d branches", maxBranches), "Use one that it has.")}, nil
		}
		if claimed, err := repo.ClaimBranch(model.Branch{Name: branch, Session: g.session.Name}); !claimed {
			return refusals{ref: refusal.New("ref-owner", "this name clashes with another branch", "Choose another name.")}, err
		}
	}
	return nil, nil
}

// maxBranches bounds how many names one session can take.
const maxBranches = 200

// CheckpointPrefix starts every checkpoint ref of a session.
func CheckpointPrefix(session string) string { return "refs/forge/" + session + "/" }

// visible reports whether a session is shown a ref. Other sessions' checkpoints are not offered.
func visible(session, ref string) bool {
	return ref == "HEAD" || strings.HasPrefix(ref, gitwire.BranchPrefix) || strings.HasPrefix(ref, "refs/tags/") ||
		strings.HasPrefix(ref, CheckpointPrefix(session))
}

// refState is what is known of a ref when a push names it.
type refState struct {
	exists bool
	// claim is the zero value for a branch that nobody has claimed.
	claim model.Branch
}

// checkUpdate applies the ref rules: a session creates branches, changes those it created, and adds checkpoints.
func checkUpdate(session string, update gitwire.Update, state refState) *refusal.Refusal {
	const useOwn = "Push to a new branch, or to one that this session created."
	branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix)
	switch {
	case session == "":
		return refusal.New("ref-owner", "this push is no session's", useOwn)
	case update.New == gitwire.ZeroID:
		return refusal.New("ref-delete", "a session deletes nothing", "Leave it for the user.")
	case strings.HasPrefix(update.Ref, CheckpointPrefix(session)):
		if state.exists || update.Old != gitwire.ZeroID {
			return refusal.New("ref-checkpoint", "a checkpoint is never overwritten", "Use a new name.")
		}
		return nil
	case !isBranch:
		return refusal.New("ref-kind", "a session pushes branches, and no tags or other refs", useOwn)
	case state.claim.Name != "" && state.claim.Session == session:
		return nil
	case state.claim.Session != "":
		return refusal.New("ref-owner", "this branch is another session's", useOwn)
	case state.claim.Name != "" || state.exists:
		return refusal.New("ref-owner", "this branch is the user's", useOwn)
	case gitwire.Ambiguous(branch):
		return refusal.New("ref-name", "git could take this name for a commit or another ref", "Choose another name.")
	}
	return nil
}
