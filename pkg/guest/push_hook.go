//go:build linux

package guest

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/gh"
)

// installPushHook has git run pushHook. forge's own git runs no hook, so a checkpoint never comes here.
func installPushHook(checkout string) error {
	const script = "#!/bin/sh\n" + guestapi.Program + " push-hook >&2\nexit 0\n"
	hooks := filepath.Join(checkout, ".git", "hooks")
	if err := os.MkdirAll(hooks, 0o755); err != nil { //nolint:gosec // the mode that git gives it
		return err
	}
	return os.WriteFile(filepath.Join(hooks, "pre-push"), []byte(script), 0o755) //nolint:gosec // git must run it
}

// pushHook reads what git is about to push: a local ref, its id, a remote ref and its id on each line.
func pushHook(stdin io.Reader, stdout io.Writer) error {
	lines := bufio.NewScanner(stdin)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if len(words) != 4 {
			continue
		}
		if _, err := io.WriteString(stdout, gh.AdviceOnPush(context.Background(), words[1])); err != nil {
			return err
		}
	}
	return lines.Err()
}
