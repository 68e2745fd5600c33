package session

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

const (
	reconnectDelay = 200 * time.Millisecond
	// maxQuickBreaks is how often in a row a tunnel may end soon after it opened, before the session counts as lost.
	maxQuickBreaks = 20
	maxUnseen      = 256 << 10
)

// watch follows a running session to its end, and releases it.
func (s *live) watch() {
	defer s.release()
	go s.checkpointRegularly()
	go s.keepTime()
	go s.keepSize()
	for quickBreaks := 0; quickBreaks < maxQuickBreaks; quickBreaks++ {
		since := time.Now()
		go s.typeMessages()
		ending, err := call(s.working, s, guestapi.Wait, wire.None{}, wire.Exchange{})
		if err == nil && s.working.Err() == nil {
			s.keepUnseen(ending.Unseen)
			s.remember(func(record *model.Session) { record.Streams = ending.Streams })
			s.finish(model.Exited, new(ending.Code&0xff))
			return
		}
		if s.noteBreak(); !errors.Is(err, errNoTunnel) || !s.reconnect(quickBreaks > 0) {
			break
		}
		if time.Since(since) > time.Minute {
			quickBreaks = 0
		}
	}
	switch {
	case s.open.Err() != nil:
	case s.working.Err() != nil:
		s.finish(model.Stopped, nil)
	default:
		s.finish(model.Lost, nil)
	}
}

// reconnect opens a new tunnel, and reports false if the sandbox is gone. An engine that is down may yet bring it back.
func (s *live) reconnect(pause bool) bool {
	for ; s.working.Err() == nil; pause = true {
		if pause {
			time.Sleep(reconnectDelay)
		}
		found, err := s.sandboxes.Inspect(s.working, containerName(s.name))
		if err != nil {
			continue
		}
		if found.Running && s.connect(s.working) == nil {
			s.openDoor()
		}
		return found.Running
	}
	return false
}

func (s *live) keepUnseen(frames []wire.Frame) {
	size := 0
	for _, frame := range frames {
		size += len(frame.Payload) + 1
	}
	if size == 0 || size > 2*maxUnseen {
		return
	}
	if err := unseen(s.name).Set(s.Store, frames); err != nil {
		s.Log.Error("cannot keep the agent's last output", "session", s.name, "error", err)
	}
}

// Stop closes the model's door at once, ends every process of the session, and saves its work.
// For a session that has ended with its work unsaved, it tries again to save that.
func (m *Manager) Stop(ctx context.Context, name string) (Outcome, error) {
	if s := m.lookup(name); s != nil {
		s.stop()
		select {
		case <-s.released:
		case <-s.ended:
			select {
			case <-s.released:
			case <-time.After(dropPatience): // The work is saved, and the engine hangs.
			}
		case <-ctx.Done():
			return Outcome{}, ctx.Err()
		}
	} else if err := m.retrySave(ctx, name); err != nil {
		return Outcome{}, err
	}
	record, err := m.current(name)
	return Outcome{Session: record}, err
}
