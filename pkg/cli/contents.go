package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/bring"
)

// chooseToolchain goes by the user's settings, then the repository's devcontainer.json, then its manifests.
func chooseToolchain(ctx context.Context, e *env, mayAsk bool) (choice model.Toolchain, err error) {
	wanted := e.config.Contents
	if e.repo != nil {
		choice = toolchain.Detect(e.repo.Root)
		if wanted.Image == "" && wanted.Toolchains == nil {
			wanted.Image, err = offerDevContainer(ctx, e, mayAsk)
			choice.FromRepository = wanted.Image != "" && wanted.Image != config.None
		}
	}
	if wanted.Image != "" && wanted.Image != config.None {
		choice.Image, choice.Names = wanted.Image, nil
	}
	if wanted.Toolchains != nil {
		choice.Names = nil
		choice = choice.With(wanted.Toolchains...)
	}
	if e.repo != nil && choice.Image == "" && slices.Contains(choice.Names, model.Node) {
		if major := toolchain.WantedNode(e.repo.Root); major > toolchain.DebianNode {
			e.console.Notice(fmt.Sprintf("this repository asks for Node %d, and the default image has %d. "+
				"`forge config set --local FORGE_AGENT_IMAGE node:%[1]d` mends that", major, toolchain.DebianNode))
		}
	}
	return choice, err
}

// offerDevContainer returns the image that the repository names, if the user accepts that very one.
func offerDevContainer(ctx context.Context, e *env, mayAsk bool) (string, error) {
	const key = "FORGE_DEVCONTAINER"
	if e.config.DevContainer == config.None {
		return "", nil
	}
	file, image, err := toolchain.DevContainer(e.repo.Root)
	switch {
	case file == "":
		return "", nil
	case err != nil:
		e.console.Notice(fmt.Sprintf("%s is ignored: %v. `forge config set --local %s none` ends this notice",
			file, err, key))
		return "", nil
	case image == e.config.DevContainer:
		e.console.Notice(fmt.Sprintf("using the image %s from %s; the rest of that file is ignored", image, file))
		return image, nil
	case !mayAsk || !e.console.Interactive():
		e.console.Notice(fmt.Sprintf("%s names the image %s, which is not used unasked. "+
			"`forge config set --local %s %s` accepts it", file, image, key, image))
		return "", nil
	}
	e.console.Notice(fmt.Sprintf("%s names the image %s. To add the agent, forge would run that image's code as root, "+
		"with %s. The rest of the file is ignored", file, image, buildReach(e.link.Host.Images)))
	accepted, err := e.console.Confirm(ctx, "Use this image?")
	if err != nil {
		return "", err
	}
	if !accepted {
		image = config.None
	}
	if err := config.Store(e.link.Paths.RepositoryFile(e.repo.Slug), key, image); err != nil {
		return "", err
	}
	e.console.Notice("remembered for this repository; `forge config unset --local " + key + "` forgets it")
	return image, nil
}

// buildReach says what code can reach while an image is built.
func buildReach(images model.ImageOptions) string {
	reach := "a network"
	if images.Network == "host" {
		reach += " that includes this machine's own ports"
	}
	if strings.Contains(images.Proxy["HTTP_PROXY"]+images.Proxy["HTTPS_PROXY"], "@") {
		reach += ", and your proxy's password"
	}
	return reach
}

// addOwnFiles gives a launch the user's own instructions, commands and skills, as far as its spec asks for them.
func addOwnFiles(console *ui.Console, launch *api.Launch) error {
	kinds, err := model.ParseOwn(launch.Bring)
	if err != nil || len(kinds) == 0 || !launch.Program.NeedsModel {
		return err
	}
	own, err := bring.Gather(launch.Program, kinds, os.Getenv)
	if err != nil {
		return err
	}
	const shown = 10
	for _, left := range own.Left[:min(len(own.Left), shown)] {
		console.Notice("left behind " + left)
	}
	if more := len(own.Left) - shown; more > 0 {
		console.Notice(fmt.Sprintf("left behind %d more", more))
	}
	console.Notice(fmt.Sprintf("bringing your own %s for %s (files: %d)",
		strings.Join(kinds, ", "), launch.Agent, len(own.Files)))
	launch.Own = own.Files
	return nil
}
