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

	"forge"
	"forge/pkg/internal/problem"
)

// guestDigest names the guest by its source, so that naming an image needs no compiler.
var guestDigest = sync.OnceValues(func() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(forge.Files(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "docker/") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(forge.Files(), path)
		_, _ = fmt.Fprintf(hash, "%q %d\n%s", path, len(content), content)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:8]), err
})

// guestProgram returns the guest for arch, cross-compiling it with the user's Go the first time.
func guestProgram(ctx context.Context, goProgram, arch, cacheDir string, report Reporter) ([]byte, error) {
	digest, err := guestDigest()
	if err != nil {
		return nil, err
	}
	cached := filepath.Join(cacheDir, "guest", arch+"-"+digest)
	if program, err := os.ReadFile(cached); err == nil { // #nosec G304 -- the install's own cache
		return program, nil
	}
	if goProgram == "" {
		return nil, problem.New("forge compiles its in-container helper on first use, and `go` is not on your PATH", "Install Go 1.26 or later.")
	}
	report.Notice("compiling the in-container helper (once)")
	report.Progress("compiling")
	// Earlier versions' guests are of no more use.
	if err := os.RemoveAll(filepath.Dir(cached)); err != nil {
		return nil, err
	}
	source := filepath.Join(filepath.Dir(cached), "source")
	defer func() { _ = os.RemoveAll(source) }()
	if err := os.CopyFS(source, forge.Files()); err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, goProgram, "build", "-trimpath", "-buildvcs=false", "-mod=readonly", "-ldflags=-s -w", "-o", "guest", "./cmd/forge-guest")
	build.Dir = source
	build.Env = append(build.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, problem.New(fmt.Sprintf("cannot compile the in-container helper: %v\n%s", err, strings.TrimSpace(string(output))),
			"It needs Go 1.26 or later, and the modules that forge was built with: check `go env GOPROXY GOMODCACHE`.")
	}
	if err := os.Rename(filepath.Join(source, "guest"), cached); err != nil {
		return nil, err
	}
	return os.ReadFile(cached) // #nosec G304 -- the install's own cache
}
