// Package docker is forge's only contact with the container engine, which is Docker or Podman.
package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Find locates the engine as the Docker CLI does, and failing that at the first of sockets that answers.
// An engine that the user chose is never passed over for another.
func Find(getenv func(string) string, sockets []string) (model.Endpoint, error) {
	// With no HOME, a relative path would let the repository in the current folder choose the engine.
	dockerDir := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join("/", getenv("HOME"), ".docker"))
	if host := getenv("DOCKER_HOST"); host != "" {
		endpoint := model.Endpoint{Host: host}
		if getenv("DOCKER_TLS_VERIFY") != "" {
			endpoint.CertDir = cmp.Or(getenv("DOCKER_CERT_PATH"), dockerDir)
		}
		return endpoint, nil
	}
	var cliConfig struct{ CurrentContext string }
	if err := readJSON(filepath.Join(dockerDir, "config.json"), &cliConfig); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return model.Endpoint{}, problem.Wrap(err, "cannot read Docker's config.json", "Mend it, or set DOCKER_HOST.")
	}
	if name := cmp.Or(getenv("DOCKER_CONTEXT"), cliConfig.CurrentContext, "default"); name != "default" {
		return contextEndpoint(dockerDir, name)
	}
	return firstAnswering(sockets)
}

// UsualSockets lists where Docker, Desktop, Colima, OrbStack, Rancher Desktop and Podman listen.
func UsualSockets(getenv func(string) string) []string {
	home := getenv("HOME")
	runDir := cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	return []string{
		"/var/run/docker.sock",
		home + "/.docker/run/docker.sock",
		home + "/.docker/desktop/docker.sock",
		home + "/.colima/default/docker.sock",
		home + "/.config/colima/default/docker.sock",
		home + "/.orbstack/run/docker.sock",
		home + "/.rd/docker.sock",
		runDir + "/docker.sock",
		runDir + "/podman/podman.sock",
		home + "/.local/share/containers/podman/machine/podman.sock",
		// Podman machine makes the link above only with podman-mac-helper. /tmp is left out, as anyone could listen there.
		filepath.Join(cmp.Or(privateTemp(getenv("TMPDIR")), runDir), "podman/podman-machine-default-api.sock"),
		"/run/podman/podman.sock",
	}
}

// privateTemp returns dir if only its owner can write to it, as is so on macOS.
func privateTemp(dir string) string {
	if info, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) || info.Mode().Perm()&0o022 != 0 {
		return ""
	}
	return dir
}

func contextEndpoint(dockerDir, name string) (model.Endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dockerDir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return model.Endpoint{}, problem.Wrap(err, fmt.Sprintf("cannot read the Docker context %q", name), "Choose one with `docker context use`, or set DOCKER_HOST.")
	}
	endpoint := model.Endpoint{Host: meta.Endpoints.Docker.Host}
	certDir := filepath.Join(dockerDir, "contexts", "tls", id, "docker")
	if _, err := os.Stat(certDir); err == nil {
		endpoint.CertDir = certDir
	}
	return endpoint, nil
}

func firstAnswering(sockets []string) (model.Endpoint, error) {
	var denied error
	for _, socket := range sockets {
		err := probe(socket)
		if err == nil {
			return model.Endpoint{Host: "unix://" + socket}, nil
		}
		if denied == nil && errors.Is(err, fs.ErrPermission) {
			denied = unreachable("unix://"+socket, err)
		}
	}
	return model.Endpoint{}, cmp.Or(denied, problem.New("no container engine is running",
		startAdvice(runtime.GOOS)))
}

func startAdvice(system string) string {
	if system == "darwin" {
		return "Start Docker or Podman (`open -a Docker`, `colima start` or `podman machine start`), or set DOCKER_HOST."
	}
	return "Start Docker or Podman (`systemctl --user enable --now podman.socket`), or set DOCKER_HOST."
}

func probe(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

func unreachable(host string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return problem.New("no permission to use the engine's socket "+strings.TrimPrefix(host, "unix://"),
			"Use a rootless engine, or join the socket's group (`sudo usermod -aG docker $USER`) and log in again.")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return problem.New("the engine at "+host+" did not answer in time", "Try again, or restart it if it hangs.")
	}
	return problem.Wrap(err, "no container engine answers at "+host, "Start it, or choose another with DOCKER_HOST or `docker context use`.")
}

func readJSON[T any](path string, into *T) error {
	content, err := os.ReadFile(path) //nolint:gosec // a file of the user's own Docker settings
	if err != nil || len(content) == 0 {
		return err
	}
	return json.Unmarshal(content, into)
}
