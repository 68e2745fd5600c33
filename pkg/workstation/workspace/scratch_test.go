package workspace

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git/gitwire"
)

func TestAnOptionInPlaceOfACommitNeverReachesGit(t *testing.T) {
	testenv.IsolateGit(t)
	ctx, dir := t.Context(), t.TempDir()
	if err := exec.Command("git", "init", "-q", dir).Run(); err != nil {
		t.Fatal(err)
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		t.Fatal(err)
	}
	scratch, err := repo.Scratch(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = scratch.Close() }()
	file := filepath.Join(dir, "written")
	received := scratch.Receive(ctx, func(context.Context, string, []string, io.Writer) error {
		t.Error("the forge was asked for it")
		return nil
	}, "--output="+file)
	_, replayed := scratch.Replay(ctx, "--output="+file, map[string]string{gitwire.ZeroID: ""})
	if _, err := os.Stat(file); err == nil || received == nil || replayed == nil {
		t.Errorf("the file: %v; receiving: %v; replaying: %v", err, received, replayed)
	}
}
