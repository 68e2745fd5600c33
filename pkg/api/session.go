package api

import (
	"fmt"
	"strings"
	"time"

	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
)

// Session is what a command is told of a session. model.Session explains the fields.
type Session struct {
	model.Spec
	Name         string          `json:"name"`
	State        model.State     `json:"state"`
	StartedAt    time.Time       `json:"startedAt"`
	EndedAt      time.Time       `json:"endedAt,omitzero"`
	ExitCode     *int            `json:"exitCode"`
	Server       model.Upstream  `json:"server"`
	Warning      string          `json:"warning,omitempty"`
	ServicesDown string          `json:"servicesDown,omitempty"`
	Wanted       []grant.Grant   `json:"wanted"`
	Limit        string          `json:"limit"`
	Path         string          `json:"path"`
	Slug         string          `json:"slug"`
	ForgeSlug    string          `json:"forgeSlug"`
	Commit       string          `json:"commit"`
	Base         string          `json:"base"`
	Local        string          `json:"local"`
	Branch       string          `json:"branch"`
	Box          string          `json:"box"`
	Container    string          `json:"container"`
	Dir          string          `json:"dir"`
	Streams      model.Streams   `json:"streams"`
	OnTerminal   bool            `json:"onTerminal"`
	Intake       model.Intake    `json:"intake,omitempty"`
	Workspace    model.Workspace `json:"workspace"`
	Pushed       []string        `json:"pushed"`
	Checkpoint   model.Saved     `json:"checkpoint"`
	Dropped      []model.Dropped `json:"dropped,omitempty"`
	Ignored      []string        `json:"ignored,omitempty"`
	BeforeCrash  *model.Saved    `json:"beforeCrash,omitempty"`
	SaveError    string          `json:"saveError"`
}

// SessionOf leaves out what only the supervisor needs.
func SessionOf(s model.Session) Session {
	return Session{
		Spec: s.Spec, Name: s.Name, State: s.State, StartedAt: s.StartedAt, EndedAt: s.EndedAt, ExitCode: s.ExitCode,
		Server: s.Server, Warning: s.Warning, ServicesDown: s.ServicesDown, Wanted: s.Wanted, Limit: s.Limit,
		Path: s.Path, Slug: s.Slug, ForgeSlug: s.ForgeSlug, Commit: s.Commit, Base: s.Base, Local: s.Local, Branch: s.Branch,
		Box: s.Box, Container: s.Container, Dir: s.Dir, Streams: s.Streams, OnTerminal: s.OnTerminal, Intake: s.Intake,
		Workspace: s.Workspace, Pushed: s.Pushed, Checkpoint: s.Checkpoint, Dropped: s.Dropped,
		Ignored: s.Ignored, BeforeCrash: s.BeforeCrash, SaveError: s.SaveError,
	}
}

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
	// UserTips are commits of the user's that the session may have taken in, and Uncommitted the work that it began with.
	UserTips    []string          `json:"userTips"`
	Uncommitted model.Uncommitted `json:"uncommitted,omitempty"`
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
