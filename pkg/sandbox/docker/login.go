package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/types"
	"github.com/docker/docker/api/types/registry"

	"forge/pkg/text/problem"
)

const (
	dockerHub = "docker.io"
	// dockerHubKey is what Docker stores its own registry's login under.
	dockerHubKey = "https://index.docker.io/v1/"
	// helperTimeout leaves time to unlock a keychain.
	helperTimeout = time.Minute
)

// login is the user's for the registry of one image. It goes to the engine with a pull or a push, and nowhere else.
type login struct {
	host string
	// header is empty if the user has none. file is where it was found.
	header, file string
	// fault says why there may be one that was not found.
	fault error
}

// loginFiles lists where `docker login` and `podman login` write, in the order in which they are tried.
func loginFiles(getenv func(string) string) []string {
	home := filepath.Join("/", getenv("HOME"))
	files := []string{
		getenv("REGISTRY_AUTH_FILE"),
		filepath.Join(cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker")), "config.json"),
		filepath.Join(cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid())), "containers", "auth.json"),
		filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "containers", "auth.json"),
	}
	// A relative path would let the repository in the current folder choose a credential helper.
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) })
}

// findLogin returns the first that the files have for an image.
func findLogin(ctx context.Context, files []string, image reference.Named) login {
	found := login{host: reference.Domain(image)}
	for _, file := range files {
		auth, err := loginIn(ctx, file, image)
		found.fault = cmp.Or(found.fault, err)
		if isEmpty(auth) {
			continue
		}
		found.file = file
		found.header, found.fault = registry.EncodeAuthConfig(registry.AuthConfig{
			Username: auth.Username, Password: auth.Password, IdentityToken: auth.IdentityToken, RegistryToken: auth.RegistryToken,
			ServerAddress: serverAddress(found.host),
		})
		break
	}
	return found
}

func isEmpty(auth types.AuthConfig) bool {
	return cmp.Or(auth.Username, auth.Password, auth.IdentityToken, auth.RegistryToken) == ""
}

func serverAddress(host string) string {
	if host == dockerHub {
		return dockerHubKey
	}
	return host
}

// loginIn keeps the library's errors to itself, because they can quote the file or what a helper printed.
func loginIn(ctx context.Context, file string, image reference.Named) (auth types.AuthConfig, err error) {
	opened, err := os.Open(file) //nolint:gosec // the user's own
	if errors.Is(err, fs.ErrNotExist) {
		return auth, nil
	} else if err != nil {
		return auth, err
	}
	defer func() { _ = opened.Close() }()
	config := configfile.New(file)
	if config.LoadFromReader(opened) != nil {
		return auth, errors.New(file + " is not valid")
	}
	// Podman can keep a login for each namespace, which the library would take for the whole registry's.
	host := reference.Domain(image)
	for name := image.Name(); name != host; name = path.Dir(name) {
		if auth := config.AuthConfigs[name]; !isEmpty(auth) {
			return auth, nil
		}
	}
	for key := range config.AuthConfigs {
		if namespace, isBelow := strings.CutPrefix(key, host+"/"); isBelow && !slices.Contains([]string{"", "v1", "v2"}, strings.Trim(namespace, "/")) {
			delete(config.AuthConfigs, key)
		}
	}
	for _, key := range slices.Compact([]string{serverAddress(host), host}) {
		if auth, err = askStore(ctx, config, key); err != nil || !isEmpty(auth) {
			break
		}
	}
	return auth, err
}

// askStore gives up on a credential helper that waits for a person. The library has no way to end it.
func askStore(ctx context.Context, config *configfile.ConfigFile, key string) (types.AuthConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	answer := make(chan types.AuthConfig, 1)
	go func() {
		defer cancel()
		if auth, err := config.GetAuthConfig(key); err == nil {
			answer <- auth
		}
	}()
	<-ctx.Done()
	select {
	case auth := <-answer:
		return auth, nil
	default:
		return types.AuthConfig{}, fmt.Errorf("docker-credential-%s, which %s names, is missing or has failed",
			cmp.Or(config.CredentialHelpers[key], config.CredentialsStore), config.Filename)
	}
}

// explain adds the next step to a failed pull. Engines and registries have no one way to say that a login was the cause.
func (l login) explain(err error) error {
	if err == nil {
		return nil
	}
	command := "`docker login " + l.host + "`"
	remedy := "If the image is private, log in with " + command + "."
	switch {
	case l.header != "":
		remedy = fmt.Sprintf("If the registry has refused your login in %s, renew it with %s.", l.file, command)
	case l.fault != nil:
		remedy = fmt.Sprintf("No login was sent: %v. If the image is private, mend that, or log in with %s.", l.fault, command)
	}
	return problem.Classed(err, problem.New(err.Error(), remedy))
}
