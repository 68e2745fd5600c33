package cli

import (
	"context"

	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/toolchain"
)

// chooseSetup returns the set-up that the user has accepted for this repository, if any.
func chooseSetup(_ context.Context, e *env) (model.Setup, error) {
	command := e.config.Setup
	if command == config.Auto && e.repo != nil {
		command = toolchain.InstallCommand(e.repo.Root)
	}
	if command == "" || command == config.None || command == config.Auto {
		return model.Setup{}, nil
	}
	return model.Setup{Command: command}, nil
}
