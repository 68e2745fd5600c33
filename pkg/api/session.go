package api

import (
	"time"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// Session is what a command is told of a session. model.Session explains the fields.
type Session struct {
	model.Spec
	Name        string            `json:"name"`
	State       model.State       `json:"state"`
	StartedAt   time.Time         `json:"startedAt"`
	EndedAt     time.Time         `json:"endedAt,omitzero"`
	ExitCode    *int              `json:"exitCode"`
	Server      model.ModelServer `json:"server"`
	Warning     string            `json:"warning,omitempty"`
	Wanted      []grant.Grant     `json:"wanted"`
	Limit       string            `json:"limit"`
	Path        string            `json:"path"`
	Slug        string            `json:"slug"`
	ForgeSlug   string            `json:"forgeSlug"`
	Commit      string            `json:"commit"`
	Base        string            `json:"base"`
	Branch      string            `json:"branch"`
	Container   string            `json:"container"`
	Dir         string            `json:"dir"`
	Streams     model.Streams     `json:"streams"`
	OnTerminal  bool              `json:"onTerminal"`
	Workspace   model.Workspace   `json:"workspace"`
	Pushed      []string          `json:"pushed"`
	Checkpoint  model.Saved       `json:"checkpoint"`
	Dropped     []model.Dropped   `json:"dropped,omitempty"`
	BeforeCrash *model.Saved      `json:"beforeCrash,omitempty"`
	SaveError   string            `json:"saveError"`
}

// SessionOf leaves out what only the supervisor needs.
func SessionOf(s model.Session) Session {
	return Session{
		Spec: s.Spec, Name: s.Name, State: s.State, StartedAt: s.StartedAt, EndedAt: s.EndedAt, ExitCode: s.ExitCode,
		Server: s.Server, Warning: s.Warning, Wanted: s.Wanted, Limit: s.Limit,
		Path: s.Path, Slug: s.Slug, ForgeSlug: s.ForgeSlug, Commit: s.Commit, Base: s.Base, Branch: s.Branch,
		Container: s.Container, Dir: s.Dir, Streams: s.Streams, OnTerminal: s.OnTerminal,
		Workspace: s.Workspace, Pushed: s.Pushed, Checkpoint: s.Checkpoint, Dropped: s.Dropped,
		BeforeCrash: s.BeforeCrash, SaveError: s.SaveError,
	}
}
