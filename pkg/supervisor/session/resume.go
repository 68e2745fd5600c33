package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
)

// Resume runs an agent again on an ended session's work, as Start does. One that fails leaves the session as it was.
func (m *Manager) Resume(ctx context.Context, caller Caller, images model.ImageOptions, name string, launch api.Launch) (Outcome, error) {
	return m.ResumeAt(ctx, caller, images, api.ResumeRequest{Launch: launch, Session: name})
}

// ResumeAt is Resume, from the checkpoint that resumption names, if it names one.
func (m *Manager) ResumeAt(ctx context.Context, caller Caller, images model.ImageOptions, resumption api.ResumeRequest) (Outcome, error) {
	name, launch := resumption.Session, resumption.Launch
	known, err := m.Store.Session(name)
	if err != nil {
		return Outcome{}, err
	}
	starting, attempt := m.begin(ctx, known.Slug, name)
	defer m.end(attempt)
	p, err := m.preflight(starting, caller, images, launch)
	if err == nil {
		err = m.vetOwnForge(starting, known)
	}
	if err = cmp.Or(context.Cause(starting), err); err != nil {
		return Outcome{}, err
	}
	s, err := m.holdEnded(starting, name)
	if err != nil {
		return Outcome{}, cmp.Or(context.Cause(starting), err)
	}
	before := s.snapshot()
	kept := before.Workspace != model.WorkspaceRemoved
	from, err := rewound(before, resumption.At)
	if err != nil {
		s.release()
		return Outcome{}, err
	}
	// A volume that no record vouches for is what an interrupted resume left.
	tidy := m.sandboxes.Discard
	if kept {
		tidy, p.Extras = m.sandboxes.Remove, before.Extras
	}
	undo := func() {
		defer s.release()
		s.forgetKey()
		// A checkpoint that is under way must not store this run again.
		s.remember(func(record *model.Session) { record.State = model.Starting })
		err := m.Store.UpdateSession(before)
		if err != nil {
			tidy = m.sandboxes.Remove // The record may still vouch for the volume.
		}
		untidy := tidy(context.Background(), containerName(name))
		if s.leftover = cmp.Or(err, untidy); s.leftover != nil {
			m.Log.Error("cannot undo a resume", "session", name, "error", errors.Join(err, untidy))
		}
	}
	s.remember(func(record *model.Session) {
		p.describe(record)
		record.State, record.Engine = model.Starting, m.Address()
		record.Checkpoint, record.Dropped = from.Checkpoint, from.Dropped
		// What a crash left in a kept workspace has yet to be compared with the last checkpoint.
		if !kept {
			record.BeforeCrash = nil
		}
	})
	m.bind(attempt, s)
	if err = tidy(starting, containerName(name)); err == nil && kept {
		err = s.reopen(starting, caller, p, before)
	} else if err == nil {
		err = s.restore(starting, caller, p, from)
	}
	var resuming []string
	if err == nil && len(p.Program.State) > 0 && slices.Contains(before.StatePaths, p.Program.State[0]) && (kept || before.Conversation != "") {
		resuming, err = agent.Resuming(p.Program, p.place(s.snapshot()))
	}
	if err = cmp.Or(context.Cause(starting), err); err != nil {
		undo()
		return Outcome{}, err
	}
	return s.launch(ctx, caller, p, slices.Concat(resuming, p.Args), undo)
}

// rewound returns record as if the checkpoint at were its newest. The one that was is listed as dropped, until the guest finds nothing of it missing.
func rewound(record model.Session, at string) (model.Session, error) {
	if at == "" {
		return record, nil
	}
	if record.Workspace != model.WorkspaceRemoved {
		return record, problem.New("session "+record.Name+" has a workspace that is not wholly saved, and --at would replace it",
			"Resume it without --at, or get that checkpoint with `forge checkout "+record.Name+" --at "+model.CheckpointID(at)+"`.")
	}
	if at == record.Checkpoint.Commit {
		return record, nil
	}
	record.Dropped = slices.DeleteFunc(slices.Clone(record.Dropped), func(dropped model.Dropped) bool { return dropped.Commit == at })
	if record.Checkpoint.Unpushed() {
		record.Dropped = append(record.Dropped, model.Dropped{Commit: record.Checkpoint.Commit, What: "the later work that `resume --at` left", Reset: true})
		record.Dropped = record.Dropped[max(0, len(record.Dropped)-model.MaxDropped):]
	}
	// With no digest, the next save makes a checkpoint and compares it.
	record.Checkpoint = model.Saved{Commit: at}
	return record, nil
}

// vetOwnForge finds a repository that has been made public, or given Actions, since the session began.
func (m *Manager) vetOwnForge(ctx context.Context, record model.Session) error {
	if m.Forge.OwnURL() == "" {
		return nil
	}
	repo, err := m.repositoryOf(ctx, record)
	if err != nil {
		return err
	}
	return repo.Vet(ctx)
}

// reopen starts a sandbox on a volume that was kept, and leaves the checkout as it is.
func (s *live) reopen(ctx context.Context, caller Caller, p plan, before model.Session) error {
	if here, err := s.sandboxes.HasVolume(ctx, containerName(s.name)); !here {
		return errors.Join(err, problem.New("the workspace of "+s.name+" is not on this engine",
			"It was on "+before.Engine+". If it is gone for good, `forge stop "+s.name+"` falls back on the last checkpoint."))
	}
	if err := s.runContainer(ctx); err != nil {
		return err
	}
	if err := s.admit(ctx, caller, p); err != nil {
		return err
	}
	files, err := s.setUp(p)
	if err == nil {
		_, err = call(ctx, s, guestapi.Furnish, files, wire.Exchange{})
	}
	return err
}

func (s *live) restore(ctx context.Context, caller Caller, p plan, before model.Session) error {
	if err := s.furnish(ctx, caller, p, func(context.Context) error { return nil }); err != nil {
		return err
	}
	caller.Progress("restoring the work")
	request := guestapi.RestoreRequest{Saved: before.Checkpoint, Pushed: before.Pushed, State: before.Conversation, Home: guestapi.Home}
	if before.HasWork() {
		request.Dir = before.Dir
	}
	_, err := call(ctx, s, guestapi.Restore, request, wire.Exchange{})
	return err
}

// saveConversation puts the agent's own state in the forge, where only this session is offered it.
func (s *live) saveConversation(ctx context.Context) error {
	record := s.snapshot()
	if len(record.StatePaths) == 0 {
		return nil
	}
	request := guestapi.StateRequest{Home: guestapi.Home, Paths: record.StatePaths, Ref: s.newRef(stateRef)}
	commit, err := call(ctx, s, guestapi.SaveState, request, wire.Exchange{})
	if err != nil || commit == "" {
		return err
	}
	repo, err := s.repository(ctx)
	if err == nil {
		err = verify(ctx, repo, s.name, commit)
	}
	if err != nil {
		return err
	}
	defer s.Saved(ctx, s.name)
	return s.update(func(record *model.Session) { record.Conversation = commit })
}
