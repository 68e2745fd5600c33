//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
)

// inPod runs the commands that only Kubernetes needs. With them, no program of the image runs before the pod is shown to be sealed.
func inPod(command string, args []string, stdout io.Writer) error {
	switch {
	case command == "ping":
		return nil
	case command == "seed" && len(args) > 0:
		return seed(args[0], args[1:])
	case command == "listen":
		return listenAsCanary()
	case command == "dial":
		return dialCanary(args, stdout)
	case command == "size":
		_, err := fmt.Fprintln(stdout, diskUsed(guestapi.Home))
		return err
	case command == "tidy":
		entries, err := os.ReadDir("/tmp")
		for _, entry := range entries {
			err = errors.Join(err, os.RemoveAll(filepath.Join("/tmp", entry.Name())))
		}
		return err
	case command == "halt":
		_, _ = fmt.Fprintln(stdout, guestapi.Halting)
		_ = syscall.Kill(1, syscall.SIGTERM)
		// A server that works ends this process too. One that does not is killed, and PID 1 follows it.
		time.Sleep(grace + time.Second)
		return syscall.Kill(-1, syscall.SIGKILL)
	}
	return errors.New("usage: forge-guest pod ping | seed DIR... | listen | dial IP... | size | tidy | halt")
}

// seed gives a new volume the files of the home folder that it will hide, and makes the sidecars' folders.
// It runs again when a node restarts.
func seed(volume string, folders []string) error {
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o750); err != nil {
			return err
		}
	}
	if entries, err := os.ReadDir(volume); len(entries) > 0 || err != nil {
		return err
	}
	return os.CopyFS(volume, os.DirFS(guestapi.Home))
}

func listenAsCanary() error {
	listener, err := net.Listen("tcp", ":"+guestapi.CanaryPort)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			_ = conn.Close()
		}
	}
	return err
}

func dialCanary(hosts []string, stdout io.Writer) error {
	for _, host := range hosts {
		result := guestapi.Missed
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, guestapi.CanaryPort), time.Second); err == nil {
			result, _ = guestapi.Reached, conn.Close()
		}
		if _, err := fmt.Fprintln(stdout, result); err != nil {
			return err
		}
	}
	return nil
}

// diskUsed counts a file with several names once, and passes over what it cannot read.
func diskUsed(dir string) (size int64) {
	linked := map[uint64]bool{}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil && !linked[stat.Ino] {
			size += stat.Blocks * 512
			if stat.Nlink > 1 {
				linked[stat.Ino] = true
			}
		}
		return nil
	})
	return size
}
