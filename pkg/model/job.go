package model

import (
	"slices"
	"time"
)

// JobState is where a job stands.
type JobState string

// The states. A watching job has done its work, and waits for a request for changes.
const (
	JobQueued   JobState = "queued"
	JobRunning  JobState = "running"
	JobWatching JobState = "watching"
	JobDone     JobState = "done"
	JobFailed   JobState = "failed"
	JobStopped  JobState = "stopped"
)

// AtWork reports whether a job runs, or waits for its turn.
func (s JobState) AtWork() bool { return s == JobQueued || s == JobRunning }

// Active reports whether a job may yet run an agent.
func (s JobState) Active() bool { return s.AtWork() || s == JobWatching }

// Step is what a job does next. It is stored before it begins, and can be begun again.
type Step string

// The steps. Those from Working to Steering are turns of the job's agent.
const (
	Reading   Step = "reading"
	Working   Step = "working"
	Fixing    Step = "fixing"
	Revising  Step = "revising"
	Answering Step = "answering"
	Mending   Step = "mending"
	Proving   Step = "proving"
	Steering  Step = "steering"
	Checking  Step = "checking"
	Reviewing Step = "reviewing"
	Choosing  Step = "choosing"
	Grading   Step = "grading"
)

// BaseCommit is a commit that is in the forge already, for a session to start from.
type BaseCommit struct {
	ForgeSlug    string `json:"forgeSlug"`
	RepositoryID int64  `json:"repositoryId"`
	Base         string `json:"base"`
	Commit       string `json:"commit"`
	// Fork is where Commit leaves Base, if Commit is a PR's.
	Fork string `json:"fork,omitempty"`
}

// Job is the unattended work on one target. Its name is its session's.
type Job struct {
	ID    int64    `json:"id"`
	Name  string   `json:"name"`
	State JobState `json:"state"`
	Step  Step     `json:"step"`
	// Reason says why it failed, or else is a note on how it ended. Failed outlasts a watch.
	Failed   bool      `json:"failed"`
	Reason   string    `json:"reason"`
	Remedy   string    `json:"remedy"`
	QueuedAt time.Time `json:"queuedAt"`
	EndedAt  time.Time `json:"endedAt,omitzero"`

	// Seen keeps a failure out of the inbox: the command that queued the job has reported it, or the user has dismissed it.
	Seen bool `json:"seen,omitempty"`

	// Order names the command that queued it, and Position is its place among that command's targets.
	Order    string `json:"order"`
	Position int    `json:"position"`
	Parallel int    `json:"parallel"`
	Watch    bool   `json:"watch"`
	Engine   string `json:"engine"`
	Path     string `json:"path"`
	Slug     string `json:"slug"`
	Agent    string `json:"agent"`
	// Target is the user's name for it. Issue and Pull are IDs, or 0.
	Target string     `json:"target"`
	Title  string     `json:"title"`
	Issue  int64      `json:"issue"`
	Pull   int64      `json:"pull"`
	From   BaseCommit `json:"footing"`
	// Origin is the URL of an issue that came from GitHub, which can have a copy in several of the forge's repositories.
	Origin string `json:"origin"`
	// Check is the outcome of the check on the PR's head, as last seen, and Proof its proof.
	Check CheckState `json:"check"`
	Proof Proof      `json:"proof,omitempty"`

	// Attempts is how many the job may make, until it has chosen one of those that it has Made. Otherwise it is 0.
	// Name and Pull are those of the present or the chosen one, and so is Model, if that is not the order's.
	Attempts int       `json:"attempts,omitempty"`
	Made     []Attempt `json:"made,omitempty"`
	Model    string    `json:"model,omitempty"`
	// Grade is the result of a job of `forge eval`.
	Grade Grade `json:"grade,omitzero"`

	// Begun says that the session exists. Turn counts the runs of agents, and Prompt is the text of the next.
	Begun  bool   `json:"begun"`
	Turn   int    `json:"turn"`
	Prompt string `json:"prompt"`
	// Before is the PR's head before the turn.
	Before string `json:"before"`
	// Tries counts the turns that the check has judged, and Failure stands for what it printed last time.
	Tries         int    `json:"tries"`
	Failure       string `json:"failure"`
	Interruptions int    `json:"interruptions"`
	Reviewed      bool   `json:"reviewed"`
	// Proving says that the agent has had its one turn for a better proof.
	Proving bool `json:"proving,omitempty"`
	// Flaws is what the agent has been asked to mend, until that is seen to be done.
	Flaws string `json:"flaws,omitempty"`
	// Message is the last that has been the reason for a turn.
	Message int64 `json:"message"`
	// Comments are the keys of the reviewer's comments that the agent has been given.
	Comments []string `json:"comments"`
}

// Active reports whether the job may yet run an agent.
func (j Job) Active() bool { return j.State.Active() }

// Afresh returns the job without what belongs to its present session. Turn goes on, so that no two runs are marked alike.
func (j Job) Afresh() Job {
	j.Pull, j.Check, j.Proof, j.Reason = 0, "", "", ""
	j.Begun, j.Prompt, j.Before, j.Tries, j.Failure, j.Interruptions = false, "", "", 0, "", 0
	j.Proving, j.Flaws = false, ""
	return j
}

// HasHad reports whether a session is the job's, or that of one of its attempts.
func (j Job) HasHad(session string) bool {
	return j.Name == session || slices.ContainsFunc(j.Made, func(made Attempt) bool { return made.Session == session })
}
