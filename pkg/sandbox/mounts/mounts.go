// Package mounts reads a container's /proc/self/mountinfo, and finds what forge did not ask for.
// An engine's own list leaves out what its settings add to every container.
package mounts

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Secrets is where Podman's mounts.conf puts a subscription's keys on Fedora and RHEL.
const Secrets = "/run/secrets"

// Asked are the mounts that differ between containers.
type Asked struct {
	Volume string
	// Memory lists folders in memory, besides those that every container has.
	Memory []string
}

var (
	usualMemory = []string{"/dev", "/dev/shm", "/run", Secrets, "/tmp", "/var/tmp"}
	// written are made for each container.
	written = []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/passwd", "/etc/group"}
	// engineFiles are parts of the engine or of the image.
	engineFiles = []string{
		"/etc/localtime", "/run/.containerenv", "/dev/termination-log", "/sbin/docker-init", "/usr/sbin/docker-init", "/run/podman-init",
		"/etc/crypto-policies/back-ends", "/etc/crypto-policies/config",
		// A rootless engine cannot make devices, so it binds the host's.
		"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/console", "/dev/ptmx",
	}
	kernelTypes = []string{"proc", "sysfs", "cgroup", "cgroup2", "tmpfs", "devtmpfs", "fuse.lxcfs"}
	// links are those that most images have. The table names where they lead.
	links    = map[string]string{"/var/run/": "/run", "/var/lock/": "/run/lock"}
	unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
)

// mount shows the folder root of a file system at point.
type mount struct{ root, point, kind string }

// Foreign returns the mount points in table that may show something of the host. It fails unless it understands the whole table.
func Foreign(table string, asked Asked) ([]string, error) {
	var foreign []string
	hasRoot := false
	for line := range strings.Lines(table) {
		found, ok := parse(line)
		if !ok {
			return nil, fmt.Errorf("%.100q is no line of a table of mounts", line)
		}
		hasRoot = hasRoot || found.point == "/"
		if !found.isExpected(asked) {
			foreign = append(foreign, found.point)
		}
	}
	if !hasRoot {
		return nil, errors.New("the table of mounts has no root")
	}
	slices.Sort(foreign)
	return slices.Compact(foreign), nil
}

// parse follows proc_pid_mountinfo(5). It splits at spaces only, as the kernel leaves other blanks in a path as they are.
func parse(line string) (mount, bool) {
	before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
	fields := strings.Split(before, " ")
	kind, _, _ := strings.Cut(after, " ")
	if len(fields) < 6 || kind == "" || !path.IsAbs(fields[4]) {
		return mount{}, false
	}
	return mount{root: fields[3], point: unescape.Replace(fields[4]), kind: kind}, true
}

func (m mount) isAt(folder string) bool {
	for link, target := range links {
		if below, isLinked := strings.CutPrefix(folder+"/", link); isLinked && m.point == path.Join(target, below) {
			return true
		}
	}
	return m.point == folder
}

func (m mount) isExpected(asked Asked) bool {
	whole := m.root == "/"
	switch top, _, _ := strings.Cut(m.point[1:], "/"); {
	case m.point == "/", m.point == asked.Volume, slices.Contains(engineFiles, m.point):
		return true
	case slices.Contains(written, m.point):
		return m.root != m.point
	case strings.HasSuffix(m.root, "/userdata/localtime"):
		// Podman puts its time zone wherever the image's /etc/localtime leads.
		return true
	case slices.Contains(usualMemory, m.point), slices.ContainsFunc(asked.Memory, m.isAt):
		// gVisor has a type of its own for /dev, and shows a pod's memory as it does any folder of the node.
		return whole && (m.kind == "tmpfs" || m.kind == "dev" || m.kind == "9p" && m.point != Secrets)
	case m.point == "/dev/pts":
		return m.kind == "devpts"
	case m.point == "/dev/mqueue":
		return m.kind == "mqueue"
	case top == "proc", top == "sys":
		// Which file systems the kernel has here varies. crun hides some folders behind an empty one of its own.
		return whole || slices.Contains(kernelTypes, m.kind) || path.Base(m.root) == ".empty-directory"
	}
	return false
}
