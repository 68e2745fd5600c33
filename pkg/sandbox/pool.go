package sandbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

const (
	// spareTimeout bounds the wait for a spare whose link died unnoticed, as one over ssh can while a laptop sleeps.
	spareTimeout = 2 * time.Second
	// stallTimeout bounds that for one which is still being filled and takes no data, as when the forge has gone away.
	stallTimeout = 30 * time.Second
)

// scratchSetting has the provider's address for each scratch box. A box is entered before it is made,
// so that a crash leaves none that the next supervisor does not know of.
const scratchSetting model.Setting[map[string]string] = "scratch boxes"

// Pool hands out a provider's boxes. A scratch box belongs to no session: it holds no work, and may be discarded unasked.
// The pool keeps one such box started, as the spare.
type Pool struct {
	Provider Provider
	Volumes  ImageVolumes
	Settings model.Settings
	Log      *slog.Logger
	// LeftBehind is told why a scratch box is still there. Abandoned will list it.
	LeftBehind func(error)

	mu sync.Mutex
	// inUse has the names of the scratch boxes that someone holds.
	inUse []string
	spare *spare
}

// spare has no door, and no agent has run in it. A volume cannot be renamed, so it keeps its name when it is taken.
type spare struct {
	box     *Box
	options Options
	cancel  context.CancelFunc
	// made is closed once the box has started, or has failed to.
	made chan struct{}
	// failed is set before that. What a failed fill has left is not known.
	failed bool
}

// Taker says which spares a run can take, and what it does to one that does not fit.
type Taker int

const (
	// UsersSession drops that, because the user is likely to start more of the same.
	UsersSession Taker = iota
	// Job leaves it for the user.
	Job
	// Check does too, and can take a spare whose image differs only in the agent.
	Check
)

// HasScratch reports whether a scratch box may exist.
func HasScratch(settings model.Settings) bool {
	listed, _ := scratchSetting.Get(settings)
	return len(listed) > 0
}

// Box returns the box with a name, whether or not it exists.
func (p *Pool) Box(name string) *Box {
	return &Box{Name: name, provider: p.Provider, volumes: p.Volumes}
}

// Names lists the boxes that exist.
func (p *Pool) Names(ctx context.Context) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	containers, err := p.Provider.Names(ctx)
	for container := range containers {
		if name, isBox := strings.CutPrefix(container, boxPrefix); isBox {
			names = append(names, name)
		}
	}
	return names, err
}

// Has reports whether a scratch box may have a name.
func (p *Pool) Has(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	listed, _ := scratchSetting.Get(p.Settings)
	return listed[name] != "" || slices.Contains(p.inUse, name)
}

// Scratch returns a box that is not started yet. The caller gives it to Drop or to Keep.
func (p *Pool) Scratch(name string) (*Box, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.enter(name)
}

// enter needs the lock.
func (p *Pool) enter(name string) (*Box, error) {
	listed, err := scratchSetting.Get(p.Settings)
	if err != nil {
		return nil, err
	}
	entered := map[string]string{name: p.Provider.Address()}
	maps.Copy(entered, listed)
	if err := scratchSetting.Set(p.Settings, entered); err != nil {
		return nil, err
	}
	p.inUse = append(p.inUse, name)
	return p.Box(name), nil
}

// Keep makes a scratch box the caller's for good. The caller has recorded it elsewhere.
func (p *Pool) Keep(box *Box) { p.release(box, nil) }

// Drop discards a scratch box.
func (p *Pool) Drop(ctx context.Context, box *Box) { p.release(box, box.Discard(ctx)) }

// Abandon lets go of a scratch box that the caller may or may not have recorded. Abandoned will tell which.
func (p *Pool) Abandon(box *Box) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse = slices.DeleteFunc(p.inUse, func(name string) bool { return name == box.Name })
	p.LeftBehind(errors.New("abandoned"))
}

// release takes a box off the list, unless failure has left it behind.
func (p *Pool) release(box *Box, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse = slices.DeleteFunc(p.inUse, func(name string) bool { return name == box.Name })
	listed, err := scratchSetting.Get(p.Settings)
	if err = cmp.Or(failure, err); err == nil {
		delete(listed, box.Name)
		err = scratchSetting.Set(p.Settings, listed)
	}
	if err != nil {
		p.Log.Error("cannot clear a scratch box away", "box", box.Name, "error", err)
		p.LeftBehind(err)
	}
}

