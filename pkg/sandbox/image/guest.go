package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"forge"
	"forge/pkg/text/problem"
)

// guestDigest names the guest by its source, so that naming an image needs no compiler.
var guestDigest = sync.OnceValue(func() string {
	hash := sha256.New()
	// A walk of embedded files cannot fail.
	_ = fs.WalkDir(forge.Files(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasPrefix(path, "docker/") && !strings.HasSuffix(path, "_test.go") {
			content, _ := fs.ReadFile(forge.Files(), path)
			_, _ = fmt.Fprintf(hash, "%q %d\n%s", path, len(content), content)
		}
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
})

// guestName is a compiled guest's file name. It holds the digest, so a guest is never taken for that of another source.
func guestName(arch string) string { return arch + "-" + guestDigest() }

func (b *Builder) guestDir() string { return filepath.Join(b.cacheDir, "guest") }

// findGuest returns the file of the engine's guest: the one that a release carries, or else the one that was compiled.
func (b *Builder) findGuest() (folder fs.FS, name string, found bool) {
	name = guestName(b.engine.Arch())
	if _, err := fs.Stat(releasedGuests, "guests/"+name); err == nil {
		return releasedGuests, "guests/" + name, true
	}
	folder = os.DirFS(b.guestDir())
	_, err := fs.Stat(folder, name)
	return folder, name, err == nil
}

func (b *Builder) hasGuest() bool {
	_, _, found := b.findGuest()
	return found
}

func (b *Builder) compileGuest(ctx context.Context, goProgram string) error {
	if goProgram == "" {
		return problem.New("this forge compiles its in-container helper for "+b.engine.Arch()+" on first use, and `go` is not on your PATH",
			"Install Go 1.26 or later, or a release of forge, which has the helper for amd64 and arm64.")
	}
	return CompileGuests(ctx, goProgram, b.guestDir(), b.engine.Arch())
}

// CompileGuests compiles the source that this program carries, and leaves in dir nothing but a guest for each of arches.
func CompileGuests(ctx context.Context, goProgram, dir string, arches ...string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	source := filepath.Join(dir, "source")
	defer func() { _ = os.RemoveAll(source) }()
	if err := os.CopyFS(source, forge.Files()); err != nil {
		return err
	}
	for _, arch := range arches {
		build := exec.CommandContext(ctx, goProgram, "build", "-trimpath", "-buildvcs=false", "-mod=readonly", "-ldflags=-s -w", "-o", "guest", "./cmd/forge-guest")
		build.Dir = source
		// Killing only `go` would leave its compilers running.
		build.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		build.Cancel = func() error { return syscall.Kill(-build.Process.Pid, syscall.SIGKILL) }
		build.Env = append(build.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath", "GOTMPDIR="+source)
		if output, err := build.CombinedOutput(); err != nil {
			return problem.New(fmt.Sprintf("cannot compile the in-container helper: %v\n%s", err, strings.TrimSpace(string(output))),
				"It needs Go 1.26 or later, and the modules that forge was built with: check `go env GOPROXY GOMODCACHE`.")
		}
		if err := os.Rename(filepath.Join(source, "guest"), filepath.Join(dir, guestName(arch))); err != nil {
			return err
		}
	}
	return nil
}
