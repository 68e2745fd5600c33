package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// emulator installs what e2e/rig/emulators knows by that name, and returns where it is.
func emulator(t testing.TB, name string) string {
	t.Helper()
	provide := exec.Command("rig/emulators", name)
	provide.Stderr = t.Output()
	printed, err := provide.Output()
	must(t, err)
	return strings.TrimSpace(string(printed))
}

// Emulation is slow, so the virtual machine has only the engines and their sandboxes. The forge is a Gitea outside it.
// It has no docker command, so ssh:// leads to Podman. Docker's socket is forwarded.
func TestSetUpEmulatedCgroupV2(t *testing.T) {
	folder, gitea := emulator(t, "vm"), startOwnGitea(t)
	token := gitea.token("alice", everyScope)
	installWith := func(t *testing.T, env ...string) *install {
		made := newInstall(t)
		made.env = slices.Concat(made.env, env, []string{"FORGE_FORGEJO_URL=" + gitea.url, "FORGE_FORGEJO_TOKEN=" + token, "FORGE_SPARE=false"})
		return made
	}
	engines := []string{"docker", "podman"}
	for _, engine := range engines {
		built := t.Run("images for "+engine, func(t *testing.T) {
			installWith(t, "DOCKER_HOST="+outsideVM(t, folder, engine)).inRepository(t).agent("true").exits(0)
		})
		if !built {
			return
		}
	}

	vm := bootVM(t, folder)
	hosts := map[string]string{"docker": "unix://" + filepath.Join(vm.dir, "docker.sock"), "podman": "ssh://me@server"}
	onEach := func(name string, test func(*testing.T, *install)) {
		for _, engine := range engines {
			t.Run(name+" on "+engine, func(t *testing.T) {
				// Docker gives its containerd 15 seconds, which a first start can miss.
				vm.during(t).sh("for try in 1 2 3; do ssh me@server systemctl --user start " + engine + " && exit; done; false")
				test(t, installWith(t, vm.path, "DOCKER_HOST="+hosts[engine], "FORGE_AGENT=shell"))
			})
		}
	}
	onEach("every limit holds", func(t *testing.T, i *install) { limitsHold(i.inRepository(t), "") })
	onEach("the seal holds", func(t *testing.T, i *install) {
		setUpSuite(t, setUp{install: i, said: []string{"is rootless"}, secrets: func(*user) []string { return []string{token} }})
	})
	onEach("the doctor passes", func(t *testing.T, i *install) {
		i.inRepository(t).forge("doctor").exits(0, "the kernel has the memory, CPU and process limits")
	})
	// Before version 252, systemd leaves this one out by default.
	t.Run("the CPU controller is taken away", func(t *testing.T) { vm.during(t).delegate("memory pids") })
	onEach("only the CPU limit is missing", func(t *testing.T, i *install) { limitsHold(i.inRepository(t), "CPU") })
}

// limitsHold has an agent go past each limit, and sees that forge names those, and only those, that let it.
func limitsHold(u *user, missing string) {
	ran := u.with("FORGE_AGENT_PIDS_LIMIT=64").agent(`
		timeout 3 sh -c 'while :; do :; done' || true
		grep -q '^nr_throttled [1-9]' /sys/fs/cgroup/cpu.stat || echo CPU
		fill() { dd if=/dev/zero of=/dev/null count=1 bs=$1 status=none; }
		fill 32M
		if fill 400M; then echo memory; else grep -q '^oom_kill 1' /sys/fs/cgroup/memory.events; fi
		start() { perl -e 'for (1..shift) { $pid = fork // last; $pid or sleep 600; push @all, $pid } kill 9, @all; 1 while wait > 0; print 0+@all' $1; }
		test $(start 8) = 8
		test $(start 80) -lt 64 || echo processes`, "--clean", "--memory", "256m", "--cpus", "0.5").exits(0)
	equal(u, "the limits that the agent got past", strings.Join(strings.Fields(ran.stdout), ", "), missing)
	_, said, _ := strings.Cut(ran.stderr, "these limits do not hold on this engine: ")
	said, _, _ = strings.Cut(said, ".")
	equal(u, "the limits that are said not to hold", said, missing)
}

// outsideVM starts one of the machine's engines without emulation, gives it the images that take downloads, and returns its address.
func outsideVM(t *testing.T, folder, engine string) string {
	dir, u := serverFolder(t), common.inFolder(t, "images")
	host := "unix://" + filepath.Join(dir, "engine.sock")
	// Docker 26 panics when it is asked for its version here.
	runServer(t, engine, exec.Command("rig/vm", engine, folder, dir), func() bool { return u.run("docker", "--host", host, "info").code == 0 })
	tools := toolsImage(t, os.Getenv("DOCKER_HOST"))
	u.sh(fmt.Sprintf(`layers() { docker "$@" image inspect --format '{{.RootFS.Layers}}' %[1]s; }
		[ "$(layers)" = "$(layers --host %[2]s)" ] || docker save %[1]s | docker --host %[2]s load --quiet`, tools+" $FORGE_BASE_IMAGE", host))
	u.docker("--host", host, "tag", tools, toolsImage(t, host))
	return host
}

// virtualMachine is its administrator, at a shell outside it.
type virtualMachine struct {
	*user
	// path has an ssh that knows the machine as "server".
	path string
}

func bootVM(t *testing.T, folder string) virtualMachine {
	u := common.inFolder(t, "vm")
	if output, err := exec.Command("rig/vm", "disk", folder, u.dir).CombinedOutput(); err != nil {
		t.Fatalf("cannot make the disk: %v: %s", err, output)
	}
	server := sshd{dir: u.dir, port: closedPort(t)}
	// A login takes seconds under emulation, so all share one.
	path := server.client(t, server.port, fmt.Sprintf("IdentityFile %[1]s/user\nControlPath %[1]s/%%r.sock", u.dir))
	vm := virtualMachine{user: u.with(path), path: path}
	runServer(t, "the virtual machine", exec.Command("rig/vm", "boot", folder, u.dir, fmt.Sprint(server.port)), func() bool {
		// On a busy machine, the boot takes longer than runServer would wait.
		return vm.run("bash", "-c", "for try in $(seq 200); do ssh -fNM root@server >/dev/null 2>&1 && exit; sleep 2; done; false").code == 0
	})
	t.Log(vm.sh("ssh root@server 'systemctl is-system-running --wait; dpkg-query --show linux-image-cloud-amd64 systemd docker.io podman'"))
	vm.sh("ssh -fNM -L $PWD/docker.sock:/run/user/50000/docker.sock me@server >/dev/null 2>&1")
	return vm
}

func (vm virtualMachine) during(t testing.TB) virtualMachine {
	return virtualMachine{user: vm.user.during(t), path: vm.path}
}

// delegate starts the user's systemd again with only these controllers.
func (vm virtualMachine) delegate(controllers string) {
	vm.Helper()
	equal(vm, "the user's controllers", vm.typing(fmt.Sprintf(`
		systemctl stop user@50000
		mkdir -p /etc/systemd/system/user@.service.d
		printf '[Service]\nDelegate=\nDelegate=%s\n' >/etc/systemd/system/user@.service.d/delegate.conf
		systemctl daemon-reload
		systemctl start user@50000
		cat /sys/fs/cgroup/user.slice/user-50000.slice/user@50000.service/cgroup.controllers`, controllers)).sh("ssh root@server sh -e"), controllers)
}
