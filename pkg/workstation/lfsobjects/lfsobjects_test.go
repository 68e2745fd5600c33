package lfsobjects_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"forge/pkg/git"
	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) { repotest.Run(m) }

// world is a user's repository, and a clone of it that is both the agent's and the forge.
type world struct {
	*testing.T
	user, agent repotest.Dir
	carriers    map[string][]string
	tracker     provenance.Tracker
	start       string
}

func pointerTo(content string) lfs.Pointer {
	p, _ := lfs.Hash(strings.NewReader(content))
	return p
}

func commitPointer(repo repotest.Dir, path, content string) {
	repo.Sh(`printf %s "$2" >"$1"; git add .; git commit -qm "$1"`, path, pointerTo(content).String())
}

func (w *world) store(content string) {
	_, err := lfs.Store(w.user.Path+"/.git/lfs").Put(strings.NewReader(content), func(lfs.Pointer) error { return nil })
	repotest.Check(w, err)
}

// carry pushes content as that of claimed.
func (w *world) carry(claimed, content string) {
	commit := w.agent.Sh(`git commit-tree -m c $(printf '100644 blob %s\tcontent' $(printf %s "$1" | git hash-object -w --stdin) | git mktree)`, content)
	w.carriers[pointerTo(claimed).OID] = append(w.carriers[pointerTo(claimed).OID], commit)
}

func (w *world) pack(ctx context.Context, want string, _ []string, out io.Writer) error {
	return git.Runner{Dir: w.agent.Path}.Stream(ctx, strings.NewReader(want+"\n"), out, "pack-objects", "--revs", "--stdout", "-q")
}

// gather looks at the commits since start, with a new scratch repository.
func (w *world) gather() (objects lfsobjects.Objects, said []string) {
	ctx, tip := w.Context(), w.agent.Sh(`git rev-parse HEAD`)
	repo, err := workspace.Open(ctx, w.user.Path)
	repotest.Check(w, err)
	w.tracker.Scratch, err = repo.Scratch(ctx)
	repotest.Check(w, err)
	scratch := w.tracker.Scratch
	w.Cleanup(func() { _ = scratch.Close() })
	repotest.Check(w, scratch.Receive(ctx, w.pack, tip))
	commits, err := inspect.Commits(ctx, scratch.Git, tip, []string{w.start})
	repotest.Check(w, err)
	scanned, err := inspect.Scan(ctx, scratch.Git, commits)
	repotest.Check(w, err)
	forge := lfsobjects.Forge{Pack: w.pack, Carriers: func(context.Context) (map[string][]string, error) { return w.carriers, nil }}
	objects, err = lfsobjects.Gather(ctx, w.tracker, forge, commits, scanned)
	repotest.Check(w, err)
	for _, file := range objects.Found {
		said = append(said, file.Path+" found")
	}
	for _, warning := range slices.Concat(scanned, objects.Warnings) {
		said = append(said, fmt.Sprintf("%s %s: %s", warning.Path, warning.Kind, warning.Detail))
	}
	return objects, said
}

func (w *world) wantSaid(said []string, lines ...string) {
	w.Helper()
	for _, line := range lines {
		if !slices.ContainsFunc(said, func(got string) bool { return strings.HasPrefix(got, line) }) {
			w.Errorf("no %q in\n%s", line, strings.Join(said, "\n"))
		}
	}
}

func TestEachPointerGetsItsContentOnlyFromWhoeverWroteIt(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"own", "pruned", "damaged"} {
		commitPointer(w.user, name+".bin", name)
	}
	w.store("own")
	w.store("damaged")
	w.store("private")
	w.user.Sh(`echo changed >"$1"`, lfs.Store(".git/lfs").Path(pointerTo("damaged")))

	secret := "token = ghp_" + "R4nd0mT0k3nV4lu3xYz9AbC8dEf7GhI6jKl5\n"
	w.agent.Sh(`git clone -q ../user .; git mv published.bin renamed.bin`)
	for path, content := range map[string]string{"new.bin": "new", "private.bin": "private", "forged.bin": "forged", "secret.bin": secret} {
		commitPointer(w.agent, path, content)
	}
	w.carry("new", "old")
	w.carry("new", "new")
	w.carry("forged", "FORGED")
	w.carry(secret, secret)

	objects, said := w.gather()
	w.wantSaid(said, "own.bin found", "new.bin found", "new.bin lfs: git-lfs file of 3B added", "secret.bin secret:",
		"pruned.bin lfs: its content is not in your git-lfs store", "damaged.bin lfs: its content is damaged",
		"private.bin lfs: its content is not in the forge", "forged.bin lfs: its content in the forge does not have the pointer's hash")
	if len(objects.Found) != 3 || len(objects.Missing) != 4 {
		t.Errorf("found %v, and not %v", objects.Found, objects.Missing)
	}

	// A checkout puts the agent's commits on a branch of the user's, and they stay the agent's.
	tip := w.agent.Sh(`git rev-parse HEAD`)
	repotest.Check(t, objects.Install(t.Context(), w.tracker))
	repotest.Check(t, w.tracker.Record(t.Context(), tip))
	_, err := w.tracker.Scratch.CreateBranch(t.Context(), tip, "taken", true)
	repotest.Check(t, err)
	w.user.Expect(`cat `+lfs.Store(".git/lfs").Path(pointerTo("new")), "new")
	clear(w.carriers) // The session is pruned.
	_, said = w.gather()
	w.wantSaid(said, "own.bin found", "new.bin found", "private.bin lfs: its content is not in the forge")
	if w.tracker.OnlyNamed(pointerTo("new")) || !w.tracker.OnlyNamed(pointerTo("private")) {
		t.Error("sync must send the content that was checked out, and not what the agent only named")
	}
}

func newWorld(t *testing.T) *world {
	top := repotest.Temp(t)
	w := &world{T: t, user: top.Repo("user"), agent: top.Sub("agent"), carriers: map[string][]string{}}
	w.tracker.State = top.Sub("state").Path
	commitPointer(w.user, "published.bin", "published")
	w.start = w.user.Sh(`git rev-parse HEAD`)
	return w
}

func TestAnotherSessionsEmptyCarriersKeepNoContentOut(t *testing.T) {
	w := newWorld(t)
	w.agent.Sh(`git clone -q ../user .`)
	commitPointer(w.agent, "new.bin", "new")
	// What follows the last object of such a pack is its checksum, which may look like any object.
	w.carriers[pointerTo("new").OID] = git.Lines(w.agent.Sh(`for n in $(seq 60); do git commit-tree -m $n $(git mktree </dev/null); done`))
	w.carry("new", "new")
	_, said := w.gather()
	w.wantSaid(said, "new.bin found")
}

func TestContentThatWasCheckedOutOutlastsItsSessionEvenIfTheUserHadIt(t *testing.T) {
	w := newWorld(t)
	w.store("staged")
	w.agent.Sh(`git clone -q ../user .`)
	commitPointer(w.agent, "staged.bin", "staged")
	w.carry("staged", "staged")
	objects, _ := w.gather()
	repotest.Check(t, objects.Install(t.Context(), w.tracker))
	repotest.Check(t, w.tracker.Record(t.Context(), w.agent.Sh(`git rev-parse HEAD`)))
	clear(w.carriers)
	_, said := w.gather()
	w.wantSaid(said, "staged.bin found")
}
