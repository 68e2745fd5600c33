package image

import (
	"fmt"
	"path"
	"slices"

	"forge/pkg/sandbox/agent"
	"forge/pkg/sandbox/toolchain"
)

// sandboxRecipes lists a sandbox's layers, from what changes least to what changes most.
func sandboxRecipes(install agent.Install, choice toolchain.Choice) []recipe {
	wants := func(name string) bool {
		return slices.Contains(choice.Names, name) || slices.Contains(install.Needs, name)
	}
	recipes := []recipe{toolsRecipe()}
	// Node comes first, because this far the layers are also those that download an agent.
	if wants(toolchain.Node) {
		recipes = append(recipes, stepRecipe(toolchain.Node, "Node"))
	}
	if slices.ContainsFunc(toolchain.Names(), wants) {
		recipes = append(recipes, stepRecipe("compilers", "the C compilers"))
	}
	if wants(toolchain.Python) {
		recipes = append(recipes, stepRecipe(toolchain.Python, "Python"))
	}
	if wants(toolchain.Rust) {
		recipes = append(recipes, stepRecipe(toolchain.Rust, "Rust"))
	}
	if wants(toolchain.Go) {
		recipes = append(recipes, recipe{name: toolchain.Go, title: "Go " + choice.GoRelease(), dockerfile: "go", goRelease: choice.GoRelease()})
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
func nativeRecipe(install agent.Install) recipe {
	program := path.Base(install.Program)
	script := fmt.Sprintf("npm install --global --prefix ~/npm --no-audit --no-fund %s\nmkdir -p /opt/forge/bin\ncp --dereference ~/npm/%s /opt/forge/bin/%s\n",
		install.Package, install.Program, program)
	return recipe{
		name: "agent-" + install.Name, title: install.Name, dockerfile: "agent", args: map[string]string{"PROGRAM": program},
		source: &recipe{name: "download-" + install.Name, title: install.Package, dockerfile: "step", script: script},
	}
}

// everyChoice returns each set of toolchains.
func everyChoice() []toolchain.Choice {
	choices := []toolchain.Choice{{}}
	for _, name := range toolchain.Names() {
		for _, without := range choices {
			choices = append(choices, toolchain.Choice{Names: append(slices.Clip(without.Names), name)})
		}
	}
	return choices
}
