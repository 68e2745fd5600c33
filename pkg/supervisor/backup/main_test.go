package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/store"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

const (
	slug   = "project"
	engine = "unix:///engine.sock"
)

var errCrash = errors.New("crash")

func TestMain(m *testing.M) {
	testenv.Seed(1000)
	repotest.Run(m)
}

// scene has the user's repository in user/, an agent's clone in agent/, and the forge's volume in volume/.
// The scripts that the forge's container would run, run here.
type scene struct {
	*testing.T
	*Backup
	dir  string
	repo gitea.Record
	// commandsLeft is how many commands run before one is cut short and the rest fail. Below 0, none fails.
	commandsLeft int
	crashed      bool
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{T: t, dir: t.TempDir()}
	state, err := store.Open(filepath.Join(s.dir, "state.db"))
	s.must(err)
	t.Cleanup(func() { s.must(state.Close()) })
	s.repo, err = state.AddRepository(slug, time.Now(), "")
	s.must(err)
	s.Backup = &Backup{store: state}
	s.restart()
	repotest.Dir{T: t, Path: s.dir}.Fixture(`git init -qb main user; cd user; head -c 500000 /dev/urandom > theirs; git add .; git commit -qm First
		git commit -q --allow-empty -m Second; mkdir -p ../volume/data; echo items > ../volume/data/gitea.db
		forge=../volume/git/` + slug + `.git; git init -q --bare -b main $forge; git push -q $forge main
		git clone -q $forge ../agent; git -C ../agent remote set-url origin $forge`)
	return s
}

// restart is a new supervisor. Its worker is stopped, so that only Flush copies.
func (s *scene) restart() {
	volume := Volume{
		Data: filepath.Join(s.dir, "volume", "data"), Repositories: filepath.Join(s.dir, "volume", "git"),
		Running: func(context.Context) bool { return true }, Pipe: s.pipe,
	}
	s.commandsLeft, s.crashed = -1, false
	s.Backup = Open(filepath.Join(s.dir, "backup"), engine, volume, s.store, slog.New(slog.DiscardHandler))
	s.Close()
}

func (s *scene) pipe(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	if s.crashed {
		return errCrash
	}
	var printed, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &printed, &stderr
	err := cmd.Run()
	s.crashed = s.commandsLeft == 0
	s.commandsLeft--
	if s.crashed {
		_, _ = stdout.Write(printed.Bytes()[:printed.Len()/2])
		return errCrash
	}
	if _, err := printed.WriteTo(stdout); err != nil {
		return err
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return &sandbox.ExitError{Code: exit.ExitCode(), Stderr: stderr.String()}
	}
	return err
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) sh(script string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "bash", "-euc", script)
	cmd.Dir, cmd.Stderr = s.dir, s.Output()
	cmd.Env = append(os.Environ(), "forge="+filepath.Join(s.dir, "volume", "git", slug+".git"))
	printed, err := cmd.Output()
	s.must(err)
	return strings.TrimSpace(string(printed))
}

// begins records a running session on the agent's origin/main.
func (s *scene) begins(name string) {
	s.Helper()
	commit := s.sh("cd agent; git switch -q --detach origin/main; git rev-parse HEAD")
	err := s.store.AddSession(model.Session{
		Name: name, State: model.Running, ForgeSlug: slug, RepositoryID: s.repo.ID, Base: "main", Commit: commit,
	})
	s.must(err)
}

func (s *scene) amend(name string, change func(*model.Session)) error {
	record, err := s.store.Session(name)
	change(&record)
	return errors.Join(err, s.store.UpdateSession(record))
}

// checkpoints runs a script in the agent's clone, and saves the files on a commit that does not descend from the last.
func (s *scene) checkpoints(name, script string) string {
	s.Helper()
	commit := s.sh(fmt.Sprintf(`cd agent; %s; git add -A; commit=$(git commit-tree -p HEAD -m Saved "$(git write-tree)")
		git push -q origin "$commit:refs/forge/%s/work-%d"; echo "$commit"`, script, name, time.Now().UnixNano()))
	s.must(s.amend(name, func(record *model.Session) { record.Checkpoint.Commit = commit }))
	s.Saved(s.Context(), name)
	return commit
}

// proposes gives a session a branch of its name, and a PR.
func (s *scene) proposes(name string, number int64) {
	s.Helper()
	_, err := s.repo.ClaimBranch(model.Branch{Name: name, Session: name})
	s.must(errors.Join(err, s.repo.AddItem(number, name)))
	s.sh(fmt.Sprintf(`cd agent; echo %[1]s > %[1]s; git add -A; git commit -qm %[1]s
		git push -q origin HEAD:refs/heads/%[1]s HEAD:refs/pull/%[2]d/head`, name, number))
	s.Pushed(slug)
}

func (s *scene) flush() {
	s.Helper()
	s.must(s.Flush(s.Context()))
}

func (s *scene) refs() string {
	s.Helper()
	return s.sh(`cd "$forge"; git fsck --no-dangling --no-progress >&2
		git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/pull refs/forge`)
}

func (s *scene) losesVolume() {
	s.Helper()
	s.sh("rm -rf volume")
	s.restart()
}

func (s *scene) tryRestore() (Report, error) {
	if err := s.Prepare(s.Context()); err != nil {
		return Report{}, err
	}
	user, err := workspace.Open(s.Context(), filepath.Join(s.dir, "user"))
	s.must(err)
	return s.Restore(s.Context(), Restoration{
		Repository: s.repo, Amend: s.amend,
		Ask: func(ctx context.Context, lost api.LostCommit) (io.Reader, error) {
			var pack bytes.Buffer
			return &pack, user.WriteCommit(ctx, lost, &pack)
		},
		Finish: func(context.Context) ([]model.Item, error) { return nil, nil },
	})
}

func (s *scene) restore() Report {
	s.Helper()
	report, err := s.tryRestore()
	s.must(err)
	return report
}

func (s *scene) size() (total int64) {
	s.Helper()
	s.must(filepath.Walk(s.root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

func (s *scene) sizeIs(what string, least, most int64) {
	s.Helper()
	if size := s.size(); size < least || size > most {
		s.Errorf("%s, the backup has %d bytes, want %d to %d", what, size, least, most)
	}
}

func equal[T comparable](s *scene, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Errorf("%s is\n%v\nwant\n%v", what, got, want)
	}
}

// stride is the distance between the commands at which a test cuts the work short. With -short, it is four times as long.
func stride(usual int) int {
	if testing.Short() {
		return 4 * usual
	}
	return usual
}
