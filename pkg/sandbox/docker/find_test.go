package docker

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// variables looks names up among NAME=value pairs.
func variables(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// listenAt takes a relative path, because a temporary folder's name can be too long for a socket.
func listenAt(t *testing.T, path string) *net.UnixListener {
	t.Helper()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func contextID(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

func TestTheUsersChoiceBeatsASocketThatAnswers(t *testing.T) {
	t.Chdir(t.TempDir())
	listenAt(t, "live.sock")
	writeFile(t, "home/.docker/config.json", `{"auths":{},"currentContext":"plain"}`)
	for _, name := range []string{"plain", "secure"} {
		writeFile(t, "home/.docker/contexts/meta/"+contextID(name)+"/meta.json", `{"Endpoints":{"docker":{"Host":"unix://`+name+`.sock"}}}`)
	}
	certs := "home/.docker/contexts/tls/" + contextID("secure") + "/docker"
	writeFile(t, certs+"/ca.pem", "")
	writeFile(t, "empty/config.json", "")
	home, err := filepath.Abs("home")
	if err != nil {
		t.Fatal(err)
	}
	for environ, want := range map[string]model.Endpoint{
		"":                            {Host: "unix://plain.sock"},
		"DOCKER_CONTEXT=secure":       {Host: "unix://secure.sock", CertDir: filepath.Join(home, "..", certs)},
		"DOCKER_CONTEXT=default":      {Host: "unix://live.sock"},
		"DOCKER_CONFIG=empty":         {Host: "unix://live.sock"},
		"DOCKER_HOST=unix://own.sock": {Host: "unix://own.sock"},
		"DOCKER_HOST=unix://own.sock DOCKER_TLS_VERIFY=1":                       {Host: "unix://own.sock", CertDir: home + "/.docker"},
		"DOCKER_HOST=unix://own.sock DOCKER_TLS_VERIFY=1 DOCKER_CERT_PATH=keys": {Host: "unix://own.sock", CertDir: "keys"},
	} {
		if got, err := Find(variables(append(strings.Fields(environ), "HOME="+home)...), []string{"live.sock"}); got != want || err != nil {
			t.Errorf("with %q, got %+v, %v", environ, got, err)
		}
	}
}

func TestTheFirstSocketThatAnswersIsTaken(t *testing.T) {
	t.Chdir(t.TempDir())
	getenv := variables("HOME=" + t.TempDir())
	listenAt(t, "first.sock")
	listenAt(t, "second.sock")
	if err := listenAt(t, "stale.sock").Close(); err != nil {
		t.Fatal(err)
	}
	if got, err := Find(getenv, []string{"absent.sock", "stale.sock", "first.sock", "second.sock"}); got.Host != "unix://first.sock" || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Find(getenv, []string{"absent.sock", "stale.sock"}); err == nil || !strings.Contains(problem.From(err).Remedy, "Start Docker or Podman") {
		t.Errorf("with none, got %v", err)
	}
}

func TestABrokenChoiceIsNotPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	listenAt(t, "live.sock")
	for content, want := range map[string]string{`{"currentContext":"gone"}`: `"gone"`, `{"currentContext":`: "config.json"} {
		writeFile(t, "docker/config.json", content)
		if _, err := Find(variables("DOCKER_CONFIG=docker"), []string{"live.sock"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", content, err)
		}
	}
}

// Root may open any socket, so the error is made here.
func TestAForbiddenSocketHasARemedyOfItsOwn(t *testing.T) {
	for cause, want := range map[error]string{fs.ErrPermission: "join the socket's group", fs.ErrNotExist: "Start it"} {
		if got := problem.From(unreachable("unix://own.sock", cause)); !strings.Contains(got.Remedy, want) || !strings.Contains(got.Cause, "own.sock") {
			t.Errorf("%v gave %+v", cause, got)
		}
	}
}

func TestPodmanMachineIsLookedForOnlyInAPrivateTemporaryFolder(t *testing.T) {
	for mode, want := range map[fs.FileMode]bool{0o700: true, 0o777 | fs.ModeSticky: false} {
		dir := t.TempDir()
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		// macOS ends TMPDIR with a slash.
		sockets := UsualSockets(variables("TMPDIR=" + dir + "/"))
		if got := slices.Contains(sockets, dir+"/podman/podman-machine-default-api.sock"); got != want {
			t.Errorf("with mode %v, the sockets are %q", mode, sockets)
		}
	}
}

func TestAMacIsNotToldToUseSystemd(t *testing.T) {
	for system, want := range map[string]string{"darwin": "podman machine start", "linux": "systemctl"} {
		if got := startAdvice(system); !strings.Contains(got, want) {
			t.Errorf("on %s, got %q", system, got)
		}
	}
}
