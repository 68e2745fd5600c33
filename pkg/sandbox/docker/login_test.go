package docker

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/registry"

	"forge/e2e/testenv"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// auths has a login under each key, whose password is that key.
func auths(keys ...string) string {
	var entries []string
	for _, key := range keys {
		entries = append(entries, fmt.Sprintf(`%q: {"auth": %q}`, key, base64.StdEncoding.EncodeToString([]byte("me:"+key))))
	}
	return `"auths": {` + strings.Join(entries, ", ") + "}"
}

func TestOnlyTheLoginOfTheImagesRegistryIsFound(t *testing.T) {
	home := t.TempDir()
	testenv.WriteTree(t, home, map[string]string{
		".docker/config.json": "{" + auths("https://index.docker.io/v1/", "https://a.test", "a.test:5000") +
			`, "credHelpers": {"helped.test": "good", "failed.test": "bad", "missing.test": "missing"}}`,
		"containers/auth.json":   "{" + auths("a.test", "b.test", "b.test/team", "c.test/team") + "}",
		"docker-credential-good": "#!/bin/sh\nread -r host; echo '{\"Username\": \"me\", \"Secret\": \"helper of '$host'\"}'",
		"docker-credential-bad":  "#!/bin/sh\necho hunter2; exit 1",
	})
	for _, helper := range []string{"good", "bad"} {
		if err := os.Chmod(filepath.Join(home, "docker-credential-"+helper), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", home)
	t.Setenv("DOCKER_AUTH_CONFIG", "")
	files := loginFiles(variables("HOME="+home, "XDG_RUNTIME_DIR="+home))
	for name, want := range map[string]struct{ password, remedy string }{
		"postgres:17":         {"https://index.docker.io/v1/", "renew it with `docker login docker.io`"},
		"a.test/x":            {"https://a.test", "config.json"},
		"a.test:5000/x":       {"a.test:5000", "`docker login a.test:5000`"},
		"b.test/team/x/y":     {"b.test/team", "auth.json"},
		"b.test/teamster/x":   {"b.test", "auth.json"},
		"helped.test/x":       {"helper of helped.test", "config.json"},
		"c.test/other/x":      {"", "log in with `docker login c.test`"},
		"a.test.other.test/x": {"", "log in with"},
		"other.test/a.test/x": {"", "log in with"},
		"failed.test/x":       {"", "docker-credential-bad"},
		"missing.test/x":      {"", "docker-credential-missing"},
	} {
		image, err := reference.ParseNormalizedNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		found := findLogin(t.Context(), files, image)
		sent, err := registry.DecodeAuthConfig(found.header)
		if err != nil || sent.Password != want.password {
			t.Errorf("%s gets the login %q, want %q (%v)", name, sent.Password, want.password, err)
		}
		remedy := problem.From(found.explain(errors.New("denied"))).Remedy
		if !strings.Contains(remedy, want.remedy) || strings.Contains(remedy, "hunter2") {
			t.Errorf("the remedy for %s is %q, want %q", name, remedy, want.remedy)
		}
	}
}

func TestNoLoginIsReadFromTheCurrentFolder(t *testing.T) {
	got := loginFiles(variables("REGISTRY_AUTH_FILE=/a.json", "DOCKER_CONFIG=.docker", "XDG_RUNTIME_DIR=run"))
	if want := []string{"/a.json", "/.config/containers/auth.json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// logIn gives the test logins for these registries, and none of the tester's.
func logIn(t *testing.T, hosts ...string) {
	home := t.TempDir()
	testenv.WriteTree(t, home, map[string]string{"config.json": "{" + auths(hosts...) + "}"})
	for _, name := range []string{"DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	t.Setenv("DOCKER_AUTH_CONFIG", "")
}

func TestALoginIsSentOnlyForAnImageThatNeedsIt(t *testing.T) {
	logIn(t, "good.test", "stale.test")
	var sent []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != "create" {
			_, _ = io.WriteString(w, `{"OSType": "linux"}`)
			return
		}
		auth, _ := registry.DecodeAuthConfig(r.Header.Get(registry.AuthHeader))
		sent = append(sent, auth.Password)
		if auth.Password == "stale.test" || auth.Password == "" && path.Base(r.FormValue("fromImage")) == "private" {
			_, _ = io.WriteString(w, `{"errorDetail": {"message": "denied"}, "error": "denied"}`)
		}
	}))
	defer server.Close()
	engine, err := Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"stale.test/public": `[""] true`, "good.test/private": `["" "good.test"] true`,
		"stale.test/private": `["" "stale.test"] false`, "other.test/private": `[""] false`,
	} {
		sent = nil
		err := engine.Pull(t.Context(), name, func(string) {})
		if got := fmt.Sprintf("%q %t", sent, err == nil); got != want {
			t.Errorf("for %s, the logins sent and the success are %s, want %s: %v", name, got, want, err)
		}
	}
}
