package checkpoint_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(8)
	repotest.Run(m)
}

// session calls Save and Restore as the supervisor does.
type session struct {
	*repotest.Sandbox
	top     repotest.Dir
	last    model.Saved
	calls   int
	dropped []model.Dropped
	waiting int
}

func parallel(t *testing.T) repotest.Dir {
	t.Helper()
	t.Parallel()
	return repotest.Temp(t)
}

// begin starts a session on a small repository, in a test that runs beside the others.
func begin(t *testing.T) *session { return beginIn(parallel(t)) }

func beginIn(top repotest.Dir) *session { return &session{Sandbox: top.StartPlain(), top: top} }

// beginAfter is beginIn once the user has run script in their repository.
func beginAfter(top repotest.Dir, script string) *session {
	top.T.Helper()
	user := top.Repo("user")
	user.Sh(script)
	return &session{Sandbox: top.Start(user, workspace.Options{}), top: top}
}

func (s *session) request() guestapi.SaveRequest {
	s.calls++
	var tips []string
	// Nothing packs the forge's refs, so each is a file.
	forge := os.DirFS(s.Forge.Path)
	repotest.Check(s.T, fs.WalkDir(forge, "refs/heads", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		tip, err := fs.ReadFile(forge, name)
		tips = append(tips, strings.TrimSpace(string(tip)))
		return err
	}))
	return guestapi.SaveRequest{Dir: s.Path, Ref: fmt.Sprintf("refs/forge/s/%d", s.calls), InForge: append([]string{s.Snapshot.Commit}, tips...),
		Extras: s.Snapshot.Extras, Previous: s.last, Dropped: s.dropped, Tidy: true}
}

// save also points the forge's ref "saved" at the checkpoint, for scripts to name.
func (s *session) save() model.Saved {
	s.T.Helper()
	return s.saveWith(func(*guestapi.SaveRequest) {})
}

func (s *session) saveWith(change func(*guestapi.SaveRequest)) model.Saved {
	s.T.Helper()
	request := s.request()
	change(&request)
	reply, err := checkpoint.Save(context.Background(), request, s.Forge.Path)
	repotest.Check(s.T, err)
	s.last, s.dropped, s.waiting = reply.Saved, reply.Dropped, reply.Waiting
	if s.last.Commit != "" {
		repotest.Check(s.T, os.WriteFile(filepath.Join(s.Forge.Path, "refs", "saved"), []byte(s.last.Commit+"\n"), 0o600))
	}
	return s.last
}

func (s *session) wantNothingToSave() {
	s.T.Helper()
	want := model.Saved{Head: s.Sh(`git rev-parse HEAD`), Branch: s.Sh(`git branch --show-current`)}
	if got := s.save(); got != want {
		s.T.Fatalf("saved %+v, want %+v", got, want)
	}
}

func (s *session) parts() (labels []string, commits map[string]string) {
	commits = map[string]string{}
	for _, part := range checkpoint.Parts(s.Forge.Sh(`git log -1 --format=%B saved`)) {
		labels, commits[part.Label] = append(labels, string(part.Kind)+" "+part.Label), part.Commit
	}
	return labels, commits
}

func (s *session) resume(pushed ...string) repotest.Dir {
	s.T.Helper()
	fresh := s.Again(s.top)
	repotest.Check(s.T, checkpoint.Restore(context.Background(), guestapi.RestoreRequest{Dir: fresh.Path, Saved: s.last, Pushed: pushed}, s.Forge.Path))
	return fresh
}

const (
	// withSubmodule gives the user's repository the submodule lib, which has the submodule deep.
	withSubmodule = `git clone -q . ../deep; git clone -q . ../lib; (cd ../lib; git remote remove origin; git submodule -q add ../deep; git commit -qm deep)
		git submodule -q add ../lib; git submodule -q update --init --recursive; git commit -qm lib`
	// wholeState prints all that a resumed session has to find as it was.
	wholeState = `git for-each-ref refs/heads; git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true
		git stash list --format='%H %gs'; git ls-files --stage; git status --porcelain -uall`
)
