package session_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/mixture"
	"forge/pkg/sandbox/sandboxtest"
)

// volume is a workspace. Its work is a list of edits, each of which has a number of its own.
type volume struct {
	checkout *guestapi.Checkout
	edits    []int
	refs     guestapi.UserRefs
	// talked is the last edit that the agent's conversation covers.
	talked int
	// staged is the result that has been sent, and dependencies the one that has been placed.
	staged, dependencies string
	// held has the commits that a spare has been sent.
	held []string
}

// guest stands in for the program in a box, with its agent. The world's lock guards it.
type guest struct {
	world  *world
	box    string
	life   context.Context
	volume *volume
	// exited is nil until the agent is launched, and is closed when it exits with code.
	exited chan struct{}
	code   int
	// watched says that a supervisor has waited for the agent.
	watched bool
	// typed has the messages that have reached the agent.
	typed []string
}

// name is that of the session whose checkout the guest has, or the branch of a check or a set-up.
func (g *guest) name() string {
	if checkout := g.volume.checkout; checkout != nil {
		return strings.TrimPrefix(checkout.Branch, "agent/")
	}
	return "(empty)"
}

// idOf returns the commit that holds some edits, or a conversation.
func (w *world) idOf(kind string, edits []int) string {
	id := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, kind, edits)))[:40]
	w.commits[id] = slices.Clone(edits)
	return id
}

// push is one that the guest will claim to have made, even if it does not arrive.
func (w *world) push(ref, commit string) {
	if w.faults.decide("push: checkpoint") == none {
		w.forge.SetRef(slug, ref, commit)
	}
}

func (w *world) newGuest(life context.Context, container string, v *volume) wire.Mux {
	g := &guest{world: w, box: strings.TrimPrefix(container, "s-"), life: life, volume: v}
	w.guests.Store(g, true)
	mux := wire.Mux{}
	handle(g, mux, guestapi.WriteFiles, func([]guestapi.File) (wire.None, error) { return wire.None{}, nil })
	handle(g, mux, guestapi.Reach, func(guestapi.Egress) ([]string, error) { return nil, nil })
	handle(g, mux, guestapi.Signal, func(int) (wire.None, error) { return wire.None{}, nil })
	handle(g, mux, guestapi.Exec, func(guestapi.Process) (guestapi.Exit, error) { return guestapi.Exit{Code: shellCode}, nil })
	handle(g, mux, guestapi.Type, g.receive)
	handle(g, mux, guestapi.UpdateRefs, g.updateRefs)
	handle(g, mux, guestapi.Restore, g.restore)
	handle(g, mux, guestapi.Checkpoint, g.save)
	handle(g, mux, guestapi.Save, g.save)
	handle(g, mux, guestapi.SaveState, g.saveState)
	handle(g, mux, guestapi.Compare, func(guestapi.CompareRequest) (mixture.Changes, error) { return mixture.Changes{Code: true}, nil })
	g.handleResults(mux)
	guestapi.Hold.Handle(mux, g.hold)
	guestapi.Prepare.Handle(mux, g.prepare)
	guestapi.Launch.Handle(mux, g.launch)
	guestapi.Attach.Handle(mux, func(ctx context.Context, _ *wire.Conn, _ guestapi.Size) (guestapi.Exit, error) { return g.await(ctx) })
	guestapi.Wait.Handle(mux, g.wait)
	return mux
}

func handle[In, Out any](g *guest, mux wire.Mux, op wire.Op[In, Out], answer func(In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, _ *wire.Conn, in In) (out Out, err error) {
		err = g.effect(ctx, string(op), func() (err error) {
			out, err = answer(in)
			return err
		})
		return out, err
	})
}

// effect runs do with the lock. A reply is lost by the end of the tunnel.
func (g *guest) effect(ctx context.Context, name string, do func() error) error {
	done := false
	err := g.world.supervisor.Load().effect(ctx, "guest: "+name, func() error {
		g.world.mu.Lock()
		defer g.world.mu.Unlock()
		if err := ctx.Err(); err != nil {
			return err
		}
		done = true
		return do()
	})
	if (done && errors.Is(err, errInjected)) || errors.Is(err, errCrashed) {
		sandboxtest.Cut(ctx)
	}
	return err
}

func (g *guest) hold(ctx context.Context, conn *wire.Conn, commits []string) (wire.None, error) {
	for range commits {
		if _, err := io.Copy(io.Discard, conn.ReceiveStream(ctx)); err != nil {
			return wire.None{}, err
		}
	}
	return wire.None{}, g.effect(ctx, "hold", func() error {
		g.volume.held = commits
		return nil
	})
}

