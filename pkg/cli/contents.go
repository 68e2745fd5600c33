package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/workstation/bring"
)

// chooseToolchain goes by the user's settings, then the repository's devcontainer.json, then its manifests.
func (a *app) chooseToolchain(ctx context.Context, s *env, mayAsk bool) (choice model.Toolchain, err error) {
	wanted := s.config.Contents
	if s.repo != nil {
		choice = toolchain.Detect(s.repo.Root)
		if wanted.Image == "" && wanted.Toolchains == nil {
			wanted.Image, err = a.offerDevContainer(ctx, s, mayAsk)
			choice.FromRepository = wanted.Image != "" && wanted.Image != config.None
		}
	}
	if wanted.Image != "" && wanted.Image != config.None {
		choice.Image, choice.Names = wanted.Image, nil
	}
	if wanted.Toolchains != nil {
		choice.Names = wanted.Toolchains
	}
	if s.repo != nil && choice.Image == "" && slices.Contains(choice.Names, model.Node) {
		if major := toolchain.WantedNode(s.repo.Root); major > toolchain.DebianNode {
			a.console.Notice(fmt.Sprintf("this repository asks for Node %d, and the default image has %d. `forge config set --local FORGE_AGENT_IMAGE node:%[1]d` mends that", major, toolchain.DebianNode))
		}
	}
	return choice, err
}

// offerDevContainer returns the image that the repository names, if the user accepts that very one.
func (a *app) offerDevContainer(ctx context.Context, s *env, mayAsk bool) (string, error) {
	const key = "FORGE_DEVCONTAINER"
	if s.config.DevContainer == config.None {
		return "", nil
	}
	file, image, err := toolchain.DevContainer(s.repo.Root)
	switch {
	case file == "":
		return "", nil
	case err != nil:
		a.console.Notice(fmt.Sprintf("%s is ignored: %v. `forge config set --local %s none` ends this notice", file, err, key))
		return "", nil
	case image == s.config.DevContainer:
		a.console.Notice(fmt.Sprintf("using the image %s from %s; the rest of that file is ignored", image, file))
		return image, nil
	case !mayAsk || !a.console.Interactive():
		a.console.Notice(fmt.Sprintf("%s names the image %s, which is not used unasked. `forge config set --local %s %s` accepts it", file, image, key, image))
		return "", nil
	}
	a.console.Notice(fmt.Sprintf("%s names the image %s. To add the agent, forge would run that image's code as root, with %s. "+
		"The rest of the file is ignored", file, image, buildReach(s.link.Host.Images.Network, s.link.Host.Images.Proxy)))
	accepted, err := a.console.Confirm(ctx, "Use this image?")
	if err != nil {
		return "", err
	}
	if !accepted {
		image = config.None
	}
	if err := config.Store(s.link.Paths.RepositoryFile(s.repo.Slug), key, image); err != nil {
		return "", err
	}
	a.console.Notice("remembered for this repository; `forge config unset --local " + key + "` forgets it")
	return image, nil
}

func buildReach(network string, proxy map[string]string) string {
	reach := "a network"
	if network == "host" {
		reach += " that includes this machine's own ports"
	}
	if strings.Contains(proxy["HTTP_PROXY"]+proxy["HTTPS_PROXY"], "@") {
		reach += ", and your proxy's password"
	}
	return reach
}

// addOwnFiles gives a launch the user's own instructions, commands and skills, as far as they have asked for them.
func (a *app) addOwnFiles(launch *api.Launch, kinds []string) error {
	launch.Bring = cmp.Or(strings.Join(kinds, ","), config.None)
	if len(kinds) == 0 || !launch.Program.NeedsModel {
		return nil
	}
	haul, err := bring.Gather(launch.Program, kinds, os.Getenv)
	if err != nil {
		return err
	}
	const shown = 10
	for _, left := range haul.Left[:min(len(haul.Left), shown)] {
		a.console.Notice("left behind " + left)
	}
	if more := len(haul.Left) - shown; more > 0 {
		a.console.Notice(fmt.Sprintf("left behind %d more", more))
	}
	a.console.Notice(fmt.Sprintf("bringing your own %s for %s (files: %d)", strings.Join(kinds, ", "), launch.Agent, len(haul.Files)))
	launch.Own = haul.Files
	return nil
}
