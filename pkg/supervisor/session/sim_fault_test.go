package session_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/model"
	"forge/pkg/supervisor/activity"
)

// fault is what goes wrong at an effect: a call to the engine, the forge or a guest, or a use of the store or the keys.
type fault string

const (
	none fault = ""
	// refuse fails the effect before it has happened, and loseReply after.
	refuse    fault = "refuse"
	loseReply fault = "lose the reply"
	// hang gives no answer until the caller's deadline.
	hang fault = "hang"
	// delay takes ten seconds over it.
	delay fault = "delay"
	// outage refuses this effect, and every other of the same system for half a minute.
	outage fault = "outage"
	// crashBefore and crashAfter kill the supervisor.
	crashBefore fault = "crash before"
	crashAfter  fault = "crash after"
	// kill ends every container, and wipe also deletes the volumes.
	kill fault = "kill the containers"
	wipe fault = "delete the volumes"
)

var (
	errInjected = errors.New("injected fault")
	errCrashed  = errors.New("the supervisor has crashed")
)

// effect is the nth time that something with this name is done, as in "engine: run".
type effect struct {
	name string
	nth  int
}

func (e effect) system() string {
	system, _, _ := strings.Cut(e.name, ":")
	return system
}

// faults returns those that make a difference at e.
func (e effect) faults() []fault {
	switch {
	case strings.HasPrefix(e.name, "store: SELECT"), e.name == "keys: read":
		return []fault{refuse, crashAfter}
	case e.system() == "store", e.system() == "keys":
		return []fault{refuse, crashBefore, crashAfter}
	case e.system() == "push":
		return []fault{refuse}
	case e.name == "guest: wait":
		return []fault{refuse, loseReply, crashAfter}
	}
	return []fault{refuse, loseReply, hang, crashAfter}
}

// injector decides the fate of each effect, and remembers what it has done.
type injector struct {
	mu     sync.Mutex
	choose func(effect) fault
	counts map[string]int
	seen   []effect
	struck []fault
	// downUntil has the end of each system's outage.
	downUntil map[string]time.Time
	trace     []string
}

func (in *injector) arm(choose func(effect) fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.choose, in.counts, in.downUntil = choose, map[string]int{}, map[string]time.Time{}
}

func (in *injector) decide(name string) fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	chosen := none
	if in.choose != nil {
		in.counts[name]++
		e := effect{name, in.counts[name]}
		in.seen = append(in.seen, e)
		chosen = in.choose(e)
		if chosen != none {
			in.struck = append(in.struck, chosen)
		}
		if chosen == outage {
			in.downUntil[e.system()] = time.Now().Add(30 * time.Second)
		}
		if time.Now().Before(in.downUntil[e.system()]) {
			chosen = refuse
		}
	}
	if chosen != none {
		name += " <<< " + string(chosen)
	}
	in.trace = append(in.trace, name)
	return chosen
}

func (in *injector) note(format string, args ...any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.trace = append(in.trace, time.Now().Format(time.TimeOnly)+" "+fmt.Sprintf(format, args...))
}

// calm reports whether nothing has gone wrong so far.
func (in *injector) calm() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.struck) == 0
}

// onlyCrashes reports whether nothing but the supervisor has failed so far.
func (in *injector) onlyCrashes() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !slices.ContainsFunc(in.struck, func(f fault) bool { return f != crashBefore && f != crashAfter })
}

// effect does one thing for a supervisor, as the injector decides. One that has crashed can do nothing more.
func (s *supervisor) effect(ctx context.Context, name string, do func() error) error {
	if s.life.Err() != nil {
		return errCrashed
	}
	w := s.world
	isStream := strings.HasSuffix(name, "-pack") || strings.HasSuffix(name, ".diff")
	mustEnd := strings.HasPrefix(name, "engine:") || (strings.HasPrefix(name, "forge:") && !isStream)
	if _, bounded := ctx.Deadline(); mustEnd && !bounded {
		w.fail("%s has no deadline", name)
	}
	chosen := w.faults.decide(name)
	if chosen == refuse && name == "store: UPDATE sessions" {
		w.storeFailed.Store(true)
	}
	switch chosen {
	case refuse:
		return errInjected
	case loseReply:
		_ = do()
		return errInjected
	case hang:
		w.hanging.Add(1)
		defer w.hanging.Add(-1)
		select {
		case <-ctx.Done():
		case <-s.life.Done():
		case <-time.After(20 * time.Minute): // A stream has no deadline.
		}
		return errInjected
	case crashAfter:
		_ = do()
		fallthrough
	case crashBefore:
		s.crash()
		return errCrashed
	case delay:
		time.Sleep(10 * time.Second)
	case kill, wipe:
		w.killContainers(chosen == wipe)
	}
	return do()
}

