package image

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"forge/pkg/model"
)

const (
	installerName = "installer"
	// basics are the programs that every sandbox has, each with Debian's package.
	basics = "bash:bash bzip2:bzip2 curl:curl file:file git:git jq:jq less:less nano:nano patch:patch ps:procps " +
		"rg:ripgrep unzip:unzip xz:xz-utils zip:zip"
)

// layers lays out a sandbox. Each tool is downloaded once, on forge's own base, and copied from there onto any image.
type layers struct {
	choice model.Toolchain
	// base is forge's own, and root is what the sandbox is built on.
	base, root *recipe
	installer  *recipe
}

func newLayers(base, root *recipe, choice model.Toolchain) layers {
	installer := recipe{name: installerName, title: "the installer", dockerfile: installerName}.on(toolsRecipe(online).on(base))
	return layers{choice: choice, base: base, root: root, installer: installer}
}

func forgeRecipe(gitea *recipe) *recipe {
	files := append(embeddedUnder("page"), "app.ini", "receive-hook.sh", "compact.sh")
	return recipe{name: "gitea", title: "the forge", dockerfile: "forge", files: files, guest: true}.on(gitea)
}

func toolsRecipe(access access) recipe {
	return recipe{
		name: "tools", title: "the sandbox's tools", dockerfile: "tools",
		script: step("tools"), vars: map[string]string{"BASICS": basics}, access: access,
	}
}

// access is that of a build in which the root's code runs.
func (l layers) access() access {
	if l.choice.FromRepository {
		return sealed
	}
	return online
}

// project returns the image with all that the project asks for, from what changes least to what changes most.
func (l layers) project() *recipe {
	names := model.InLayerOrder(l.choice.Names)
	top := l.basics()
	if slices.ContainsFunc(names, func(name string) bool { return name != model.Browser }) {
		top = l.compilers(top)
	}
	for _, name := range names {
		top = l.tool(top, name, true)
	}
	if slices.Contains(names, model.Node) && !slices.Contains(names, model.Python) {
		top = l.tool(top, model.Python, false) // node-gyp runs on it.
	}
	for _, entry := range l.choice.Packages {
		top = l.addPackage(top, entry)
	}
	return top
}

// sandbox returns the image that the agent runs in.
func (l layers) sandbox(install model.AgentInstall) *recipe {
	top := l.project()
	for _, name := range model.InLayerOrder(install.Needs) {
		if !top.has("compilers") {
			top = l.compilers(top)
		}
		if !top.has(name) {
			top = l.tool(top, name, false)
		}
	}
	if install.Script != "" || install.Package != "" {
		top = l.agent(install).on(top)
	}
	return recipe{name: "sandbox-" + install.Name, title: "the sandbox", dockerfile: "sandbox", guest: true}.on(top)
}

// has reports whether r is, or is built on, a layer of that name.
func (r *recipe) has(name string) bool { return r != nil && (r.name == name || r.parent.has(name)) }

func (l layers) basics() *recipe {
	tools := toolsRecipe(l.access())
	if l.choice.FromRepository {
		l.fromConda(&tools, "basics", "bash bzip2 curl git jq less nano patch ps rg unzip xz zip",
			"bash bzip2 curl git jq less nano patch procps-ng ripgrep unzip xz-tools zip")
	}
	return tools.on(l.root)
}

func (l layers) compilers(top *recipe) *recipe {
	compilers := recipe{name: "compilers", title: "the C compilers", dockerfile: "layer"}
	if l.choice.FromRepository {
		l.fromConda(&compilers, "compilers", "g++ make", "gcc gxx binutils make pkg-config")
	} else {
		compilers.script, compilers.access = step("compilers"), online
	}
	return compilers.on(top)
}

// fromConda gives r conda-forge's packages where apt would need a network. They follow the image's own programs on the PATH,
// and are left out if the image has all of programs, or lacks the glibc that they need.
func (l layers) fromConda(r *recipe, name, programs, packages string) {
	r.prefix = "/opt/forge/tools/" + name
	r.env = "PATH=${PATH}:" + r.prefix + "/path"
	r.unless = "! getconf GNU_LIBC_VERSION || command -v " + strings.ReplaceAll(programs, " ", " && command -v ")
	script := fmt.Sprintf("create %s\nexpose %[1]s\n", packages)
	r.source = download(recipe{name: name, title: r.title, prefix: r.prefix, script: script}, l.installer)
}

// download completes a recipe whose script fills its prefix.
func download(r recipe, parent *recipe) *recipe {
	r.name, r.dockerfile, r.script, r.access = "download-"+r.name, "download", step("conda")+r.script, mirrored
	return r.on(parent)
}

func (l layers) downloadTool(name, version string) *recipe {
	parent, script := l.installer, embedded("tools/"+name+".sh")
	if model.ToolNamed(name).Language == model.Node {
		parent, script = l.withNPM(script)
	}
	remedy := fmt.Sprintf("Correct the version in the repository, name another with --toolchain %s@VERSION and your other languages, "+
		"or start with --toolchain none.", name)
	return download(recipe{
		name: name, title: name + " " + version, prefix: "/opt/forge/tools/" + name, script: script,
		vars: map[string]string{"NAME": name, "VERSION": version, "REMEDY": remedy},
	}, parent)
}

