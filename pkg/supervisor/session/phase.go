package session

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"forge/pkg/model"
	"forge/pkg/sandbox"
)

// phase is what a session's owner is doing. A session only ever moves down this list.
type phase int

const (
	// preparing starts the box and makes the checkout. No agent has run, and no change to the record is stored.
	preparing phase = iota
	// launching starts the agent. The record is stored as running first, because from then on there may be work.
	launching
	// running lasts until the agent exits, the session is stopped, or the box is lost.
	running
	// saving puts the work in the forge, and savingConversation the agent's own state.
	saving
	savingConversation
	// deleting removes a pruned session's branches and checkpoints from the forge.
	deleting
	// removing discards the box. The record says so first: a removal that is cut short leaves some of the files,
	// which must not pass for the newest work.
	removing
	// forgetting discards the box, and then the record.
	forgetting
	// keeping removes the container, and leaves the volume for a later try.
	keeping
	// released means that the session has no owner any more.
	released
)

// step is a phase, with the record that it begins with.
type step struct {
	phase  phase
	record model.Session
	// store says that record is to be stored before the phase begins.
	store bool
	// resumed is the record from before a resume, which a resume that fails goes back to.
	resumed *model.Session
}

// mustBeStored reports whether a phase makes or destroys work, and so fails if its record cannot be stored.
// The others go on, because they only bring work to safety.
func (p phase) mustBeStored() bool { return p == launching || p == removing || p == forgetting }

// next returns the step that follows one whose phase has ended with err.
func next(now step, err error, at time.Time) step {
	record := now.record
	switch {
	case now.phase <= launching && err != nil:
		return undo(now)

	case now.phase == preparing:
		record.State, record.Workspace, record.RunAt = model.Running, model.WorkspaceUnsaved, at
		record.ExitCode, record.EndedAt = nil, time.Time{}
		setSaveError(&record, nil)
		return step{phase: launching, record: record, store: true, resumed: now.resumed}

	case now.phase == launching:
		return step{phase: running, record: record}

	case now.phase == running:
		record.Ending = cmp.Or(record.Ending, &model.Ending{State: model.Lost})
		return step{phase: saving, record: record, store: true}

	case now.phase == saving:
		return afterSaving(record, err, at)

	case now.phase == savingConversation && err == nil:
		record.Workspace = model.WorkspaceRemoved
		return step{phase: removing, record: record, store: true}

	case now.phase == deleting && err == nil:
		record.Workspace = model.WorkspaceRemoved
		return step{phase: forgetting, record: record, store: true}

	case now.phase == deleting, now.phase == keeping, err == nil:
		return step{phase: released, record: record}
	}
	return step{phase: keeping, record: record}
}

// undo follows a start or a resume whose agent never ran.
func undo(now step) step {
	stored := now.phase == launching
	switch {
	case now.resumed == nil:
		now.record.State = model.Starting
		return step{phase: forgetting, record: now.record, store: stored}
	case now.resumed.Workspace == model.WorkspaceRemoved:
		return step{phase: removing, record: *now.resumed, store: stored}
	}
	return step{phase: keeping, record: *now.resumed, store: stored}
}

func afterSaving(record model.Session, err error, at time.Time) step {
	if ending := record.Ending; ending != nil {
		record.State, record.ExitCode, record.EndedAt, record.Ending = ending.State, ending.ExitCode, at, nil
	}
	// A workspace that was saved earlier owed only the conversation, so a failure does not put its work in doubt.
	if record.Workspace == model.WorkspaceUnsaved {
		setSaveError(&record, err)
	}
	following := keeping
	switch {
	case err == nil:
		record.Workspace, following = model.WorkspaceSaved, savingConversation
	case errors.Is(err, sandbox.ErrVolumeGone):
		record.Workspace, following = model.WorkspaceRemoved, removing
	}
	return step{phase: following, record: record, store: true}
}

// recovered returns the step at which a session goes on that has something in a box, and no owner.
func recovered(record model.Session) step {
	following := saving
	switch {
	case record.State == model.Starting:
		following = forgetting
	case record.State == model.Running && record.Ending == nil:
		following = running
	case record.State == model.Running:
		following = saving // The run is over, and its work is still to be saved.
	case record.Workspace == model.WorkspaceRemoved:
		following = removing // A removal was cut short, or a resume was before its agent ran.
	case record.Overdue:
		following = keeping // Another try could keep a resume waiting for long, so it is left for the user to ask for.
	}
	return step{phase: following, record: record}
}

func setSaveError(record *model.Session, err error) {
	record.SaveError, record.Overdue = "", errors.Is(err, errOverdue)
	if err != nil {
		record.SaveError = bounded(err)
	}
}

// bounded cuts an error that may hold a sandbox's own words.
func bounded(err error) string { return fmt.Sprintf("%.500s", err) }