// faultyConn is a supervisor's connection to the world's database. A transaction takes effect at its commit.
type faultyConn struct {
	driver.Conn
	of *supervisor
	tx driver.Tx
	// first is the first write of the transaction.
	first string
}

func (c *faultyConn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c *faultyConn) Driver() driver.Driver                        { return nil }
func (c *faultyConn) Close() error                                 { return nil }

var statement = regexp.MustCompile(`(?s)^\s*(\w+).*?\b(sessions|jobs|events|settings|messages|branches|items|reviews|repositories|stand_ins|annexes)\b`)

// statementNames has the name of each statement's effect, because matching is slow.
var statementNames sync.Map

func nameOf(query string) string {
	if known, found := statementNames.Load(query); found {
		return known.(string)
	}
	name := "store: SELECT version"
	if words := statement.FindStringSubmatch(query); words != nil {
		name = "store: " + words[1] + " " + words[2]
	}
	statementNames.Store(query, name)
	return name
}

func (c *faultyConn) run(ctx context.Context, query string, do func() error) error {
	if c.tx == nil {
		return c.of.effect(ctx, nameOf(query), do)
	}
	if c.first == "" || strings.HasPrefix(c.first, "store: SELECT") {
		c.first = nameOf(query)
	}
	return do()
}

func (c *faultyConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	err = c.run(ctx, query, func() (err error) {
		result, err = c.Conn.(driver.ExecerContext).ExecContext(ctx, query, args)
		return err
	})
	return result, err
}

func (c *faultyConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.run(ctx, query, func() error { return nil }); err != nil {
		return nil, err
	}
	return c.Conn.(driver.QueryerContext).QueryContext(ctx, query, args)
}

func (c *faultyConn) BeginTx(ctx context.Context, options driver.TxOptions) (_ driver.Tx, err error) {
	c.first = ""
	c.tx, err = c.Conn.(driver.ConnBeginTx).BeginTx(ctx, options)
	return c, err
}

func (c *faultyConn) Commit() error {
	err := c.of.effect(context.Background(), c.first, func() error {
		defer func() { c.tx = nil }()
		return c.tx.Commit()
	})
	if c.tx != nil {
		_ = c.Rollback()
	}
	return err
}

func (c *faultyConn) Rollback() error {
	defer func() { c.tx = nil }()
	return c.tx.Rollback()
}

// faultyKeys is a supervisor's way to the world's keys.
type faultyKeys struct{ of *supervisor }

func (k faultyKeys) use(name string, do func(map[string]model.Secrets) error) error {
	return k.of.effect(context.Background(), "keys: "+name, func() error {
		k.of.world.mu.Lock()
		defer k.of.world.mu.Unlock()
		return do(k.of.world.keys)
	})
}

func (k faultyKeys) Write(session string, secrets model.Secrets) error {
	return k.use("write", func(keys map[string]model.Secrets) error {
		keys[session] = secrets
		return nil
	})
}

func (k faultyKeys) Read(session string) (secrets model.Secrets, err error) {
	err = k.use("read", func(keys map[string]model.Secrets) error {
		var found bool
		if secrets, found = keys[session]; !found {
			return fs.ErrNotExist
		}
		return nil
	})
	return secrets, err
}

// No story has an agent at a terminal, which alone has an activity worth keeping.
func (faultyKeys) WriteActivity(string, activity.Memory) error  { return nil }
func (faultyKeys) ReadActivity(string) (activity.Memory, error) { return activity.Memory{}, nil }

func (k faultyKeys) Forget(session string) error {
	return k.use("forget", func(keys map[string]model.Secrets) error {
		delete(keys, session)
		return nil
	})
}
