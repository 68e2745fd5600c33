package image

import (
	"fmt"
	"path"
	"slices"

	"forge/pkg/model"
)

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
	for _, name := range model.Toolchains() {
		for _, without := range choices {
			choices = append(choices, model.Toolchain{Names: append(slices.Clip(without.Names), name)})
		}
	}
	return choices
}
