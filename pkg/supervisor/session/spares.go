package session

import (
	"context"
	"sync"
	"time"

	"forge/pkg/sandbox"
	"forge/pkg/supervisor/setupcache"
)

// The next spare waits for a run, which would feel its CPU: for the agent's own start, or longer if it is to hold a set-up's result.
const (
	spareDelay  = 3 * time.Second
	resultDelay = 15 * time.Second
)

// spares hands out the pool's spare, and has the next one made.
type spares struct {
	services *Services
	pool     *sandbox.Pool
	setups   *Setups
	open     context.Context
	// withFreeName calls use with a name that no session or box can take meanwhile.
	withFreeName func(use func(name string))

	mu sync.Mutex
	// latest has, for each repository, the last result of the user's that a run has started from.
	latest map[string]setupcache.Key
	// last is the repository of the last run.
	last string
	// drops counts the calls of drop, each of which also cancels the spares that are still to be made.
	drops int
	// promised counts the spares that are still to be made for the user's sessions. A job's or a check's must not get in their way.
	promised int
}

// claim is one run's use of the spare. It is zero for a run that has nothing to do with spares.
type claim struct {
	spares *spares
	// box is nil if the run must start one of its own.
	box *sandbox.Box
	by  sandbox.Taker
	// next describes the spare that is to follow.
	next     sandbox.Options
	hasSetup bool
	drops    int
}

// take claims the spare for a run in one of the forge's repositories.
func (s *spares) take(ctx context.Context, caller Caller, p plan, forgeSlug string, by sandbox.Taker) claim {
	if !p.Spare {
		if by == sandbox.UsersSession {
			go s.drop()
		}
		return claim{}
	}
	wanted := p.boxOptions()
	wanted.Holds = forgeSlug
	if p.Program.Script == "" && len(p.Program.Needs) == 0 {
		wanted.Tools, _ = s.services.Images.ToolsID(ctx, p.images, p.Toolchain)
	}
	s.mu.Lock()
	c := claim{spares: s, by: by, hasSetup: p.Setup.Command != "", drops: s.drops}
	s.mu.Unlock()
	caller.Progress("starting the sandbox")
	c.box, c.next = s.pool.TakeSpare(ctx, wanted, by)
	c.next.Holds = wanted.Holds
	return c
}

// renew has the next spare made, after a delay or when hurry is called. The run works at, and has started from result.
// The spare gets the user's commits and latest result in this repository, and then serves no other. So it stays empty
// for a user who has come from another repository, unless there is a result, whose copy takes longer than a new box.
func (c claim) renew(at workplace, result setupcache.Key) (hurry func()) {
	s := c.spares
	if s == nil {
		return func() {}
	}
	s.mu.Lock()
	if result.Slug != "" && result.Source == "" {
		s.latest[result.Slug] = result
	}
	latest, found := s.latest[c.next.Holds]
	hasResult, stays := found && c.hasSetup, s.last == "" || s.last == at.from.ForgeSlug
	s.last = at.from.ForgeSlug
	if c.by == sandbox.UsersSession {
		s.promised++
	}
	s.mu.Unlock()
	delay, fill := spareDelay, func(ctx context.Context, box *sandbox.Box) error {
		err := s.services.hold(ctx, box, at)
		if err == nil && hasResult && s.services.Results.Use(latest) {
			err = s.setups.stage(ctx, box, Caller{}, latest)
		}
		return err
	}
	if hasResult {
		delay = resultDelay
	} else if !stays {
		c.next.Holds, fill = "", nil
	}
	start := sync.OnceFunc(func() {
		s.withFreeName(func(name string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.drops == c.drops && (c.by == sandbox.UsersSession || s.promised == 0) {
				s.pool.StartSpare(s.open, name, c.next, fill)
			}
		})
		if c.by == sandbox.UsersSession {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.promised--
		}
	})
	timer := time.AfterFunc(delay, start)
	return func() {
		timer.Stop()
		start()
	}
}

// drop removes the spare, if there is one. If the engine hangs, the removal goes on after it has returned.
func (s *spares) drop() {
	s.mu.Lock()
	s.drops++
	clear(s.latest)
	s.mu.Unlock()
	dropped := make(chan struct{})
	go func() {
		defer close(dropped)
		s.pool.DropSpare(context.Background())
	}()
	select {
	case <-dropped:
	case <-time.After(removalTimeout):
	}
}
