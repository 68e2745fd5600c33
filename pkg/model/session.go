// Package model is the plain data that the parts of forge share. It does no I/O.
// What is stored keeps its JSON names: fields are added, and never renamed.
package model

import (
	"cmp"
	"slices"
	"time"

	"forge/pkg/model/grant"
)

// State is where a session stands.
type State string

// The states. A starting session is not shown, and is removed if its start fails.
const (
	Starting State = "starting"
	Running  State = "running"
	Exited   State = "exited"
	Stopped  State = "stopped"
	Lost     State = "lost"
)

// Workspace is what has become of a session's volume.
type Workspace string

// A workspace is unsaved until its work is verified to be in the forge, and only then removed.
// It counts as removed from just before its removal begins.
const (
	WorkspaceUnsaved Workspace = "unsaved"
	WorkspaceSaved   Workspace = "saved"
	WorkspaceRemoved Workspace = "removed"
)

// Intake is how a session's agent takes messages. It is empty for one that takes none.
type Intake string

// An agent gets a message as a prompt, and a plain program at a terminal as a line of input.
const (
	AsPrompt Intake = "prompt"
	AsLine   Intake = "line"
)

// Apart is how far a run is kept from other sessions' work. It is empty for one that shares the forge with them.
type Apart string

// Neither sees another session's branches or PRs. An attempt writes only to a PR of its own, and a run for `forge eval` to no item.
const (
	ApartAsAttempt Apart = "attempt"
	ApartForEval   Apart = "eval"
)

// Upstream is what stands behind a session's model door.
type Upstream struct {
	// URL is empty for a session with no model.
	URL       string `json:"url"`
	Anthropic bool   `json:"anthropic"`
	// Runs is the model that Ollama runs for the session's, and Window its context, or 0 if that is not known.
	Runs   string `json:"runs"`
	Window int    `json:"window"`
	// Vision says that Runs takes images.
	Vision bool `json:"vision,omitempty"`
	// Named is the server as the user named it, and Provider the kind that it has turned out to be.
	// Both are empty with Anthropic, and Named for the user's Ollama.
	Named    NamedServer `json:"named,omitzero"`
	Provider string      `json:"provider,omitempty"`
}

// Remembered is what a run with no model keeps of the server, so that the next goes back there. It opens no door:
// Anthropic's needs a key, and any other a URL.
func (u Upstream) Remembered() Upstream {
	if u.Anthropic || u == (Upstream{}) {
		return u
	}
	return Upstream{Named: u.Named, Provider: cmp.Or(u.Provider, ProviderOllama)}
}

// IsOllama reports whether the server is an Ollama. The records of the first release name no provider.
func (u Upstream) IsOllama() bool {
	return u.URL != "" && !u.Anthropic && (u.Provider == "" || u.Provider == ProviderOllama)
}

// Ending is how a run came to its end.
type Ending struct {
	State    State `json:"state"`
	ExitCode *int  `json:"exitCode"`
}

// MaxIgnored bounds a session's list of Ignored.
const MaxIgnored = 50