// Abandoned returns the scratch boxes of this provider that nobody holds, for the caller to drop.
// here is what Names has returned. A box that isKept only comes off the list.
func (p *Pool) Abandoned(here []string, isKept func(name string) (bool, error)) (boxes []*Box, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	listed, err := scratchSetting.Get(p.Settings)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		// One engine can have several addresses.
		if slices.Contains(p.inUse, name) || (listed[name] != p.Provider.Address() && !slices.Contains(here, name)) {
			continue
		}
		kept, err := isKept(name)
		if kept {
			delete(listed, name)
			err = scratchSetting.Set(p.Settings, listed)
		}
		if err != nil {
			return boxes, err
		}
		if !kept {
			p.inUse, boxes = append(p.inUse, name), append(boxes, p.Box(name))
		}
	}
	return boxes, nil
}

// StartSpare starts a spare in the background, unless there is one or the provider allows none.
// fill, if set, gives it data of the repository that options.Holds names.
func (p *Pool) StartSpare(ctx context.Context, name string, options Options, fill func(context.Context, *Box) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare != nil || !p.Provider.Traits().Spares {
		return
	}
	box, err := p.enter(name)
	if err != nil {
		p.Log.Warn("cannot keep a sandbox ready", "error", err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	next := &spare{box: box, options: options, cancel: cancel, made: make(chan struct{})}
	p.spare = next
	go func() {
		defer close(next.made)
		defer cancel()
		err := box.Start(ctx, options)
		if err == nil && fill != nil {
			filling, cancel := context.WithTimeout(ctx, volumeTimeout)
			defer cancel()
			err = fill(filling, box)
		}
		if next.failed = err != nil; next.failed && ctx.Err() == nil {
			p.Log.Warn("cannot keep a sandbox ready", "error", err)
		}
	}()
}

// claimSpare takes the spare out of the others' reach, if there is one that is wanted.
func (p *Pool) claimSpare(wanted func(*spare) bool) *spare {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.spare
	if found == nil || !wanted(found) {
		return nil
	}
	p.spare = nil
	return found
}

// TakeSpare returns the spare, as Scratch does, with the options that it runs with. It returns nil unless those fit wanted.
func (p *Pool) TakeSpare(ctx context.Context, wanted Options, by Taker) (*Box, Options) {
	found := p.claimSpare(func(s *spare) bool { return by == UsersSession || s.options.fit(wanted, by) })
	switch {
	case found == nil:
	case found.options.fit(wanted, by) && found.answers(ctx):
		return found.box, found.options
	default:
		go p.drop(context.WithoutCancel(ctx), found)
	}
	return nil, wanted
}

// DropSpare removes the spare, if there is one.
func (p *Pool) DropSpare(ctx context.Context) {
	if found := p.claimSpare(func(*spare) bool { return true }); found != nil {
		p.drop(ctx, found)
	}
}

func (p *Pool) drop(ctx context.Context, s *spare) {
	s.cancel()
	<-s.made
	p.Drop(ctx, s.box)
}

func (o Options) fit(wanted Options, by Taker) bool {
	hasTools := o.Image == wanted.Image || (by == Check && o.Tools != "" && o.Tools == wanted.Tools)
	return hasTools && slices.EqualFunc(o.Sidecars, wanted.Sidecars, Sidecar.equal) && o.Limits == wanted.Limits && (o.Holds == "" || o.Holds == wanted.Holds)
}

// await reports whether the spare has been made.
func (s *spare) await(ctx context.Context) bool {
	for {
		before := s.box.fed.Load()
		select {
		case <-s.made:
			return !s.failed
		case <-time.After(stallTimeout):
			if s.box.fed.Load() == before {
				return false
			}
		case <-ctx.Done():
			return false
		}
	}
}

func (s *spare) answers(ctx context.Context) bool {
	if !s.await(ctx) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, spareTimeout)
	defer cancel()
	// Writing no files shows that the guest answers.
	_, err := Call(ctx, s.box, guestapi.WriteFiles, nil, wire.Exchange{})
	return err == nil
}
