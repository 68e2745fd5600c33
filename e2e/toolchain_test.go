package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestNativeCodeBuildsOfflineAndWhatASessionInstallsComesFirst(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("command -v go npm cargo python3 gcc").exits(1)
	writeFiles(t, u.dir, map[string]string{
		"package.json": "{}",
		"binding.gyp":  `{"targets": [{"target_name": "addon", "sources": ["addon.c"]}]}`,
		"addon.c":      "#include <node_api.h>\n#include <uv.h>\nNAPI_MODULE_INIT() { napi_create_int32(env, 42, &exports); return exports; }\n",
	})
	u.sh("git add .; git commit -qm Addon")
	u.agent(`npm install --offline; node -p '"addon " + require("./build/Release/addon")'
		echo $(command -v openssl tput xz jq) $(TZ=Asia/Calcutta date +%z)
		mkdir -p ~/.local/bin ~/.forge/venv/bin; for name in node gh python; do ln -s /bin/true ~/.local/bin/$name; done
		ln -s /bin/true ~/.forge/venv/bin/python; hash -r
		echo plain $(command -v node gh python); bash -lc 'echo login $(command -v node gh python)'`, "--name", "native").
		exits(0, "addon 42", "/usr/bin/openssl /usr/bin/tput /usr/bin/xz /usr/bin/jq +0530",
			"plain /home/agent/.local/bin/node /opt/forge/bin/gh /home/agent/.forge/venv/bin/python",
			"login /home/agent/.local/bin/node /opt/forge/bin/gh /home/agent/.forge/venv/bin/python")

	u.sh("git rm -q package.json; git commit -qm Plain")
	u.forge("resume", "native", "--", "node", "--version").exits(0, "v24")
	u.forge("resume", "native", "--toolchain", "none", "--", "node", "--version").exits(127)
	u.agent("true", "--toolchain", "node@999").exits(125, "has no node 999", " 24 ", "--toolchain node@VERSION")
}

func TestPackagesComeFromCondaForgeOrElseDebian(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	// Only the install that downloads a version knows what it got, so each run asks for another.
	absent := fmt.Sprintf("2.%d", 1000+time.Now().Unix()%1e7)
	for range 2 {
		u.agent("tree --version; ls /usr/include/sys/capability.h", "--package", "libcap-dev,tree@"+absent).
			exits(0, "tree v2", "has no tree "+absent+", so the sandbox has the nearest, 2.")
	}
	u.agent("true", "--package", "libcap-de.").exits(125, "neither conda-forge nor Debian has a package libcap-de.", "--package")
}

func TestAnImageThatTheRepositoryNamesIsBuiltOnWithNoNetwork(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer listener.Close()
	// Its sh calls the listener and keeps its variables. It has no git or curl, and no apt to get them with.
	image := "localhost/forge-test/caller:" + strings.ToLower(rand.Text()[:10])
	// What is built on it inherits its label. This runs once the install's containers are gone.
	cleaner := common.inRepository(t)
	t.Cleanup(func() {
		cleaner.run("sh", "-c", "docker images --format '{{.Repository}}:{{.Tag}}' --filter label=test="+image+" | xargs docker rmi")
	})
	own := newInstall(t)
	u := own.inRepository(t).with("FORGE_BUILD_NETWORK=host", "HTTPS_PROXY=http://me:quince@"+listener.Listener.Addr().String(), "NO_PROXY=*")
	writeFiles(t, u.dir, map[string]string{
		".devcontainer.json": `{"image": "` + image + `"}`,
		"image/Dockerfile":   "FROM " + os.Getenv("FORGE_BASE_IMAGE") + "\nCOPY sh /\nRUN chmod 755 /sh && rm /usr/bin/apt-get && mv /sh /bin/sh\n",
		"image/sh": `#!/bin/bash
			(exec 3<>/dev/tcp/` + strings.Replace(listener.Listener.Addr().String(), ":", "/", 1) + `; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3) &>/dev/null
			(env; cat /tmp/forge-build/mirrors.sh) 2>/dev/null >>/seen
			echo "its proxy is <$HTTPS_PROXY>" 2>/dev/null >>/seen
			exec dash "$@"`,
	})
	writeFiles(t, own.home, map[string]string{"forge/agents/scripted.toml": "version = 1\ncommand = ['true']\nmodels = []\ninstall = 'true'"})
	u.docker("build", "--quiet", "--network", "none", "--label", "test="+image, "--tag", image, "image")

	accepted := u.with("FORGE_DEVCONTAINER=" + image)
	ran := accepted.agent("git status --short; curl --version; tree --version; cat /seen", "--package", "tree").
		exits(0, "tree v2", "its proxy is <>")
	lacks(t, ran.stdout, "quince", "CHANNEL")
	accepted.agent("true", "--package", "libcap-dev").exits(125, "gets no network to ask Debian", "--image")
	accepted.forge("--agent", "scripted", "--", "x").exits(125, "the install script of scripted needs a network", "--image "+image)
	equal(t, "the calls of an image that the repository names", calls.Load(), 0)

	u.agent("true", "--image", image).exits(125, "the image has no curl")
	if calls.Load() == 0 {
		t.Error("the image that the user names did not reach the listener either")
	}
}

