//go:build linux

package guest

import (
	"bytes"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	// grace is how long a program has to write its files after SIGTERM.
	grace       = 2 * time.Second
	killTimeout = 5 * time.Second
)

// endOthers ends every process but the guest's own, so that the workspace stops changing.
// It acts once: a second sweep would end the git that is saving the work.
func (s *server) endOthers() {
	s.ending.Do(func() {
		started := time.Now()
		for _, pid := range s.others() {
			_ = syscall.Kill(pid, syscall.SIGHUP) // An interactive shell ignores SIGTERM.
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		for left := s.others(); len(left) > 0 && time.Since(started) < killTimeout; left = s.others() {
			if time.Since(started) > grace {
				for _, pid := range left {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
}

func (s *server) others() []int {
	s.mu.Lock()
	bridgePID := s.bridgePID
	s.mu.Unlock()
	return processesBut(bridgePID)
}

// processesBut lists the container's living processes, less the guest's own and a bridge, which is 0 if there is none.
func processesBut(bridgePID int) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 || pid == os.Getpid() || pid == bridgePID {
			continue
		}
		status, err := os.ReadFile("/proc/" + entry.Name() + "/status")
		// gVisor names the asker as every socket's peer. There the bridge is known by having no parent in the container.
		mayBeBridge := bridgePID == os.Getpid() && bytes.Contains(status, []byte("\nPPid:\t0\n"))
		if err == nil && !mayBeBridge && !bytes.Contains(status, []byte("\nState:\tZ")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// peerPID returns the process at the other end of conn, or 0.
func peerPID(conn *net.UnixConn) (pid int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}
