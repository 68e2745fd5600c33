package store

import "forge/pkg/model"

// History has what is known of a session's checkpoints, oldest first. The forge's refs say which of them exist.
func History(session string) model.Setting[[]model.Checkpoint] {
	return model.Setting[[]model.Checkpoint]("checkpoints of " + session)
}
