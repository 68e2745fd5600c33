package cli

import (
	"context"

	"forge/pkg/config"
	"forge/pkg/model"
)

// chooseSetup returns the set-up that the user has accepted for this repository, if any.
func chooseSetup(ctx context.Context, e *env) (model.Setup, error) {
	command := e.config.Setup
	if command == config.Auto {
		var err error
		if command, err = installCommand(ctx, e); err != nil {
			return model.Setup{}, err
		}
	}
	if command == "" || command == config.None || command == config.Auto {
		return model.Setup{}, nil
	}
	return model.Setup{Command: command}, nil
}
