package session_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"modernc.org/sqlite"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/image"
	"forge/pkg/sandbox/sandboxtest"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/supervisor/store"
)

const (
	slug      = "app"
	head      = "1111111111111111111111111111111111111111"
	shellCode = 7
)

// world is all that outlives a supervisor, with the facts that the supervisor's reports are checked against.
// Time in it is synctest's, so waiting costs nothing.
type world struct {
	t      *testing.T
	faults injector
	engine sandboxtest.Engine[volume]
	forge  *giteatest.Server
	db     driver.Conn
	// orders and results are folders.
	orders, results string
	setup           model.Setup
	noSpare         bool
	// borrowed is the name of a spare that a session with another name has taken.
	borrowed string

	supervisor atomic.Pointer[supervisor]
	// booting is held to start a supervisor.
	booting chan struct{}
	// storeFailed says that a change to a session's record has been refused.
	storeFailed atomic.Bool
	// userCommits counts those that the user has made since the first.
	userCommits atomic.Int64
	// fetched says that the newest is one that a command has from GitHub.
	fetched atomic.Bool
	// guests has all that there have been.
	guests sync.Map

	mu   sync.Mutex
	keys map[string]model.Secrets
	// commits has the edits in each commit, and edits counts all that were made.
	commits map[string][]int
	edits   int
	// agents has each session's latest.
	agents map[string]*guest
	facts  map[string]*facts
	jobs   []int64

	cannotSave, cannotSaveConversation bool
	// wipes counts the times that the volumes were deleted, and hanging the effects that hang now.
	wipes   atomic.Int64
	hanging atomic.Int64
}

// facts are what is true of one session.
type facts struct {
	// made are its edits, each with the count of wipes before it. The user was told that those in acknowledged are saved.
	made         map[int]int64
	acknowledged []int
	// exists says that the user was told of its start, and absent that they were told of its failure or removal.
	exists, absent bool
	// tried says that a start has been asked for under its name.
	tried bool
	// pruned says that its removal was asked for, so its work may be gone.
	pruned    bool
	stopAsked bool
	// exits has the codes with which its agents have exited.
	exits []int
	// mayBeLost says that its container was killed, or its guest has failed to wait for an agent.
	mayBeLost bool
}

// factsOf needs the lock.
func (w *world) factsOf(name string) *facts {
	if w.facts[name] == nil {
		w.facts[name] = &facts{made: map[int]int64{}}
	}
	return w.facts[name]
}

func (w *world) about(name string, use func(*facts)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use(w.factsOf(name))
}

func (w *world) fail(format string, args ...any) {
	w.faults.note("FAILED: "+format, args...)
	w.t.Errorf(format, args...)
}

func (w *world) killContainers(wipe bool) {
	for key := range w.guests.Range {
		if g := key.(*guest); g.life.Err() == nil {
			w.about("", func(*facts) { w.factsOf(g.name()).mayBeLost = true })
		}
	}
	if wipe {
		w.wipes.Add(1)
	}
	w.engine.Kill(wipe)
}

// simulate plays a story in a new world, with the faults that choose picks. Then the faults end, and all must come right.
func simulate(t *testing.T, dir string, s story, choose func(effect) fault) (in *injector) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		db, err := new(sqlite.Driver).Open(":memory:")
		if err != nil {
			t.Fatal(err)
		}
		w := &world{
			t: t, forge: giteatest.NewServer(), db: db, orders: filepath.Join(dir, "orders"), results: filepath.Join(dir, "results"),
			booting: make(chan struct{}, 1), keys: map[string]model.Secrets{},
			commits: map[string][]int{}, agents: map[string]*guest{}, facts: map[string]*facts{},
		}
		w.engine.Guest, in = w.newGuest, &w.faults
		if err := os.RemoveAll(w.results); err != nil {
			t.Fatal(err)
		}
		w.boot()
		s.before(w)
		synctest.Wait()
		w.faults.arm(choose)
		s.play(w)
		time.Sleep(time.Second)
		w.faults.arm(nil)
		w.tidyAndCheck()
		w.shutDown()
		w.engine.Kill(true)
		time.Sleep(time.Minute)
		if err := db.Close(); err != nil || t.Failed() {
			t.Fatalf("%v\n%s", err, strings.Join(w.faults.trace, "\n"))
		}
	})
	return in
}

// supervisor is one life of the real session manager and job queue.
type supervisor struct {
	world *world
	life  context.Context
	crash context.CancelFunc
	// gone is closed once all of it has ended.
	gone     chan struct{}
	store    *store.Store
	sessions *session.Manager
	jobs     *job.Queue
}

type images struct{}

func (images) Sandbox(context.Context, model.ImageOptions, model.AgentInstall, model.Toolchain, image.Reporter) ([]string, error) {
	return []string{"sandbox"}, nil
}
func (images) Service(context.Context, model.ImageOptions, model.Service, image.Reporter) (image.Service, error) {
	return image.Service{}, errors.ErrUnsupported
}