// withNPM returns the image for a download that needs npm, and its script.
func (l layers) withNPM(script string) (*recipe, string) {
	node := l.downloadTool(model.Node, model.ToolNamed(model.Node).Default)
	return node, "PATH=" + node.prefix + "/path:$PATH\n" + script
}

// tool adds a language or a tool. One that the project has not asked for hides nothing that the image has.
func (l layers) tool(top *recipe, name string, isProjects bool) *recipe {
	if name == model.Browser {
		return l.browser(top, isProjects)
	}
	version := model.Toolchain{}.Version(name)
	if isProjects {
		version = l.choice.Version(name)
	}
	if version == "" {
		return top
	}
	source := l.downloadTool(name, version)
	layer := recipe{name: name, title: source.title, dockerfile: "layer", source: source, prefix: source.prefix}
	layer.env = "PATH=${PATH}:" + layer.prefix + "/path"
	if isProjects {
		layer.env = "PATH=" + layer.prefix + "/path:${PATH} " + toolEnv(name, version, layer.prefix)
	}
	if isProjects && l.root != l.base && model.ToolNamed(name).Language == "" {
		layer.script = fmt.Sprintf(`getconf GNU_LIBC_VERSION || refuse "forge's %s needs glibc, which the image lacks" `+
			`"Use an image that has it, or start with --toolchain none."`, name)
	}
	return layer.on(top)
}

// browser comes from Debian, so it has no download of its own to copy.
func (l layers) browser(top *recipe, isProjects bool) *recipe {
	const programs = "/opt/forge/tools/browser/path"
	env := []string{
		"PATH=" + programs + ":${PATH}",
		"PLAYWRIGHT_BROWSERS_PATH=/home/agent/.cache/ms-playwright",
		// Playwright would delete the links for its other releases.
		"PLAYWRIGHT_SKIP_BROWSER_GC=1",
		"PUPPETEER_EXECUTABLE_PATH=" + programs + "/chromium", "PUPPETEER_SKIP_DOWNLOAD=true",
		// Karma and Lighthouse read these.
		"CHROME_BIN=" + programs + "/chromium", "CHROME_PATH=" + programs + "/chromium",
	}
	if !isProjects {
		env = []string{"PATH=${PATH}:" + programs}
	}
	return recipe{
		name: model.Browser, title: "the browser", dockerfile: "layer", files: []string{"chromium.sh"},
		script: embedded("tools/browser.sh"), access: l.access(), env: strings.Join(env, " "),
	}.on(top)
}

func toolEnv(name, version, prefix string) string {
	switch name {
	case model.Python:
		// uv would insist on the very release that .python-version names.
		numbers := strings.Split(version, ".")
		return "UV_PYTHON_DOWNLOADS=never UV_PYTHON=" + strings.Join(numbers[:min(2, len(numbers))], ".")
	case model.Poetry:
		// Poetry 1 would give the project the Python that Poetry itself runs on.
		return "POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON=true"
	case model.Bun:
		return "BUN_INSTALL_BIN=/home/agent/.local/bin"
	case model.Go:
		return "GOROOT="
	case model.Java:
		return "JAVA_HOME=" + prefix + "/lib/jvm"
	case model.Ruby:
		return "GEM_HOME=/home/agent/.gem"
	}
	return ""
}

func (l layers) addPackage(top *recipe, entry string) *recipe {
	name, version, _ := strings.Cut(entry, "@")
	remedy := fmt.Sprintf("Name another with --package %s@VERSION, or give no version.", name)
	layer := recipe{
		name: "package", title: entry, prefix: "/opt/forge/packages/" + name, script: step("package-download"),
		vars: map[string]string{"NAME": name, "VERSION": version, "REMEDY": remedy},
	}
	layer.source = download(layer, l.installer)
	layer.dockerfile, layer.script, layer.access = "layer", step("package"), l.access()
	layer.env = "PATH=" + layer.prefix + "/path:${PATH}"
	return layer.on(top)
}

func (l layers) agent(install model.AgentInstall) recipe {
	layer := recipe{name: "agent-" + install.Name, title: install.Name, dockerfile: "layer"}
	if install.Package == "" {
		layer.script, layer.install, layer.access = step("agent"), install.Script, l.access()
		return layer
	}
	layer.prefix = "/opt/forge/agent"
	program := path.Base(install.Program)
	source := recipe{
		name: install.Name, title: install.Package, prefix: layer.prefix,
		vars: map[string]string{"PACKAGE": install.Package, "PATTERN": install.Program, "PROGRAM": program, "VERSION": install.Python},
	}
	parent := l.installer
	if source.script = step("agent-pip"); install.Python == "" {
		parent, source.script = l.withNPM(step("agent-npm"))
	}
	layer.source = download(source, parent)
	layer.script, layer.vars = step("agent-link"), map[string]string{"PROGRAM": program}
	return layer
}