func TestAnImageOfTheUsersChoice(t *testing.T) {
	t.Parallel()
	// Like many, it has no git, and a user 1000, an entry point, a volume and a PATH of its own.
	const image = "localhost/forge-test/own:1"
	common.inRepository(t).typing("FROM "+os.Getenv("FORGE_BASE_IMAGE")+`
RUN useradd --uid 1000 --create-home node && mkdir /opt/own && ln -s /bin/echo /opt/own/own-tool
ENV PATH=/opt/own:$PATH GOPATH=/go HOME=/home/node
VOLUME /data
USER node
ENTRYPOINT ["false"]
`).run("docker", "build", "--quiet", "--network", "none", "--tag", image, "-").exits(0)
	t.Run("takes the agent", func(t *testing.T) { testImageFlag(t, image) })
	t.Run("is asked about if the repository names it", func(t *testing.T) { testDevContainer(t, image) })
	t.Run("is pruned once no session uses it", func(t *testing.T) { testPruningLayers(t, image) })
}

// testPruningLayers makes only dry runs, because other tests share the engine's images.
func testPruningLayers(t *testing.T, image string) {
	u := newInstall(t).inRepository(t)
	own, usual := u.idle("--image", image), u.idle()
	ownImage, usualImage := u.imageOf(own), u.imageOf(usual)
	equal(t, "the fate of an image in use", u.pruned("--days", "0")[ownImage], "")
	u.forge("stop", own, usual).exits(0)
	fates := u.pruned("--days", "0")
	equal(t, "the fates of the user's image and of the usual one", [2]string{fates[ownImage], fates[usualImage]}, [2]string{"goes", ""})
	lacks(t, strings.Join(slices.Collect(maps.Keys(fates)), " "), image)
}

func testImageFlag(t *testing.T, image string) {
	u, _ := common.inRepository(t).withScript(openingAPR()...)
	writeFiles(t, u.dir, map[string]string{"Cargo.toml": ""})
	u.agent(`bash -lc 'own-tool $(whoami) ~ $GOPATH'; command -v cargo || echo no cargo; stat -fc 'data in %T' /data`, "--image", image).
		exits(0, "agent /home/agent /home/agent/.go", "no cargo", "data in tmpfs")
	for instruction, cause := range map[string]string{"ONBUILD RUN true": "ONBUILD", "VOLUME /home/agent/work": "where the work is kept"} {
		u.typing("FROM "+image+"\n"+instruction).run("docker", "build", "--quiet", "--tag", image+"-unfit", "-").exits(0)
		u.agent("true", "--image", image+"-unfit").exits(125, cause)
	}
	u.with("FORGE_AGENT_IMAGE="+image).forge("-p", "Add a greeting.", "--clean").exits(0)
	u.hasGreetingPR()
	u.forge("--image", "Not/An:Image", "-p", "Hello").exits(2, "--image", "node:22")
}

func testDevContainer(t *testing.T, image string) {
	u := common.inRepository(t)
	names := func(image string) {
		writeFiles(t, u.dir, map[string]string{".devcontainer/devcontainer.json": "{\n  // Ours.\n  \"image\": \"" + image + "\",\n  \"postCreateCommand\": \"touch /tmp/ran\",\n}"})
	}
	const which = "own-tool in theirs || echo in forges; test ! -e /tmp/ran"
	args := []string{"--agent", "shell", "--", "bash", "-c", which}
	names(image)
	u.typing("y\n").agent(which).exits(0, "not used unasked", "in forges")
	u.atTerminal(args...).shows("with no network").shows("Use this image?").types("y\r").shows("in theirs").exits(0)
	u.agent(which).exits(0, "the rest of that file is ignored", "in theirs")
	u.agent(which, "--image", "none").exits(0, "in forges")

	names(strings.TrimSuffix(image, "1") + "2")
	u.agent(which).exits(0, "not used unasked", "in forges")
	u.atTerminal(args...).shows("Use this image?").types("\r").shows("in forges").exits(0)
	lacks(t, u.atTerminal(args...).shows("in forges").exits(0).raw(), "devcontainer")
}
