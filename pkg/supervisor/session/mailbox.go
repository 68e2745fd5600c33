package session

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

const (
	// maxMessage fits in a terminal's line. maxHanded fits in what Claude Code takes from a hook.
	maxMessage = 4000
	maxHanded  = 9000
	maxWaiting = 25
	// maxMisses is how many requests may go to the model without a message that was handed over, before it is offered again.
	maxMisses = 3
)

// mailbox has a running session's messages. One counts as arrived only once a request that holds it has reached the model.
type mailbox struct {
	mu      sync.Mutex
	waiting []store.Message
	// misses has an entry for each message that the agent has been handed.
	misses map[int64]int
	// inherited is the last message that waited when a plain program's door opened. Those were meant for an agent, and are no commands.
	inherited int64
	// closed means that the agent has asked for the last time.
	closed bool
	// typing keeps two messages apart.
	typing sync.Mutex
}

// CleanMessage returns text as it is sent. A control character would be a key press, such as one that interrupts the agent.
func CleanMessage(text string) (string, error) {
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	switch {
	case text == "":
		return "", problem.New("the message is empty", "Give some text, or - with text on standard input.")
	case len(text) > maxMessage:
		return "", problem.New(fmt.Sprintf("a message has at most %d bytes", maxMessage), "Send it in parts.")
	case !utf8.ValidString(text), strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return "", problem.New("the message holds a control character, or is not UTF-8", "Send plain text.")
	}
	return text, nil
}

func marker(message store.Message) string {
	return "[message " + message.Token + " from the user]"
}

func labelled(message store.Message) string { return marker(message) + " " + message.Text }

// Send keeps a message for a session's agent. With later, a session that cannot take it now is sure to run again.
func (m *Manager) Send(name, text string, later bool) error {
	s := m.lookup(name)
	if s == nil && later {
		return m.keepMessage(name, text)
	}
	if s != nil {
		s.mail.mu.Lock()
		defer s.mail.mu.Unlock()
	}
	switch {
	case later:
	case s == nil || s.mail.closed || s.working.Err() != nil:
		return problem.New("session "+name+" is not running, so the message was not sent", "Give it as a task: `forge resume "+name+" -p TEXT`.")
	case s.snapshot().Intake == "":
		return problem.New("session "+name+" runs a program that takes no messages", "Work beside it with `forge shell "+name+"`.")
	}
	if err := m.keepMessage(name, text); err != nil {
		return err
	}
	s.loadMessages()
	go s.typeMessages()
	return nil
}

func (m *Manager) keepMessage(name, text string) error {
	if waiting, err := m.Store.Messages(name); err != nil {
		return err
	} else if len(waiting) >= maxWaiting {
		return problem.New(fmt.Sprintf("%d messages already wait for %s", len(waiting), name), "Send this once the agent has read them.")
	}
	if err := m.Store.AddMessage(name, text); err != nil {
		return err
	}
	m.Audit.Add(model.Event{Session: name, Actor: model.ByUser, Kind: model.EventMessage, Verdict: model.Allow, Target: "sent", Reason: text})
	return nil
}

func (s *live) openMailbox() {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	if s.loadMessages(); len(s.mail.waiting) > 0 && s.snapshot().Intake == model.AsLine {
		s.mail.inherited, s.mail.waiting = s.mail.waiting[len(s.mail.waiting)-1].ID, nil
	}
}

// loadMessages needs the mailbox's lock.
func (s *live) loadMessages() {
	var err error
	if s.mail.waiting, err = s.Store.Messages(s.name); err != nil {
		s.Log.Error("cannot read the session's messages", "session", s.name, "error", err)
	}
	s.mail.waiting = slices.DeleteFunc(s.mail.waiting, func(message store.Message) bool { return message.ID <= s.mail.inherited })
}

// hand returns the next messages that the agent has not been handed, within size. It needs the mailbox's lock.
func (s *live) hand(size int) (handed []store.Message) {
	for _, message := range s.mail.waiting {
		if _, done := s.mail.misses[message.ID]; done {
			continue
		}
		if size -= len(labelled(message)); size < 0 && len(handed) > 0 {
			break
		}
		s.mail.misses[message.ID], handed = 0, append(handed, message)
	}
	return handed
}

func joined(messages []store.Message) string {
	var texts []string
	for _, message := range messages {
		texts = append(texts, labelled(message))
	}
	return strings.Join(texts, "\n\n")
}

// withMessages adds those that wait to the text that a run begins with.
func (s *live) withMessages(task string) (string, []store.Message) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	handed := s.hand(2 * maxWaiting * maxMessage)
	if len(handed) == 0 {
		return task, nil
	}
	return task + "\n\n" + joined(handed), handed
}

// Messages answers the guest.
func (s *live) Messages(last bool) string {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	if last {
		clear(s.mail.misses)
		s.mail.closed = len(s.mail.waiting) == 0
	}
	return joined(s.hand(maxHanded))
}

// findMessages looks for the waiting messages in a request that the model has taken.
func (s *live) findMessages(request []byte) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	for _, message := range slices.Clone(s.mail.waiting) {
		if misses, handed := s.mail.misses[message.ID]; bytes.Contains(request, []byte(marker(message))) {
			s.arrived(message)
		} else if handed && misses < maxMisses {
			s.mail.misses[message.ID]++
		} else {
			delete(s.mail.misses, message.ID)
		}
	}
}

// arrived needs the mailbox's lock.
func (s *live) arrived(message store.Message) {
	s.mail.waiting = slices.DeleteFunc(s.mail.waiting, func(other store.Message) bool { return other.ID == message.ID })
	delete(s.mail.misses, message.ID)
	if err := s.Store.ForgetMessage(message.ID); err != nil {
		s.Log.Error("cannot note that a message has arrived", "session", s.name, "error", err)
	}
	s.note(model.ByForge, model.EventMessage, model.Allow, "arrived", message.Text)
}

// taken is for a program with no model, which has had a message once it is on its input.
func (s *live) taken(messages ...store.Message) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	for _, message := range messages {
		s.arrived(message)
	}
}

// typeMessages gives a session at a terminal those that wait. One that cannot be typed is tried again with the next tunnel.
func (s *live) typeMessages() {
	s.mail.typing.Lock()
	defer s.mail.typing.Unlock()
	for {
		session := s.snapshot()
		if !session.OnTerminal || session.State != model.Running {
			return
		}
		s.mail.mu.Lock()
		next := s.hand(0)
		s.mail.mu.Unlock()
		if len(next) == 0 {
			return
		}
		typing := guestapi.Typing{Text: labelled(next[0])}
		if session.Intake == model.AsLine {
			typing.Text = next[0].Text
		}
		if _, err := call(s.working, s, guestapi.Type, typing, wire.Exchange{}); err != nil {
			s.mail.mu.Lock()
			delete(s.mail.misses, next[0].ID)
			s.mail.mu.Unlock()
			return
		}
		if session.Intake == model.AsLine {
			s.taken(next[0])
		}
	}
}