// Session is the stored record of one session.
type Session struct {
	// Spec is that of the latest run.
	Spec

	Name      string    `json:"name"`
	State     State     `json:"state"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	ExitCode  *int      `json:"exitCode"`
	Server    Upstream  `json:"server"`
	// Turn names the job's run that this is, and Reviews the PR that it reviews. Both are empty for a run of the user's.
	Turn    string `json:"turn,omitempty"`
	Reviews int64  `json:"reviews,omitempty"`
	Intake  Intake `json:"intake,omitempty"`
	// Apart is how far the run is kept from the repository's other sessions.
	Apart Apart `json:"apart,omitempty"`
	// ToMerge is the branch with GitHub's base that the turn is to merge, if any.
	ToMerge string `json:"toMerge,omitempty"`
	// Outage says why the latest request did not reach the model.
	Outage string `json:"outage,omitempty"`
	// Warning tells of something that the run has to do without.
	Warning string `json:"warning,omitempty"`
	// ServicesDown describes the services that should run and do not, in the sandbox's own words.
	ServicesDown string `json:"servicesDown,omitempty"`
	// Runs, Grants and Secrets are for receipts, and cover every time that the session has run. Secrets has only names.
	Runs    []Run    `json:"runs"`
	Grants  []string `json:"grants"`
	Secrets []string `json:"secrets,omitempty"`
	// Wanted has the first few grants that the latest run was refused for want of.
	Wanted []grant.Grant `json:"wanted"`

	// RunAt is the latest start, from which the budget counts. Limit describes the limit that ended the run.
	RunAt time.Time `json:"runAt"`
	Limit string    `json:"limit"`

	// Path is the user's folder, and Slug its repository's name. ForgeSlug differs for a session without history.
	Path         string `json:"path"`
	Slug         string `json:"slug"`
	ForgeSlug    string `json:"forgeSlug"`
	RepositoryID int64  `json:"repositoryId"`
	Commit       string `json:"commit"`
	// OnPull says that Commit is an agent's, because the session began as the review of a PR.
	OnPull bool `json:"onPull,omitempty"`
	// Base is the forge's name for the user's branch, and Local their own.
	Base   string `json:"base"`
	Local  string `json:"local"`
	Branch string `json:"branch"`
	// UserTips has the user's branches as the sandbox was last given them, by their names there.
	UserTips map[string]string `json:"userTips,omitempty"`

	// Box names the latest container and volume. It is the session's own name, unless they were a spare's or that name was taken.
	Box       string   `json:"box"`
	Engine    string   `json:"engine"`
	Image     string   `json:"image"`
	Container string   `json:"container"`
	Dir       string   `json:"dir"`
	Env       []string `json:"env"`
	Streams   Streams  `json:"streams"`
	// OnTerminal says that the agent has a pseudo-terminal.
	OnTerminal bool `json:"onTerminal"`

	// Layers are the images that Image is made of.
	Layers []string `json:"layers"`

	Workspace Workspace `json:"workspace"`
	// Pushed lists the session's branches that were in the forge when it ended.
	Pushed     []string `json:"pushed"`
	Checkpoint Saved    `json:"checkpoint"`
	// Dropped lists the earlier checkpoints with work that Checkpoint lacks.
	Dropped []Dropped `json:"dropped,omitempty"`
	// Ignored names what the agent built that git ignores, as of the save at the end. No checkpoint has it.
	Ignored []string `json:"ignored,omitempty"`
	// BeforeCrash is set once the sandbox is found dead, until the session gets a new workspace. It is what Checkpoint was then.
	BeforeCrash *Saved `json:"beforeCrash,omitempty"`
	// SaveError says why the workspace of an ended session is unsaved.
	SaveError string `json:"saveError"`
	// Overdue says that SaveError is of a save that ran out of time. The next may well hang too.
	Overdue bool `json:"overdue,omitempty"`
	// Ending is set from the moment that a run is over until its work is saved. State stays running meanwhile.
	Ending *Ending `json:"ending,omitempty"`
	// StatePaths are where its agents keep their conversations, and Conversation is the commit that holds them.
	StatePaths   []string `json:"statePaths"`
	Conversation string   `json:"conversation"`
}

// HasWork reports whether the checkout was last seen to differ from how it began.
func (s Session) HasWork() bool {
	saved := s.Checkpoint
	return saved.Commit != "" || len(s.Pushed) > 0 || (saved.Head != "" && (saved.Head != s.Commit || saved.Branch != s.Branch))
}

// Irreplaceable returns the commits below the session's own refs that must outlive the forge.
func (s Session) Irreplaceable() []string {
	commits := []string{s.Checkpoint.Commit, s.Conversation}
	if s.BeforeCrash != nil {
		commits = append(commits, s.BeforeCrash.Commit)
	}
	for _, dropped := range s.Dropped {
		commits = append(commits, dropped.Commit)
	}
	slices.Sort(commits)
	return slices.DeleteFunc(slices.Compact(commits), func(commit string) bool { return commit == "" })
}
