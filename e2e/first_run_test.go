package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"forge/e2e/internal/scripted"
)

// unseenImage returns an image like from, on which no engine has built anything. It goes, with what is built on it, when the test
// ends. An install that uses it must be made afterwards, so that its containers have gone by then.
func unseenImage(t testing.TB, from, repository string) string {
	u, image := common.inFolder(t, "images"), repository+":"+strings.ToLower(rand.Text()[:10])
	u.typing("FROM "+from).run("docker", "build", "--quiet", "--network", "none", "--label", "test="+image, "--tag", image, "-").exits(0)
	t.Cleanup(func() {
		u.run("sh", "-c", "docker images --format '{{.Repository}}:{{.Tag}}' --filter label=test="+image+" | xargs docker rmi")
	})
	return image
}

func TestAnInterruptedBuildStopsAndTheNextRunGoesOn(t *testing.T) {
	t.Parallel()
	// The agent's install script calls this. Its first call is held, and its second fails.
	var calls, lookups atomic.Int64
	held, dropped := make(chan bool), make(chan bool)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/install" {
			lookups.Add(1)
			http.NotFound(w, r)
			return
		}
		switch calls.Add(1) {
		case 1:
			close(held)
			<-r.Context().Done()
			close(dropped)
		case 2:
			http.Error(w, "", http.StatusTeapot)
		}
	}))
	t.Cleanup(listener.Close)
	t.Cleanup(listener.CloseClientConnections)
	// An image that has every tool already builds quickly. By its name, the listener is its registry.
	usual := common.inRepository(t)
	session := usual.idle()
	image := unseenImage(t, usual.imageOf(session), listener.Listener.Addr().String()+"/first")
	usual.forge("stop", session).exits(0)
	own := newInstall(t)
	u := own.inRepository(t).with("FORGE_BUILD_NETWORK=host", "HTTPS_PROXY=http://me:quince@"+listener.Listener.Addr().String())
	writeFiles(t, own.home, map[string]string{"forge/agents/slow.toml": fmt.Sprintf(
		"version = 1\ncommand = ['true']\nmodels = []\ninstall = 'echo about to call; curl -fsS %s/install'", listener.URL)})
	args := []string{"--agent", "slow", "--image", image, "--", "x"}
	// The label is inherited, so this lists all that is built on the image, with a name or without.
	built := func() []string {
		return strings.Fields(u.docker("images", "--format", "{{.Repository}}:{{.Tag}}", "--filter", "label=test="+image))
	}

	s := u.atTerminal(args...).shows("building the image for the sandbox's tools").shows("so far: building the image for slow: about to call")
	<-held
	s.types("\x03").exits(130)
	<-dropped
	eventually(t, "only the image and its finished step remain", func() bool {
		return len(built()) == 2 && u.docker("ps", "--all", "--quiet", "--filter", "label=test="+image) == ""
	})

	u.forge(args...).exits(125, "cannot build the image for slow", "about to call", "418")
	ran := u.forge(args...).exits(0, "step 1 of 2 took", "step 2 of 2 took")
	lacks(t, ran.stderr, "the sandbox's tools", "\x1b")
	equal(t, "the number of images", len(built()), 4)
	for _, name := range built() {
		lacks(t, u.docker("history", "--no-trunc", name)+u.docker("image", "inspect", name), "quince")
	}
	equal(t, "the requests to the image's registry", lookups.Load(), 0)
}

func TestTheUsersOwnBuildStaysCachedBeneathForges(t *testing.T) {
	t.Parallel()
	usual := common.inRepository(t)
	session := usual.idle()
	base := unseenImage(t, usual.imageOf(session), "localhost/forge-test/cached")
	usual.forge("stop", session).exits(0)
	u, image := newInstall(t).inRepository(t), base+"-own"
	writeFiles(t, u.dir, map[string]string{"Dockerfile": "FROM " + base + "\nRUN date +%s%N > /tmp/built"})
	// build returns the layers, which differ each time that the step runs. The rig has no buildx, so it asks for BuildKit itself.
	build := func() string {
		u.sh(`tar -c Dockerfile | curl -fsS --unix-socket "${DOCKER_HOST#unix://}" -H 'Content-Type: application/x-tar' --data-binary @- \
			'http://engine/build?version=2&networkmode=none&t=` + image + `'`)
		return u.docker("image", "inspect", "--format", "{{.RootFS.Layers}}", image)
	}
	// On a shared engine, this step would keep every other test's cache too.
	defer u.docker("builder", "prune", "--all", "--force")
	first := build()
	u.agent("true", "--image", image).exits(0)
	u.forge("down", "--purge", "--yes").exits(0, "your own builds would lose their cache")
	equal(t, "the layers of the same build", build(), first)
}

var finishedStep = regexp.MustCompile(`step \d+ of \d+ took (\S+): (.*)`)

// BenchmarkFirstRun prints each step of a first run. The three images that forge pulls are there, and Go's build cache is warm.
func BenchmarkFirstRun(b *testing.B) {
	table := &figures{b: b}
	defer table.print()
	for _, args := range [][]string{{"--agent", "shell", "--", "true"}, {"--agent", "claude", "-p", "Hello"}} {
		base := unseenImage(b, os.Getenv("FORGE_BASE_IMAGE"), "localhost/forge-test/base")
		gitea := unseenImage(b, os.Getenv("FORGE_FORGEJO_IMAGE"), "localhost/forge-test/gitea")
		u, _ := newInstall(b).inRepository(b).with("FORGE_BASE_IMAGE="+base, "FORGE_FORGEJO_IMAGE="+gitea).withScript(scripted.Step{Text: "Hi"})
		began := time.Now()
		ran := u.forge(args...).exits(0)
		table.add("the first run of "+args[1]+", to its exit", time.Since(began).Round(time.Second).String(), "", true)
		for _, step := range finishedStep.FindAllStringSubmatch(ran.stderr, -1) {
			table.add("  "+step[2], step[1], "", true)
		}
	}
}
