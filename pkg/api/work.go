package api

import (
	"fmt"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// WorkRequest asks where a session's work is.
type WorkRequest struct {
	Session string `json:"session"`
	// Save first brings the checkpoint up to date.
	Save bool `json:"save"`
}

// Branch is one in the forge, with its commit.
type Branch struct{ Name, ID string }

// SessionWork is a session with the commits that hold its work.
type SessionWork struct {
	Session Session `json:"session"`
	// Pushed holds the session's branches in the forge.
	Pushed []Branch `json:"pushed"`
	// Checkpoints has the oldest first.
	Checkpoints []model.Checkpoint `json:"checkpoints"`
	StandIns    map[string]string  `json:"standIns"`
}

// Checkpoint returns the commit of the checkpoint whose id begins with typed.
func (w SessionWork) Checkpoint(typed string) (string, error) {
	var matches []string
	for _, checkpoint := range w.Checkpoints {
		if typed != "" && strings.HasPrefix(checkpoint.Commit, strings.ToLower(typed)) {
			matches = append(matches, checkpoint.Commit)
		}
	}
	seeList := "`forge checkpoints " + w.Session.Name + "` lists their ids."
	switch len(matches) {
	case 0:
		return "", problem.New(fmt.Sprintf("session %s has no checkpoint %q", w.Session.Name, typed), seeList)
	case 1:
		return matches[0], nil
	}
	return "", problem.New(fmt.Sprintf("%d checkpoints of session %s begin with %q", len(matches), w.Session.Name, typed), seeList)
}
