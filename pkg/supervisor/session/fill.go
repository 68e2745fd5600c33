package session

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gateway/egress"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// workplace is the checkout of a session or a check. It starts from a commit, on a branch of its own.
type workplace struct {
	name, dir, branch string
	from              model.BaseCommit
	// userTips are the user's branches as the session last had them, and refs as this run gets them.
	userTips map[string]string
	refs     guestapi.UserRefs
	// wants are commits that the checkout needs and no ref may reach.
	wants []string
}

func workplaceOf(record model.Session) workplace {
	at := workplace{name: record.Name, dir: record.Dir, branch: record.Branch, userTips: record.UserTips, from: model.BaseCommit{
		ForgeSlug: record.ForgeSlug, RepositoryID: record.RepositoryID, Base: record.Base, Commit: record.Commit,
	}}
	if at.userTips == nil {
		at.userTips = map[string]string{record.Base: record.Commit}
	}
	return at
}

// commits lists those whose history a new checkout gets.
func (at workplace) commits() []string {
	commits := slices.AppendSeq(append([]string{at.from.Commit}, at.wants...), maps.Values(userTipsOf(at.refs)))
	return slices.Compact(slices.Sorted(slices.Values(commits)))
}

// filling fills a box for one run: a session's, a check's or a set-up's.
type filling struct {
	services *Services
	box      *sandbox.Box
	plan     plan
	caller   Caller
	// guestapi.Checkout explains this.
	committed bool
	// locate puts the commit in the forge if it must, and says where the run works.
	locate func(context.Context) (*gitea.Repository, workplace, error)
	// openDoors begins to answer the box's requests, with these keys.
	openDoors func(model.Secrets) error
}

// checkOut starts the box while the commit is located, and then makes the checkout. It returns the agent's environment.
func (s filling) checkOut(ctx context.Context) (env []string, err error) {
	s.caller.Progress("starting the sandbox")
	var repo *gitea.Repository
	var at workplace
	var pack io.ReadCloser
	var held *guestapi.Held
	openPack := sync.OnceValue(func() (err error) {
		pack, held, err = packFor(ctx, repo, at, s.box.Held)
		return err
	})
	defer func() {
		if pack != nil {
			_ = pack.Close()
		}
	}()
	var keys model.Secrets
	var both errgroup.Group
	both.Go(func() error {
		return problem.Guard(func() (err error) {
			if err = s.startBox(ctx); err == nil {
				keys, err = s.leadToDoors(ctx)
			}
			return err
		})
	})
	err = problem.Guard(func() (err error) {
		repo, at, err = s.locate(ctx)
		// A box can take longer to start than some forges leave a reply unread.
		if err == nil && s.services.Forge.HoldsReplies() {
			err = openPack()
		}
		return err
	})
	if err := cmp.Or(both.Wait(), err); err != nil {
		return nil, err
	}
	if err := openPack(); err != nil {
		return nil, err
	}
	if err := s.openDoors(keys); err != nil {
		return nil, err
	}
	env, files, err := s.home(at)
	if err != nil {
		return nil, err
	}
	checkout := guestapi.Checkout{
		Dir: at.dir, Commit: at.from.Commit, Base: at.from.Base, Branch: at.branch,
		Author: s.plan.Author, Files: files, Extras: s.plan.Extras, Refs: at.refs,
		Committed: s.committed, Held: held,
	}
	feed := func(ctx context.Context, guest *wire.Conn) error { return s.sendWork(ctx, guest, pack) }
	if _, err := sandbox.Call(ctx, s.box, guestapi.Prepare, checkout, wire.Exchange{Feed: feed}); err != nil {
		return nil, problem.Wrap(err, "cannot make the checkout in the sandbox", "Check the engine's free disk, and try a larger --memory.")
	}
	return env, nil
}

// reopen starts the box on a volume that was kept, and leaves the checkout as it is. It returns the agent's environment.
func (s filling) reopen(ctx context.Context, at workplace) ([]string, error) {
	if err := s.box.Start(ctx, s.plan.boxOptions()); err != nil {
		return nil, err
	}
	keys, err := s.leadToDoors(ctx)
	if err == nil {
		err = s.openDoors(keys)
	}
	if err != nil {
		return nil, err
	}
	env, files, err := s.home(at)
	if err == nil {
		_, err = sandbox.Call(ctx, s.box, guestapi.WriteFiles, files, wire.Exchange{})
	}
	return env, err
}

func (s filling) startBox(ctx context.Context) error {
	// A spare is running already.
	if !s.box.Connected() {
		if err := s.box.Start(ctx, s.plan.boxOptions()); err != nil {
			return problem.Wrap(err, "the sandbox did not start", cmp.Or(problem.From(err).Remedy,
				"Check that the engine has free disk and memory, and accepts the limits in `forge config`."))
		}
	}
	s.tellLimits(ctx)
	return nil
}

// leadToDoors makes the run's keys, and tells the guest what the doors will be.
func (s filling) leadToDoors(ctx context.Context) (keys model.Secrets, err error) {
	keys = s.plan.Secrets
	if keys.Authority, err = egress.NewAuthority(); err != nil {
		return keys, err
	}
	return keys, tellGuest(ctx, s.box, s.caller, s.plan.Spec, keys)
}

// home returns the agent's environment, and the files of its home folder.
func (s filling) home(at workplace) ([]string, []guestapi.File, error) {
	return s.plan.home(at, guestapi.ProxyEnv(s.plan.Program.Name != "shell", model.ServiceHosts(s.plan.Services)))
}

func (s filling) sendWork(ctx context.Context, guest *wire.Conn, pack io.Reader) error {
	if err := guest.SendStream(s.caller.counting("checking out", pack)); err != nil || s.plan.Extras == nil {
		return err
	}
	extras, err := s.caller.Extras(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = extras.Close() }()
	return guest.SendStream(s.caller.counting("copying your uncommitted work", extras))
}
