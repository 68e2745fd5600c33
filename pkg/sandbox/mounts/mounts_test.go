package mounts

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var asked = Asked{Volume: "/home/agent", Memory: []string{"/my data", "/var/run/sshd", "/var/lock", "/var/runner"}}

// sealed names the tables of real containers that have only what forge asks for. Their paths and ids are shortened.
var sealed = []string{"docker-20.10", "docker-28", "docker-rootless", "podman", "gvisor", "kubernetes"}

func table(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func line(root, point, kind string) string {
	point = strings.NewReplacer(" ", `\040`, "\n", `\012`, `\`, `\134`).Replace(point)
	return fmt.Sprintf("90 80 0:50 %s %s rw,relatime master:1 - %s none rw\n", root, point, kind)
}

func TestRealTablesShowOnlyWhatTheHostAdded(t *testing.T) {
	wanted := map[string]string{"docker-28-bind": "/mnt", "gvisor-bind": "/mnt", "podman-secrets": Secrets}
	for _, name := range sealed {
		wanted[name] = ""
	}
	for name, want := range wanted {
		if foreign, err := Foreign(table(t, name), asked); strings.Join(foreign, " ") != want || err != nil {
			t.Errorf("%s has %q, %v; want %q", name, foreign, err, want)
		}
	}
}

func TestAMountIsJudgedByWhatItShows(t *testing.T) {
	for added, isForeign := range map[string]bool{
		line("/", "/my data", "tmpfs"):                           false,
		line("/", "/sys/fs/cgroup", "cgroup2"):                   false,
		line("/run/crun/.empty-directory", "/proc/acpi", "xfs"):  false,
		line("/usr/bin/docker-init", "/sbin/docker-init", "xfs"): false,
		line("/", "/run/sshd", "tmpfs"):                          false,
		line("/", "/run/lock", "tmpfs"):                          false,
		line("/c/userdata/localtime", "/usr/share/UTC", "tmpfs"): false,
		line("/", "/runner", "tmpfs"):                            true,
		line("/etc/passwd", "/etc/passwd", "ext4"):               true,
		line("/", "/run/user/1000", "tmpfs"):                     true,
		line("/", "/dev", "devtmpfs"):                            true,
		line("/kvm", "/dev/kvm", "devtmpfs"):                     true,
		line("/docker.sock", "/run/docker.sock", "tmpfs"):        true,
		line("/", "/tmp", "ext4"):                                true,
		line("/", Secrets, "9p"):                                 true,
		line("/", "/system", "ext4"):                             true,
	} {
		if foreign, err := Foreign(table(t, "podman")+added, asked); (len(foreign) > 0) != isForeign || err != nil {
			t.Errorf("%q gave %q, %v", added, foreign, err)
		}
	}
}

func TestATableThatIsNotUnderstoodProvesNothing(t *testing.T) {
	for _, broken := range []string{"", line("/", "/tmp", "tmpfs"), table(t, "podman") + "90 80 0:50 /keys /mn"} {
		if _, err := Foreign(broken, asked); err == nil {
			t.Errorf("%q passes", broken)
		}
	}
}

func TestFoldersOfTheHostAreFoundWhereverTheyAreBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 2000 {
		lines := slices.Collect(strings.Lines(table(t, pick(sealed...))))
		var want []string
		for range random.IntN(4) {
			point := pick("/tmp", "/run", Secrets, "/dev", "/dev/pts", "/dev/shm", "/etc", "/home/agent/.ssh", "/sys/firmware", "/my data", "/mnt")
			point += pick("", "", "/keys", "/a - b", "/two\nlines", `/back\040`, "/no\u00a0break")
			lines = append(lines, line(pick("/home/user", "/etc/pki", `/my\040keys`), point, pick("ext4", "btrfs", "xfs", "virtiofs", "overlay")))
			want = append(want, point)
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		slices.Sort(want)
		if got, err := Foreign(strings.Join(lines, ""), asked); !slices.Equal(got, slices.Compact(want)) || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

// No other text can hide a mount.
func FuzzForeign(f *testing.F) {
	for _, name := range sealed {
		f.Add(table(f, name))
	}
	f.Add("1 2 3 / / - - -\n")
	f.Fuzz(func(t *testing.T, rest string) {
		if foreign, err := Foreign(line("/keys", "/mnt", "ext4")+rest, asked); err == nil && !slices.Contains(foreign, "/mnt") {
			t.Errorf("got %q", foreign)
		}
	})
}
