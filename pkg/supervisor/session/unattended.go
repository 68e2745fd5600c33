package session

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/store"
)

// ModelTimeout is how long a job waits for a model's server that has gone away.
const ModelTimeout = 30 * time.Second

// Provide makes sure of a launch's model and images, while there is a user to see it, and returns the model's name.
func (m *Manager) Provide(ctx context.Context, caller Caller, images model.ImageOptions, launch api.Launch) (string, error) {
	ctx, attempt := m.begin(ctx, "(no repository)", "")
	defer m.end(attempt)
	p, err := m.preflight(ctx, caller, images, launch)
	return p.Model, cmp.Or(context.Cause(ctx), err)
}

// Await returns a session's record once its agent has ended, and its work is saved.
func (m *Manager) Await(ctx context.Context, name string) (model.Session, error) {
	if s := m.lookup(name); s != nil {
		select {
		case <-s.ended:
		case <-ctx.Done():
			return model.Session{}, context.Cause(ctx)
		}
	}
	return m.current(name)
}

// LastOutput returns what an agent printed on one stream while nobody was attached.
func (m *Manager) LastOutput(name string, stream wire.Kind) string {
	frames, _ := unseen(name).Get(m.Store)
	var text []byte
	for _, frame := range frames {
		if frame.Kind == stream {
			text = append(text, frame.Payload...)
		}
	}
	return string(text)
}

func (p plan) intake() model.Intake {
	switch {
	case p.Terminal != nil && !p.Program.NeedsModel:
		return model.AsLine
	case p.Terminal != nil, p.Task != nil && p.Program.NeedsModel:
		return model.AsPrompt
	}
	return ""
}

// process returns the command of a run. A task takes along the messages that wait, and those that a plain program gets are returned.
func (s *live) process(p plan, record model.Session, args []string) (process guestapi.Process, given []store.Message, err error) {
	attendance := guestapi.Attendance{Delivery: p.Turn.Delivery}
	if delivery := attendance.Delivery; delivery != nil && !delivery.HasPR {
		delivery.Branch = record.Branch
	}
	if p.Task != nil && p.Program.NeedsModel {
		task, _ := s.withMessages(agent.SpellOut(p.Program, *p.Task, p.place(record), p.Own))
		resuming, err := agent.Resuming(p.Program, p.place(record))
		if err != nil {
			return process, nil, err
		}
		p.Task, attendance.FollowUp = &task, agent.FollowUp(p.Program, slices.Concat(resuming, p.Args))
	}
	process = agent.Process(p.Program, p.Task, args, p.Piped)
	if p.Turn.ID != "" && !p.Program.NeedsModel {
		process.Input = new("")
		*process.Input, given = s.withMessages(p.Turn.Input)
	}
	if attendance != (guestapi.Attendance{}) {
		encoded, _ := json.Marshal(attendance)
		process.Args = append([]string{guestapi.Program, "attend", string(encoded)}, process.Args...)
	}
	return process, given, nil
}

// Answered ends an outage.
func (s *live) Answered(request []byte) {
	s.remember(func(record *model.Session) { record.Outage, s.outageAt = "", time.Time{} })
	s.findMessages(request)
}

// Unanswered stops a job's agent once the server has been away for long. Some agents would try for hours.
func (s *live) Unanswered(err error) {
	hopeless := false
	s.remember(func(record *model.Session) {
		if record.Outage = bounded(err); s.outageAt.IsZero() {
			s.outageAt = time.Now()
		}
		hopeless = record.Turn != "" && time.Since(s.outageAt) > ModelTimeout
	})
	if hopeless {
		s.stop()
	}
}
