package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/sandbox/image"
)

// The kernel here starts no arm64 program, so each is behind a script that names the emulator.
// The test replaces the program of all tests, so it must not be parallel.
func TestSetUpEmulatedARM64(t *testing.T) {
	qemu, u, i := emulator(t, "arm64"), common.inFolder(t, "arm64"), newInstall(t)
	build := exec.Command("go", "build", "-o", filepath.Join(u.dir, "forge.arm64"), "../cmd/forge")
	build.Env, build.Stderr = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0"), t.Output()
	must(t, build.Run())
	must(t, os.WriteFile(filepath.Join(u.dir, "forge"), fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$0.arm64\" \"$@\"\n", qemu), 0o700))

	// forge takes the script from its cache as the guest for this engine, and finds the rest in the images that it builds on.
	guests := filepath.Join(i.home, "forge", "cache", "guest")
	must(t, image.CompileGuests(t.Context(), "go", guests, "arm64"))
	u.with("QEMU="+qemu, "GUESTS="+guests).sh(`mkdir image; cp "$QEMU" image/qemu; cp "$GUESTS"/arm64-* image/guest
		printf '#!/bin/sh\nexec /opt/arm64/qemu -0 "$0" /opt/arm64/guest "$@"\n' >"$GUESTS/amd64-$(ls "$GUESTS" | cut -d- -f2)"
		chmod -R a+rX image`)
	for _, setting := range []string{"FORGE_BASE_IMAGE", "FORGE_FORGEJO_IMAGE"} {
		tag := "forge-rig/arm64:" + strings.ToLower(setting)
		u.sh(fmt.Sprintf(`printf 'FROM %%s\nCOPY qemu guest /opt/arm64/\n' "$%s" >image/Dockerfile; docker build --quiet --tag %s image`, setting, tag))
		i.env = append(i.env, setting+"="+tag)
	}

	native := program
	program = filepath.Join(u.dir, "forge")
	t.Cleanup(func() { program = native })
	// forge cannot start itself as the supervisor here.
	serve := i.inFolder(t, "supervisor").command(program, "serve")
	serve.Stderr = t.Output()
	must(t, serve.Start())
	t.Cleanup(func() {
		must(t, i.purge())
		must(t, serve.Wait())
	})
	eventually(t, "the supervisor listens", func() bool {
		_, err := os.Stat(filepath.Join(i.home, "forge", "run", "forge.sock"))
		return err == nil
	})
	setUpSuite(t, setUp{install: i, running: func(p promoter) {
		contains(p, p.agentRuns("readlink /proc/1/exe"), "/opt/arm64/qemu")
		contains(p, p.sh(fmt.Sprintf("readlink /proc/%d/exe", serve.Process.Pid)), "qemu-aarch64")
	}})
}