func (images) ToolsID(context.Context, model.ImageOptions, model.Toolchain) (string, error) {
	return "tools", nil
}
func (images) Forge(context.Context, model.ImageOptions, image.Reporter) (string, error) {
	return "forge", nil
}
func (images) Volumes(context.Context, string) ([]string, error)           { return nil, nil }
func (images) Ask(context.Context, string, string, string) (string, error) { return "", nil }

// boot starts a supervisor, as any command does when there is none. It returns nil if that fails.
func (w *world) boot() *supervisor {
	w.booting <- struct{}{}
	defer func() { <-w.booting }()
	if last := w.supervisor.Load(); last != nil {
		if last.life.Err() == nil {
			return last
		}
		<-last.gone
	}
	s := &supervisor{world: w, gone: make(chan struct{})}
	s.life, s.crash = context.WithCancel(context.Background())
	db := sql.OpenDB(&faultyConn{Conn: w.db, of: s})
	state, err := store.On(db, "memory")
	if err != nil {
		s.crash()
		return nil
	}
	log := slog.New(slog.DiscardHandler)
	auditLog, forge := audit.Open(state, log), w.forge.Open(state, s.effect)
	pageURL := func(path string) string { return path }
	items := &review.Service{Store: state, Forge: forge, Log: log, Audit: auditLog, PageURL: pageURL}
	s.store = state
	s.sessions = session.NewManager(session.Services{
		Store: state, Provider: w.engine.Open(s.life, s.effect), Forge: forge, Images: images{}, Keys: faultyKeys{s},
		Results: setupcache.Open(w.results),
		Audit:   auditLog, Log: log, PageURL: pageURL, PostReceipts: items.PostReceipts, Changed: items.Recheck,
		Answers: func(context.Context, string) bool { return true },
		Missing: func(model.Session) error { return errors.New("the repository is missing") },
		Saved:   func(context.Context, string) {},
	})
	s.jobs = job.NewQueue(job.Services{
		Store: state, Sessions: s.sessions, Items: items, Audit: auditLog, Log: log, Orders: job.Folder(w.orders),
		Engine: "memory", Ping: func(context.Context) error { return nil },
	})
	items.Decided = s.jobs.Decided
	context.AfterFunc(s.life, func() {
		defer close(s.gone)
		s.jobs.Close()
		s.sessions.Close()
		auditLog.Close()
		_ = db.Close()
	})
	w.supervisor.Store(s)
	return s
}

func (w *world) shutDown() {
	s := w.supervisor.Load()
	s.crash()
	<-s.gone
}

// reply is what the user has seen of a command. If the supervisor crashed during it, they have seen nothing.
type reply struct {
	ok, failed bool
	notices    []string
	output     string
}

// command calls the supervisor over a connection, as the CLI does.
func (w *world) command(what string, run func(context.Context, *supervisor, session.Caller) error) (seen reply) {
	w.faults.note("$ %s", what)
	s := w.boot()
	if s == nil {
		return seen
	}
	const op wire.Op[wire.None, wire.None] = "command"
	mux, answers := wire.Mux{}, wire.Answers{}
	began := false
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, _ wire.None) (wire.None, error) {
		if err := s.sessions.Adopt(ctx); err != nil {
			return wire.None{}, err
		}
		s.jobs.Start()
		began = true
		return wire.None{}, run(ctx, s, session.Caller{Conn: conn})
	})
	answerSources(answers)
	w.answerRefs(answers)
	api.AskPack.Answer(answers, func(context.Context, []string, io.Writer) error { return nil })
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { mux.Serve(s.life, far) })
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	defer cancel()
	_, err := op.Call(ctx, near, wire.None{}, wire.Exchange{Answers: answers, OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		if frame.Kind == wire.Data {
			seen.output += string(frame.Payload)
		}
		if frame.Kind == wire.Notice {
			seen.notices = append(seen.notices, string(frame.Payload))
		}
		return nil
	}})
	serving.Wait()
	if ctx.Err() != nil {
		w.fail("%s does not return", what)
	}
	if err != nil && strings.Contains(err.Error(), "forge has a bug") {
		w.fail("%s: %v", what, err)
	}
	w.faults.note("%s: %v", what, err)
	if s.life.Err() == nil && began {
		seen.ok, seen.failed = err == nil, err != nil
	}
	return seen
}

// lacks fails if got does not have all of the edits in want.
func (w *world) lacks(name, where string, got, want []int) {
	for _, edit := range want {
		if !slices.Contains(got, edit) {
			w.fail("edit %d of %s is not in %s, which has %v", edit, name, where, got)
		}
	}
}

// surviving returns a session's edits that no deletion of the volumes can have destroyed. It needs the lock.
func (w *world) surviving(name string) (edits []int) {
	for edit, wipes := range w.factsOf(name).made {
		if wipes == w.wipes.Load() {
			edits = append(edits, edit)
		}
	}
	return edits
}

