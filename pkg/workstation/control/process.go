package control

import (
	"errors"
	"os"
	"slices"
	"strings"

	"forge/pkg/config"
)

const maxLog = 4 << 20

// supervisorEnv is what finds the install and compiles the guest. The supervisor handles hostile traffic
// for hours, so the keys and tokens of the shell that started it stay out of its memory.
func supervisorEnv(paths config.Paths) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !slices.Contains([]string{
			"HOME", "PATH", "TMPDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME",
			"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR",
			"GOROOT", "GOPATH", "GOENV", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOTOOLCHAIN",
			"GORACE",
			// These say where registry logins are, and where their helpers find a keyring. None holds a login itself.
			"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "PASSWORD_STORE_DIR",
			"AWS_PROFILE", "CLOUDSDK_CONFIG",
		}, name)
	})
	env = append(env, "SSH_AUTH_SOCK="+sshAgentLink(paths))
	if os.Getenv("FORGE_HOME") != "" {
		env = append(env, "FORGE_HOME="+paths.State)
	}
	return env
}

// sshAgentLink is where the supervisor's ssh finds the user's key agent, whose socket changes with each login.
func sshAgentLink(paths config.Paths) string {
	return strings.TrimSuffix(paths.Socket(), ".sock") + ".ssh"
}

// linkSSHAgent points sshAgentLink at this shell's agent. Should that fail, ssh says that it has no key.
func linkSSHAgent(paths config.Paths) {
	agent, link := os.Getenv("SSH_AUTH_SOCK"), sshAgentLink(paths)
	if current, _ := os.Readlink(link); agent != "" && agent != current && paths.Create() == nil {
		_ = os.Remove(link)
		_ = os.Symlink(agent, link)
	}
}

// openLog returns the log, with the offset at which the new supervisor will write.
func openLog(path string) (*os.File, int64, error) {
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > maxLog && os.Rename(path, path+".old") == nil {
		size = 0
	}
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600) //nolint:gosec // forge's own log
	return log, size, err
}

func readFailure(path string, offset int64) error {
	written, err := os.ReadFile(path) //nolint:gosec // forge's own log
	if err != nil {
		return err
	}
	return errors.New(strings.TrimPrefix(strings.TrimSpace(string(written[min(offset, int64(len(written))):])), "forge: "))
}