func (g *guest) prepare(ctx context.Context, conn *wire.Conn, checkout guestapi.Checkout) (wire.None, error) {
	if _, err := io.Copy(io.Discard, conn.ReceiveStream(ctx)); err != nil {
		return wire.None{}, err
	}
	time.Sleep(time.Second) // Another command can come meanwhile.
	return wire.None{}, g.effect(ctx, "prepare", func() error {
		if g.volume.checkout != nil {
			g.world.fail("%s got a second checkout in one workspace", g.name())
		}
		if told := cmp.Or(checkout.Held, &guestapi.Held{}).Commits; !slices.Equal(told, g.volume.held) {
			g.world.fail("%s holds %q, and its checkout takes that for %q", g.box, g.volume.held, told)
		}
		g.volume.checkout, g.volume.refs = &checkout, checkout.Refs
		return nil
	})
}

func (g *guest) restore(request guestapi.RestoreRequest) (wire.None, error) {
	g.volume.edits = slices.Clone(g.world.commits[request.Saved.Commit])
	if talked := g.world.commits[request.State]; len(talked) > 0 {
		g.volume.talked = talked[0]
	}
	return wire.None{}, nil
}

func (g *guest) launch(ctx context.Context, conn *wire.Conn, process guestapi.Process) (guestapi.Exit, error) {
	if err := g.effect(ctx, "launch", func() error {
		g.begin(process)
		return nil
	}); err != nil {
		return guestapi.Exit{}, err
	}
	if err := conn.Send(wire.Started, nil); err != nil || process.Detached {
		return guestapi.Exit{}, err
	}
	return g.await(ctx)
}

// begin starts a check or a set-up, which passes; a job's agent, which pushes an edit and exits; or an agent that waits for the test.
func (g *guest) begin(process guestapi.Process) {
	w := g.world
	g.exited = make(chan struct{})
	g.checkDependencies()
	if g.name() == "forge-check" || g.name() == "forge-setup" {
		g.exit(0)
		return
	}
	if other := w.agents[g.name()]; other != nil && other.works() {
		w.fail("%s has two agents at once", g.name())
	}
	w.agents[g.name()] = g
	w.lacks(g.name(), "the workspace in which its agent starts", g.volume.edits, w.factsOf(g.name()).acknowledged)
	if !slices.Contains(process.Args, "attend") {
		return
	}
	go func() {
		time.Sleep(20 * time.Second)
		w.mu.Lock()
		defer w.mu.Unlock()
		if g.works() {
			g.edit()
			w.forge.SetRef(slug, gitwire.BranchPrefix+g.volume.checkout.Branch, w.idOf("pushed", g.volume.edits))
			g.exit(0)
		}
	}()
}

func (g *guest) works() bool {
	select {
	case <-g.exited:
		return false
	default:
		return g.life.Err() == nil
	}
}

func (g *guest) edit() int {
	g.world.edits++
	g.volume.edits, g.volume.talked = append(g.volume.edits, g.world.edits), g.world.edits
	return g.world.edits
}

func (g *guest) exit(code int) {
	facts := g.world.factsOf(g.name())
	g.code, facts.exits = code, append(facts.exits, code)
	close(g.exited)
}

func (g *guest) await(ctx context.Context) (guestapi.Exit, error) {
	g.world.mu.Lock()
	exited := g.exited
	g.world.mu.Unlock()
	if exited == nil {
		return guestapi.Exit{}, errors.New("no agent has been launched")
	}
	select {
	case <-exited:
		return guestapi.Exit{Code: g.code}, nil
	case <-ctx.Done():
		return guestapi.Exit{}, ctx.Err()
	}
}

func (g *guest) wait(ctx context.Context, _ *wire.Conn, _ wire.None) (guestapi.Ending, error) {
	g.world.about(g.name(), func(*facts) { g.watched = true })
	exit, err := g.await(ctx)
	if err == nil {
		err = g.effect(ctx, "wait", func() error { return nil })
	}
	if err != nil && ctx.Err() == nil {
		g.world.mu.Lock()
		defer g.world.mu.Unlock()
		g.world.factsOf(g.name()).mayBeLost = true
	}
	return guestapi.Ending{Exit: exit, Unseen: []wire.Frame{{Kind: wire.Data, Payload: []byte("last words")}}}, err
}

func (g *guest) receive(typing guestapi.Typing) (wire.None, error) {
	g.typed = append(g.typed, typing.Text)
	return wire.None{}, nil
}

func (g *guest) save(request guestapi.SaveRequest) (reply guestapi.SaveReply, err error) {
	w := g.world
	if w.cannotSave {
		return reply, errors.New("git fails")
	}
	if len(g.volume.edits) > 0 {
		reply.Commit, reply.Loose = w.idOf("work", g.volume.edits), true
	}
	if reply.Commit != "" && reply.Commit != request.Previous.Commit {
		w.push(request.Ref, reply.Commit)
	}
	return reply, nil
}

func (g *guest) saveState(request guestapi.StateRequest) (string, error) {
	if g.world.cannotSaveConversation {
		return "", errors.New("git fails")
	}
	if g.volume.talked == 0 {
		return "", nil
	}
	commit := g.world.idOf("conversation", []int{g.volume.talked})
	g.world.push(request.Ref, commit)
	return commit, nil
}
