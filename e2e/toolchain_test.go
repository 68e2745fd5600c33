package e2e

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestARepositoryGetsItsToolchains(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("command -v go npm cargo python3 gcc").exits(1)
	writeFiles(t, u.dir, map[string]string{
		"go.mod":  "module example.com/m\n\ngo 1.26\n",
		"main.go": "package main\n\n// int answer() { return 42; }\nimport \"C\"\n\nfunc main() { println(\"cgo\", C.answer()) }\n",
	})
	u.agent("bash -lc 'go install . && m'; go env GOPROXY; command -v npm || echo no npm", "--name", "golang").exits(0, "cgo 42", ",direct", "no npm")

	u.sh("rm go.mod main.go")
	u.forge("resume", "golang", "--", "go", "version").exits(0, "go1.26")
	u.forge("resume", "golang", "--toolchain", "none", "--", "go", "version").exits(127)

	writeFiles(t, u.dir, map[string]string{"web/package.json": `{"scripts": {"test": "node -p 6*7"}}`, "pyproject.toml": ""})
	u.agent("npm --prefix web test; npm prefix --global; python -m venv ~/venv; ~/venv/bin/pip --version").exits(0, "42", "/home/agent/.local", "pip 2")
	u.forge("doctor").exits(0, "node, python")

	writeFiles(t, u.dir, map[string]string{"go.mod": "go 1.999.0\n"})
	u.sh("rm -r web pyproject.toml")
	u.agent("true").exits(125, "cannot download Go 1.999.0", "--toolchain none")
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
	// Installs do not share a build that is under way, so the common one makes the image first.
	common.inRepository(t).agent("true", "--toolchain", "go").exits(0)
	u := newInstall(t).inRepository(t)
	own, usual := u.idle("--image", image), u.idle("--toolchain", "go")
	ownImage, usualImage := u.imageOf(own), u.imageOf(usual)
	equal(t, "the fate of an image in use", u.pruned("--days", "0")[ownImage], "")
	u.forge("stop", own, usual).exits(0)
	fates := u.pruned("--days", "0")
	equal(t, "the fates of the user's image and of a toolchain's", [2]string{fates[ownImage], fates[usualImage]}, [2]string{"goes", ""})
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
	u.atTerminal(args...).shows("with a network").shows("Use this image?").types("y\r").shows("in theirs").exits(0)
	u.agent(which).exits(0, "the rest of that file is ignored", "in theirs")
	u.agent(which, "--image", "none").exits(0, "in forges")

	names(strings.TrimSuffix(image, "1") + "2")
	u.agent(which).exits(0, "not used unasked", "in forges")
	u.atTerminal(args...).shows("Use this image?").types("\r").shows("in forges").exits(0)
	lacks(t, u.atTerminal(args...).shows("in forges").exits(0).raw(), "devcontainer")
}
