package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"forge/e2e/internal/ports"
)

const (
	registryPassword = "quince-and-medlar"
	registryUsers    = "tester:$2a$04$ia4hKiUJYLDXQqAfZkutIOdmoCjiR3HVDMKd3MpNiL7/Ko63Bn3I2\n"
)

// serveRegistry starts a registry on loopback that takes only that password, and returns its address.
func serveRegistry(t *testing.T) string {
	t.Helper()
	state, err := rigState()
	must(t, err)
	port, err := ports.Free()
	must(t, err)
	dir, host := t.TempDir(), fmt.Sprintf("127.0.0.1:%d", port)
	writeFiles(t, dir, map[string]string{
		"users": registryUsers,
		"config.yml": "version: 0.1\nstorage: {filesystem: {rootdirectory: blobs}}\nhttp: {addr: '" + host + "'}\n" +
			"auth: {htpasswd: {realm: test, path: users}}\n",
	})
	cmd := exec.Command("sh", "-c", `"$0" serve config.yml & cat; kill $!`, filepath.Join(state, "registry/usr/bin/docker-registry"))
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	runServer(t, "the registry", cmd, func() bool {
		conn, err := net.Dial("tcp", host)
		return err == nil && conn.Close() == nil
	})
	return host
}

func logInToRegistry(u *user, host string) {
	u.Helper()
	u.typing(registryPassword).run("docker", "login", "--username", "tester", "--password-stdin", host).exits(0)
}

// encodedLogin is the form in which Docker stores and sends one.
func encodedLogin(password string) string {
	return base64.StdEncoding.EncodeToString([]byte("tester:" + password))
}

// holdsNoRegistryLogin searches forge's state and logs.
func holdsNoRegistryLogin(u *user) {
	u.Helper()
	state := filepath.Join(u.install.home, "forge")
	u.run("grep", "-r", "-D", "skip", "-l", "-e", registryPassword, "-e", encodedLogin(registryPassword), state).exits(1)
}

func TestSetUpBaseImageFromARegistry(t *testing.T) {
	t.Parallel()
	host, install := serveRegistry(t), newInstall(t)
	base := host + "/team/base:1"
	u := install.inRepository(t).with("XDG_RUNTIME_DIR="+install.home, "FORGE_BASE_IMAGE="+base)
	logInToRegistry(u, host)
	u.docker("tag", os.Getenv("FORGE_BASE_IMAGE"), base)
	t.Cleanup(func() { u.run("docker", "rmi", base) })
	u.docker("push", base)
	u.docker("rmi", base)

	u.docker("logout", host)
	u.agent("true").exits(125, "cannot pull "+base, "FORGE_BASE_IMAGE", "log in with `docker login "+host+"`")
	logInToRegistry(u, host)
	u.agent("echo the-agent-ran").exits(0, "pulling "+base, "the-agent-ran")
	holdsNoRegistryLogin(u)
}

func TestSetUpPrivateRegistry(t *testing.T) {
	t.Parallel()
	host, logins := serveRegistry(t), t.TempDir()
	install := newInstall(t)
	u := install.inRepository(t).with("DOCKER_CONFIG="+logins, "XDG_RUNTIME_DIR="+logins)
	image := host + "/team/private:1"
	// forge refuses an image with ONBUILD as soon as it has it, so nothing more is built.
	const pulled = "has ONBUILD instructions"
	u.typing("FROM scratch\nCOPY Dockerfile /\nONBUILD RUN true\n").run("sh", "-c",
		`mkdir ../image && cd ../image && cat > Dockerfile && docker build --quiet --tag "$0" .`, image).exits(0)
	logInToRegistry(u, host)
	u.docker("push", image)
	pulls := func() {
		t.Helper()
		u.docker("rmi", image)
		u.agent("true", "--image", image).exits(125, pulled)
	}
	pulls()

	encoded := encodedLogin(registryPassword)
	loginFor := func(host, auth string) string { return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, auth) }
	writeFiles(t, logins, map[string]string{"config.json": "{}", "containers/auth.json": loginFor(host+"/team", encoded)})
	pulls()

	u.docker("rmi", image)
	writeFiles(t, logins, map[string]string{"containers/auth.json": loginFor("other.invalid", encoded)})
	u.agent("true", "--image", image).exits(125, "cannot pull", "log in with `docker login "+host+"`")
	writeFiles(t, logins, map[string]string{"config.json": loginFor(host, encodedLogin("wrong"))})
	u.agent("true", "--image", image).exits(125, "cannot pull", "renew it with `docker login "+host+"`")

	holdsNoRegistryLogin(u)
}
