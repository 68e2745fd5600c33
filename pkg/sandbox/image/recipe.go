package image

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"forge"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// recipe is one Dockerfile of docker/, with what it is given.
type recipe struct {
	name, title string
	dockerfile  string
	files       []string
	args        map[string]string
	// step names a script of docker/steps, and script is any other. Only a build that has one gets a network.
	step, script string
	// guest puts the guest in the build's context, and goRelease that Go.
	guest     bool
	goRelease string
	// source is the image, given as AGENT, that this one copies from.
	source *recipe
}

func (r recipe) downloads() bool { return r.step != "" || r.script != "" }

// embedded returns a file that is compiled into forge. Only a mistake in forge's own source can make that fail.
func embedded(path string) []byte {
	content, err := fs.ReadFile(forge.Files(), path)
	if err != nil {
		panic(err)
	}
	return content
}

func (r recipe) sources() map[string][]byte {
	sources := map[string][]byte{"Dockerfile": embedded("docker/" + r.dockerfile + ".Dockerfile")}
	for _, name := range r.files {
		sources[name] = embedded("docker/" + name)
	}
	if r.downloads() {
		sources["online.sh"], sources["step.sh"] = embedded("docker/online.sh"), []byte(r.script)
	}
	if r.step != "" {
		sources["step.sh"] = embedded("docker/steps/" + r.step + ".sh")
	}
	return sources
}

// tag hashes everything that decides the image's content. How its downloads travel, by which proxy
// and on whose certificate, is no part of that, so installs with different ones share the image.
func (r recipe) tag(parentID string) string {
	hash := sha256.New()
	// Maps print in key order, and quoting keeps one value from running into the next.
	_, _ = fmt.Fprintf(hash, "%q %q %q%s", parentID, r.sources(), r.args, r.goRelease)
	if r.source != nil {
		hash.Write([]byte(r.source.sourceTag()))
	}
	if r.guest {
		hash.Write([]byte(guestDigest()))
	}
	// The registry's name is a local one, so that no engine looks for a missing image elsewhere.
	return fmt.Sprintf("localhost/forge/%s:%x", r.name, hash.Sum(nil)[:8])
}

// sourceTag leaves out the parent, because what is copied from a source does not depend on it.
func (r recipe) sourceTag() string { return r.tag("") }

func (r recipe) request(tag, parent string, options model.ImageOptions) docker.Build {
	build := docker.Build{Tag: tag, Args: map[string]string{"PARENT": parent}, Network: "none"}
	maps.Copy(build.Args, r.args)
	if r.downloads() {
		build.Network = options.Network
		maps.Copy(build.Args, options.Proxy)
	}
	if r.source != nil {
		build.Args["AGENT"] = r.source.sourceTag()
	}
	return build
}

// writeContext writes the archive that the engine builds from. goZip may be empty.
func (r recipe) writeContext(w io.Writer, extra map[string][]byte, goZip string) error {
	files := r.sources()
	maps.Copy(files, extra)
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	if goZip != "" {
		if err := addGo(archive, goZip); err != nil {
			return err
		}
	}
	return archive.Close()
}

// sandboxRecipes lists a sandbox's layers, from what changes least to what changes most.
func sandboxRecipes(install model.AgentInstall, choice model.Toolchain) []recipe {
	wants := func(name string) bool {
		return slices.Contains(choice.Names, name) || slices.Contains(install.Needs, name)
	}
	recipes := []recipe{toolsRecipe()}
	// Node comes first, because this far the layers are also those that download an agent.
	if wants(model.Node) {
		recipes = append(recipes, stepRecipe(model.Node, "Node"))
	}
	if slices.ContainsFunc(model.Toolchains(), wants) {
		recipes = append(recipes, stepRecipe("compilers", "the C compilers"))
	}
	if wants(model.Python) {
		recipes = append(recipes, stepRecipe(model.Python, "Python"))
	}
	if wants(model.Rust) {
		recipes = append(recipes, stepRecipe(model.Rust, "Rust"))
	}
	if wants(model.Go) {
		recipes = append(recipes, recipe{name: model.Go, title: "Go " + choice.GoRelease(), dockerfile: "go", goRelease: choice.GoRelease()})
	}
	if install.Script != "" {
		recipes = append(recipes, recipe{name: "agent-" + install.Name, title: install.Name, dockerfile: "step", script: install.Script})
	}
	if install.Package != "" {
		recipes = append(recipes, nativeRecipe(install))
	}
	return append(recipes, recipe{name: "sandbox-" + install.Name, title: "the sandbox", dockerfile: "sandbox", guest: true})
}

func toolsRecipe() recipe {
	return recipe{name: "tools", title: "the sandbox's tools", dockerfile: "tools", step: "tools"}
}

func stepRecipe(name, title string) recipe {
	return recipe{name: name, title: title, dockerfile: "step", step: name}
}

// nativeRecipe takes one program out of an npm package, so that the agent brings no Node into a project's toolchain.
func nativeRecipe(install model.AgentInstall) recipe {
	program := path.Base(install.Program)
	script := fmt.Sprintf("npm install --global --prefix ~/npm --no-audit --no-fund %s\nmkdir -p /opt/forge/bin\ncp --dereference ~/npm/%s /opt/forge/bin/%s\n",
		install.Package, install.Program, program)
	return recipe{
		name: "agent-" + install.Name, title: install.Name, dockerfile: "agent", args: map[string]string{"PROGRAM": program},
		source: &recipe{name: "download-" + install.Name, title: install.Package, dockerfile: "step", script: script},
	}
}

// everyChoice returns each set of toolchains.
func everyChoice() []model.Toolchain {
	choices := []model.Toolchain{{}}
	for _, name := range []string{model.Node, model.Python, model.Rust, model.Go} {
		for _, without := range choices {
			choices = append(choices, model.Toolchain{Names: append(slices.Clip(without.Names), name)})
		}
	}
	return choices
}
