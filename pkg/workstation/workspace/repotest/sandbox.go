package repotest

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/unpack"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
)

// Branch is where every sandbox starts.
const Branch = "forge/s"

// sandboxEnv lets a submodule be a folder. And the forge speaks version 0, in which only advertised tips can be fetched.
var sandboxEnv = map[string]string{
	"GIT_CONFIG_COUNT": "2",
	"GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always",
	"GIT_CONFIG_KEY_1": "protocol.version", "GIT_CONFIG_VALUE_1": "0",
}

// New returns an empty folder, in a test that sees none of the tester's git settings.
func New(t *testing.T) Dir {
	t.Helper()
	testenv.IsolateGit(t)
	for name, value := range sandboxEnv {
		t.Setenv(name, value)
	}
	return Temp(t)
}

// Temp is New for the tests that Run runs. They may be parallel.
func Temp(t *testing.T) Dir {
	t.Helper()
	path, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	return Dir{t, path}
}

// Fresh makes a folder of its own below d, for one run of a property.
func (d Dir) Fresh(t T) Dir {
	t.Helper()
	path, err := os.MkdirTemp(d.Path, "")
	Check(t, err)
	return Dir{t, path}
}

// Sandbox is a checkout made as a session's is, and the bare repository that stands for its forge.
type Sandbox struct {
	Dir
	Forge    Dir
	Snapshot *workspace.Snapshot
	pack     []byte
	// original is the sandbox that this is a copy of, or nil.
	original *Sandbox
}

// Start takes user's repository through a snapshot into a forge and a checkout, both below d.
func (d Dir) Start(user Dir, options workspace.Options) *Sandbox {
	t, ctx := d.T, context.Background()
	t.Helper()
	repo, err := workspace.Open(ctx, user.Path)
	Check(t, err)
	snapshot, err := repo.Snapshot(ctx, options)
	Check(t, err)
	defer func() { Check(t, snapshot.Close()) }()
	var pack, extras bytes.Buffer
	Check(t, snapshot.WritePack(ctx, nil, &pack))
	if snapshot.Extras != nil {
		Check(t, snapshot.WriteExtras(ctx, &extras))
	}
	s := &Sandbox{Forge: d.Fresh(t), Snapshot: snapshot, pack: pack.Bytes()}
	Check(t, git.Runner{Dir: s.Forge.Path}.Run(ctx, "init", "--quiet", "--bare", "--template="))
	Check(t, git.Runner{Dir: s.Forge.Path}.Stream(ctx, &pack, nil, "index-pack", "--stdin", "--strict"))
	Check(t, git.WriteFile(s.Forge.Path, "refs/heads/"+cmp.Or(snapshot.Branch, "main"), snapshot.Commit+"\n"))
	s.Dir = s.prepare(d, snapshot.Extras, &extras)
	return s
}

// Again makes a new checkout of the start commit below d, with no extras.
func (s *Sandbox) Again(d Dir) Dir {
	d.T.Helper()
	if s.original != nil {
		return s.copyCheckout(d)
	}
	return s.prepare(d, nil, nil)
}

func (s *Sandbox) prepare(d Dir, extras *model.Extras, stream *bytes.Buffer) Dir {
	d.T.Helper()
	checkout := guestapi.Checkout{Dir: filepath.Join(d.Fresh(d.T).Path, "work"), Commit: s.Snapshot.Commit}
	checkout.Base, checkout.Branch, checkout.Extras = s.Snapshot.Branch, Branch, extras
	Check(d.T, unpack.Checkout(context.Background(), checkout, s.Forge.Path, bytes.NewReader(s.pack), stream))
	return Dir{d.T, checkout.Dir}
}
