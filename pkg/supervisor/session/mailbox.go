package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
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
	name     string
	services *Services
	woken    chan struct{}

	mu      sync.Mutex
	waiting []store.Message
	// misses has an entry for each message that the agent has been handed.
	misses map[int64]int
	// inherited is the last message that waited when a plain program's door opened. Those were meant for an agent, and are no commands.
	inherited int64
	// closed means that the agent has asked for the last time.
	closed bool
}

func newMailbox(services *Services, name string) *mailbox {
	return &mailbox{name: name, services: services, woken: make(chan struct{}, 1), misses: map[int64]int{}}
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
	o := m.lookup(name)
	switch {
	case o == nil && later:
		return newMailbox(m.services, name).add(text, later)
	case later:
	case o == nil || o.working.Err() != nil:
		return errNotSent(name)
	case o.record().Intake == "":
		return problem.New("session "+name+" runs a program that takes no messages", "Work beside it with `forge shell "+name+"`.")
	}
	o.activity.Answered()
	return o.mail.add(text, later)
}

func errNotSent(name string) error {
	return problem.New("session "+name+" is not running, so the message was not sent",
		"Give it as a task: `forge resume "+name+" -p TEXT`.")
}

func (b *mailbox) add(text string, later bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed && !later {
		return errNotSent(b.name)
	}
	waiting, err := b.services.Store.Messages(b.name)
	if err != nil {
		return err
	}
	if len(waiting) >= maxWaiting {
		return problem.New(fmt.Sprintf("%d messages already wait for %s", len(waiting), b.name), "Send this once the agent has read them.")
	}
	if err := b.services.Store.AddMessage(b.name, text); err != nil {
		return err
	}
	b.note(model.ByUser, "sent", text)
	b.load()
	b.wake()
	return nil
}

func (b *mailbox) note(actor, what, text string) {
	b.services.Audit.Add(model.Event{Session: b.name, Actor: actor, Kind: model.EventMessage, Verdict: model.Allow, Target: what, Reason: text})
}

// open reads the messages that waited before the run.
func (b *mailbox) open(intake model.Intake) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	if len(b.waiting) > 0 && intake == model.AsLine {
		b.inherited, b.waiting = b.waiting[len(b.waiting)-1].ID, nil
	}
}

// load needs the lock.
func (b *mailbox) load() {
	var err error
	if b.waiting, err = b.services.Store.Messages(b.name); err != nil {
		b.services.Log.Error("cannot read the session's messages", "session", b.name, "error", err)
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(message store.Message) bool { return message.ID <= b.inherited })
}

// hand returns the next messages that the agent has not been handed, within size. It needs the lock.
func (b *mailbox) hand(size int) (handed []store.Message) {
	for _, message := range b.waiting {
		if _, done := b.misses[message.ID]; done {
			continue
		}
		if size -= len(labelled(message)); size < 0 && len(handed) > 0 {
			break
		}
		b.misses[message.ID], handed = 0, append(handed, message)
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

// appendTo adds those that wait to the text that a run begins with.
func (b *mailbox) appendTo(task string) (string, []store.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	handed := b.hand(2 * maxWaiting * maxMessage)
	if len(handed) == 0 {
		return task, nil
	}
	return task + "\n\n" + joined(handed), handed
}

// handOver answers the guest.
func (b *mailbox) handOver(last bool) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last {
		clear(b.misses)
		b.closed = len(b.waiting) == 0
	}
	return joined(b.hand(maxHanded))
}

// findIn looks for the waiting messages in a request that the model has taken.
func (b *mailbox) findIn(request []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range slices.Clone(b.waiting) {
		if misses, handed := b.misses[message.ID]; bytes.Contains(request, []byte(marker(message))) {
			b.arrived(message)
		} else if handed && misses < maxMisses {
			b.misses[message.ID]++
		} else {
			delete(b.misses, message.ID)
		}
	}
}

// arrived needs the lock.
func (b *mailbox) arrived(message store.Message) {
	b.waiting = slices.DeleteFunc(b.waiting, func(other store.Message) bool { return other.ID == message.ID })
	delete(b.misses, message.ID)
	if err := b.services.Store.ForgetMessage(message.ID); err != nil {
		b.services.Log.Error("cannot note that a message has arrived", "session", b.name, "error", err)
	}
	b.note(model.ByForge, "arrived", message.Text)
}

// delivered is for a program with no model, which has had a message once it is on its input.
func (b *mailbox) delivered(messages ...store.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range messages {
		b.arrived(message)
	}
}

// wake has typeInto look for messages.
func (b *mailbox) wake() {
	select {
	case b.woken <- struct{}{}:
	default:
	}
}

// typeInto gives an agent at a terminal its messages, until ctx ends. One that cannot be typed is tried again at the next wake.
// submitted is told of the Enter that ends each.
func (b *mailbox) typeInto(ctx context.Context, box *sandbox.Box, intake model.Intake, submitted func([]byte)) {
	for ctx.Err() == nil {
		if b.typeNext(ctx, box, intake, submitted) {
			continue
		}
		select {
		case <-b.woken:
		case <-ctx.Done():
		}
	}
}

func (b *mailbox) typeNext(ctx context.Context, box *sandbox.Box, intake model.Intake, submitted func([]byte)) (typed bool) {
	b.mu.Lock()
	handed := b.hand(0)
	b.mu.Unlock()
	if len(handed) == 0 {
		return false
	}
	typing := guestapi.Typing{Text: labelled(handed[0])}
	if intake == model.AsLine {
		typing.Text = handed[0].Text
	}
	submitted([]byte("\r")) // The agent may act before the call returns.
	if _, err := sandbox.Call(ctx, box, guestapi.Type, typing, wire.Exchange{}); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.misses, handed[0].ID)
		return false
	}
	if intake == model.AsLine {
		b.delivered(handed[0])
	}
	return true
}
