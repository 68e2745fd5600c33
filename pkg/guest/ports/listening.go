// Package ports is the sandbox's end of a preview: it finds the ports that listen, and connects to them.
package ports

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Listening returns the TCP ports that some processes listen on, in order.
// The kernel's tables alone would not do, because they also have the sockets of services.
func Listening(pids []int) []uint16 { return listenersIn(socketTable(), socketsOf(pids)) }

// Serving returns the ports that a service's processes listen on. first is the process that it began with.
// meant leaves out those that another process has on loopback alone, as the server that runs a database's init scripts does.
func Serving(pids []int, first int) (all, meant []uint16) {
	table, held := socketTable(), socketsOf(pids)
	isHidden := slices.ContainsFunc(pids, hidesDescriptors)
	var public string
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inode {
			continue
		}
		if isHidden {
			held["socket:["+fields[inode]+"]"] = true
		}
		if strings.Contains(fields[address], "00000000:") {
			public += line
		}
	}
	return listenersIn(table, held), append(listenersIn(public, held), listenersIn(table, socketsOf([]int{first}))...)
}

// hidesDescriptors reports whether a process is not dumpable. One that is exiting looks the same, but has no memory left.
func hidesDescriptors(pid int) bool {
	if _, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)); !os.IsPermission(err) {
		return false
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nVmSize:")
}

func socketsOf(pids []int) map[string]bool {
	held := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			held[target] = true
		}
	}
	return held
}

// These are columns of socketTable.
const address, state, inode = 1, 3, 9

func socketTable() string {
	v4, _ := os.ReadFile("/proc/net/tcp")
	v6, _ := os.ReadFile("/proc/net/tcp6")
	return string(v4) + string(v6)
}

// listenersIn reads the kernel's table of sockets. held has what the links of open descriptors say.
func listenersIn(table string, held map[string]bool) (ports []uint16) {
	const listens = "0A"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[state] != listens || !held["socket:["+fields[inode]+"]"] {
			continue
		}
		_, hex, _ := strings.Cut(fields[address], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			ports = append(ports, uint16(port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