// checkCheckpoint checks the claim that a checkpoint is in the forge, and holds all of a session's work.
func (w *world) checkCheckpoint(record api.Session, whole bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	facts, commit := w.factsOf(record.Name), record.Checkpoint.Commit
	if facts.pruned {
		return
	}
	if commit != "" && !slices.Contains(slices.Collect(maps.Values(w.forge.Refs(slug))), commit) {
		w.fail("the checkpoint of %s is not in the forge", record.Name)
	}
	saved := w.commits[commit]
	w.lacks(record.Name, "its checkpoint", saved, facts.acknowledged)
	if whole {
		w.lacks(record.Name, "the checkpoint that is said to be whole", saved, w.surviving(record.Name))
	}
	facts.acknowledged = saved
}

// checkEnded checks what the user is told of a session that has ended.
func (w *world) checkEnded(record model.Session) {
	unsaved := record.Workspace == model.WorkspaceUnsaved
	if unsaved && record.SaveError == "" {
		w.fail("%s is unsaved, and does not say why", record.Name)
	}
	w.checkCheckpoint(api.SessionOf(record), !unsaved)
	w.mu.Lock()
	defer w.mu.Unlock()
	facts, agent := w.factsOf(record.Name), w.agents[record.Name]
	if agent != nil && agent.works() && !unsaved {
		w.fail("%s is said to be %s and saved, and its agent works on", record.Name, record.State)
	}
	if _, has := w.keys[record.Name]; has && w.faults.onlyCrashes() {
		w.fail("%s has ended, and has its keys", record.Name)
	}
	var truthful bool
	switch record.State {
	case model.Exited:
		truthful = slices.Contains(facts.exits, *record.ExitCode)
	case model.Stopped:
		truthful = facts.stopAsked || record.Limit != ""
	case model.Lost:
		// If how it ended could not be stored, the next supervisor finds only that its container has gone.
		truthful = (facts.mayBeLost || w.storeFailed.Load()) && record.BeforeCrash != nil
	}
	if !truthful {
		w.fail("%s is said to be %s, with the facts %+v", record.Name, record.State, *facts)
	}
}

// tidyAndCheck does what a user would once the faults are over, with no restart of the supervisor, and checks what is left.
func (w *world) tidyAndCheck() {
	w.awaitJobs()
	for _, record := range w.sessions() {
		if record.State == model.Running {
			w.stop(record.Name)
		}
	}
	for w.hanging.Load() > 0 {
		time.Sleep(time.Minute)
	}
	time.Sleep(time.Minute)
	for _, record := range w.sessions() {
		if record.Workspace != model.WorkspaceRemoved {
			w.stop(record.Name)
		}
	}
	s := w.boot()
	s.sessions.DropSpare()
	records := w.sessions()
	for _, record := range records {
		if record.State == model.Starting || record.State == model.Running || record.Workspace != model.WorkspaceRemoved {
			w.fail("%s stays %s, with its workspace %s: %s", record.Name, record.State, record.Workspace, record.SaveError)
			continue
		}
		w.checkEnded(record)
		w.checkConversation(record)
	}
	for name, facts := range w.facts {
		exists := slices.ContainsFunc(records, func(record model.Session) bool { return record.Name == name })
		if (facts.exists && !exists) || (facts.absent && exists && !w.storeFailed.Load()) {
			w.fail("that %s exists is %t, with the facts %+v", name, exists, *facts)
		}
	}
	w.checkJobs(s)
	if drafts, _ := filepath.Glob(filepath.Join(w.results, ".*")); len(drafts) > 0 {
		w.fail("half-written results are left: %v", drafts)
	}
	orders, _ := os.ReadDir(w.orders)
	if boxes := w.engine.Names(); len(boxes)+len(w.keys)+len(orders) > 0 || sandbox.HasScratch(s.store) || s.sessions.Busy() {
		w.fail("left behind: the boxes %v, the keys of %v, the orders %v, the owners %v, a scratch box: %t",
			boxes, slices.Collect(maps.Keys(w.keys)), orders, s.sessions.Owned(), sandbox.HasScratch(s.store))
	}
}

func (w *world) checkConversation(record model.Session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edits, talked := w.surviving(record.Name), w.commits[record.Conversation]
	if len(edits) > 0 && (len(talked) == 0 || talked[0] < slices.Max(edits)) {
		w.fail("the conversation of %s ends at %v, before the edits %v", record.Name, talked, edits)
	}
}

func (w *world) checkJobs(s *supervisor) {
	all, err := s.store.Jobs()
	if err != nil || len(all) < len(w.jobs) {
		w.fail("%d of %d jobs are left: %v", len(all), len(w.jobs), err)
	}
	for _, j := range all {
		pulls := slices.DeleteFunc(w.forge.Pulls(slug), func(pull giteatest.Pull) bool { return pull.Head != "agent/"+j.Name })
		var truthful bool
		switch j.State {
		case model.JobDone:
			truthful = len(pulls) == 1 && pulls[0].Number == j.Pull && j.Check == model.CheckPassed
		case model.JobFailed:
			// No crash fails a job, short of one at each of its tries.
			truthful = j.Reason != "" && len(pulls) <= 1 && (!w.faults.onlyCrashes() || j.Interruptions == 3)
		case model.JobStopped:
			truthful = w.facts[j.Name].stopAsked
		}
		if !truthful {
			w.fail("job %s is %s (%s), with the PRs %v", j.Name, j.State, j.Reason, pulls)
		}
	}
}
