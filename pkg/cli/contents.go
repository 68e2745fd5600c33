package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/bring"
)

// chooseToolchain goes by the user's settings, then the repository's devcontainer.json, then its manifests.
func chooseToolchain(ctx context.Context, e *env, mayAsk bool) (model.Toolchain, error) {
	wanted := e.config.Contents
	project, err := readProject(ctx, e)
	if err != nil {
		return model.Toolchain{}, err
	}
	if e.repo != nil && wanted.Image == "" && wanted.Toolchains == nil {
		if wanted.Image, err = offerDevContainer(ctx, e, mayAsk); err != nil {
			return model.Toolchain{}, err
		}
	}
	if wanted.Image == config.None {
		wanted.Image = ""
	}
	if wanted.Image != "" && toolchain.LanguagesIn(wanted.Toolchains) == nil {
		project = &toolchain.Project{} // The image is taken to have the languages.
	}
	choice, err := project.Choose(wanted.Toolchains)
	if err != nil {
		return model.Toolchain{}, err
	}
	if choice.Summary != "" {
		e.console.Notice("tools: " + choice.Summary)
	}
	noticeEach(e.console, choice.Notices)
	choice.Image, choice.Packages = wanted.Image, wanted.Packages
	choice.FromRepository = wanted.Image != "" && e.config.Image == ""
	return choice.Toolchain, nil
}

// installCommand returns the command that the repository's committed lockfiles imply, or nothing.
func installCommand(ctx context.Context, e *env) (string, error) {
	project, err := readProject(ctx, e)
	if err != nil {
		return "", err
	}
	if e.config.Image != "" && e.config.Image != config.None {
		return project.InstallCommand(nil), nil
	}
	return project.InstallCommand(e.config.Toolchains), nil
}

// readProject reads the repository's manifests, once for a command. Outside a repository, the project needs nothing.
func readProject(ctx context.Context, e *env) (project *toolchain.Project, err error) {
	if e.repo == nil {
		return &toolchain.Project{}, nil
	}
	if e.project == nil {
		e.project, err = toolchain.Read(ctx, e.repo.Git, e.repo.Head, e.repo.Subfolder)
	}
	return e.project, err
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
		"with no network. The rest of the file is ignored", file, image))
	accepted, err := e.console.Confirm(ctx, "Use this image?")
	if err != nil {
		return "", err
	}
	if !accepted {
		image = config.None
	}
	if err := e.remember(key, image); err != nil {
		return "", err
	}
	return image, nil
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
