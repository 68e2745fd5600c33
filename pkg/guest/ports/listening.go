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
func Listening(pids []int) []uint16 {
	held := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			held[target] = true
		}
	}
	v4, _ := os.ReadFile("/proc/net/tcp")
	v6, _ := os.ReadFile("/proc/net/tcp6")
	return listenersIn(string(v4)+string(v6), held)
}

// listenersIn reads the kernel's table of sockets. held has what the links of open descriptors say.
func listenersIn(table string, held map[string]bool) (ports []uint16) {
	const address, state, inode, listens = 1, 3, 9, "0A"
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
