// Package activity decides whose turn it is in a session, from its requests to the model and the keys that the user presses.
//
// An agent works while a request of its own or of a subagent's is under way, or a tool call has no result yet.
// It waits once neither has held for a moment. The sandbox can forge all of this, so no rule depends on it.
package activity

import (
	"cmp"
	"slices"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/gateway/dialect"
	"forge/pkg/model"
)

const (
	// pause is how long an agent may take between two requests of one turn, and a busy screen between two frames.
	pause = 1250 * time.Millisecond
	// reaction is how long it may take to act on a key.
	reaction = 4 * time.Second
	// The first retry of a failed request is awaited for reaction, and later ones for up to maxBackoff.
	maxBackoff    = 45 * time.Second
	maxRetryAfter = 10 * time.Minute
	// maxOrphaned is how long a tool call still counts after a turn has ended. Its subagent may have been killed.
	maxOrphaned = 15 * time.Minute
	maxSteps    = 64
)

// step is a reply whose tool calls have no results yet.
type step struct {
	// ID is that of one of the calls. Their results come together.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Asks says that one of them puts a question to the user.
	Asks bool `json:"asks"`
	// Doubted says that it has probably ended unseen. The end of any turn settles that.
	Doubted bool      `json:"doubted"`
	Expires time.Time `json:"expires,omitzero"`
}

// doubt is for a step whose end may never be seen.
func (s *step) doubt(now time.Time) {
	s.Doubted, s.Expires = true, cmp.Or(s.Expires, now.Add(maxOrphaned))
}

// request is one that is under way, and counts as work.
type request struct {
	number  int
	purpose dialect.Purpose
	// backoff is how long the agent has waited since the last failure, if this follows one.
	backoff time.Duration
	// answered has results that later requests have brought. A quick agent sends one before the reply is seen to end.
	answered []string
}

// Memory is what a new supervisor needs in order to go on. It holds words of the user's, so it is not kept past the run.
type Memory struct {
	model.Activity
	HasTools bool   `json:"hasTools"`
	Steps    []step `json:"steps"`
	// Until is when the agent is overdue with its next request.
	Until time.Time `json:"until,omitzero"`
	// Asking says that a request was under way.
	Asking bool `json:"asking"`
}

// machine does no I/O and reads no clock. advance must follow each of its events.
type machine struct {
	Memory
	// headless means that nobody can answer the agent, so it never waits.
	headless bool
	requests []request
	begun    int
	failedAt time.Time
	// submittedAt is when the user entered something that no request has taken up yet.
	submittedAt time.Time
	// queued says that they did so while the agent worked.
	queued bool
	// suspect is the latest request that is worded as an agent's own, and came when one of the user's was due.
	suspect       int
	suspectPrompt string
	// interruptedAt is when they pressed a key that stops an agent, until it is seen whether that did.
	interruptedAt  time.Time
	keyAt, drawnAt time.Time
	// lastWork is when the latest request ended.
	lastWork time.Time
}

// restore goes on from an earlier supervisor, whose requests broke with it.
func (m *machine) restore(now time.Time, memory Memory) {
	m.Memory = memory
	if memory.Asking {
		m.Until, m.failedAt = now.Add(maxBackoff), now
	}
}

// began returns the number to give to ended.
func (m *machine) began(now time.Time, outline dialect.Outline) int {
	m.begun++
	// A prompt that the user has queued comes after the turn. An Enter that no request follows soon was on an empty line, or in a menu.
	isNext := m.queued && len(m.Steps)+len(m.requests) == 0
	isDue := m.Task == "" || (isNext && m.State == model.AgentWorking) || now.Sub(m.submittedAt) < 2*reaction
	if isDue && outline.Prompt != "" && (outline.Purpose == dialect.Chore || outline.Purpose == dialect.Aside) {
		m.suspect, m.suspectPrompt = m.begun, outline.Prompt
	}
	if !m.counts(outline) {
		if now.Sub(m.submittedAt) < reaction {
			// A title is asked for ahead of the turn that it names.
			m.Until = later(m.Until, m.submittedAt.Add(2*reaction))
		}
		return m.begun
	}
	firstWithTools := outline.Purpose == dialect.Turn && !m.HasTools
	if firstWithTools {
		m.HasTools, m.requests = true, nil // Those before were side requests.
	}
	if outline.Purpose != dialect.Chore {
		// A subagent's prompt comes while the agent works, with no word from the user.
		if outline.Prompt != "" && (firstWithTools || isNext || m.Task == "" || m.State != model.AgentWorking || !m.submittedAt.IsZero()) {
			m.Task, m.queued = outline.Prompt, false
		}
		m.submittedAt = time.Time{}
	}
	m.closeSteps(outline)
	for i := range m.requests {
		answered := slices.Concat(m.requests[i].answered, outline.Results[max(0, len(outline.Results)-maxSteps/2):])
		m.requests[i].answered = answered[max(0, len(answered)-2*maxSteps):]
	}
	begun := request{number: m.begun, purpose: outline.Purpose}
	if !m.failedAt.IsZero() {
		begun.backoff = now.Sub(m.failedAt)
	}
	m.requests, m.Until, m.failedAt = append(m.requests, begun), time.Time{}, time.Time{}
	m.State = cmp.Or(m.State, model.AgentWaiting)
	return m.begun
}

func (m *machine) counts(outline dialect.Outline) bool {
	if outline.Purpose == dialect.Plain && m.HasTools {
		return slices.ContainsFunc(m.Steps, answeredBy(outline.Results))
	}
	return outline.Purpose != dialect.Aside
}

func answeredBy(results []string) func(step) bool {
	return func(s step) bool { return slices.Contains(results, s.ID) }
}

// closeSteps drops the steps that a request shows to be over, and doubts those that it suggests are.
func (m *machine) closeSteps(outline dialect.Outline) {
	open := len(m.Steps)
	m.Steps = slices.DeleteFunc(m.Steps, answeredBy(outline.Results))
	named := len(outline.Results) > 0
	if outline.Continues && len(m.Steps) == open && (!named || (len(m.requests) == 0 && m.failedAt.IsZero())) {
		// The client does not give ids back as it got them, so the answer is taken for the latest step's.
		for i := len(m.Steps) - 1; i >= 0; i-- {
			if !m.Steps[i].Doubted {
				m.Steps[i].Doubted = true
				break
			}
		}
	}
	for i, s := range m.Steps {
		retold := outline.Purpose == dialect.Chore && !named && !outline.Continues
		left := outline.Prompt != "" && (s.At.Before(m.interruptedAt) || (s.Asks && s.At.Before(m.keyAt)))
		m.Steps[i].Doubted = s.Doubted || retold || left
	}
	if outline.Prompt != "" {
		m.interruptedAt = time.Time{}
	}
}

func (m *machine) ended(now time.Time, number int, outcome gateway.Outcome) {
	at := slices.IndexFunc(m.requests, func(r request) bool { return r.number == number })
	if number == m.suspect && len(outcome.Calls) > 0 {
		// The words were the user's after all.
		m.Task, m.queued, m.submittedAt = m.suspectPrompt, false, time.Time{}
		if at < 0 {
			at, m.requests = len(m.requests), append(m.requests, request{purpose: dialect.Aside})
		}
	}
	if at < 0 {
		return
	}
	ended := m.requests[at]
	m.requests, m.lastWork = slices.Delete(m.requests, at, at+1), now
	wait := pause
	switch {
	case outcome.Transient:
		// Agents double their delay, and add some at random.
		m.failedAt, wait = now, min(reaction+ended.backoff*5/2, maxBackoff)+min(outcome.RetryAfter, maxRetryAfter)
	case len(outcome.Calls) > 0:
		m.open(now, outcome.Calls, ended)
	default:
		m.Steps = slices.DeleteFunc(m.Steps, func(s step) bool { return s.Doubted })
		for i, s := range m.Steps {
			if s.Expires.IsZero() && !s.Asks {
				m.Steps[i].Expires = now.Add(maxOrphaned)
			}
		}
	}
	m.Until = later(m.Until, now.Add(wait))
}

func (m *machine) open(now time.Time, calls []dialect.Call, by request) {
	shown := calls[len(calls)-1]
	opened := step{ID: shown.ID, At: now}
	if at := slices.IndexFunc(calls, asksTheUser); at >= 0 {
		shown, opened.Asks = calls[at], true
	}
	if by.purpose != dialect.Turn && !opened.Asks {
		opened.doubt(now) // An agent may ignore the calls in a reply to a request of its own.
	}
	m.Action = describe(shown)
	if !slices.Contains(by.answered, opened.ID) {
		m.Steps = append(m.Steps[max(0, len(m.Steps)+1-maxSteps):], opened)
	}
}

// pressed takes what the user types, and what `forge send` types for them.
func (m *machine) pressed(now time.Time, pressed key) {
	m.keyAt = now
	switch pressed {
	case submitKey:
		m.submittedAt, m.queued = now, m.State == model.AgentWorking
	case interruptKey:
		m.interruptedAt = now
	case otherKey:
	}
}

// drew takes the agent's output to an attached terminal. No request tells of a tool that the user has interrupted,
// but an agent animates its screen for as long as it works.
func (m *machine) drew(now time.Time) {
	m.drawnAt = now
	if now.Sub(m.keyAt) > 2*pause {
		m.interruptedAt = time.Time{}
	}
}

// detached says that the screen is no longer seen, so its stillness cannot show that a key has stopped the agent.
func (m *machine) detached(now time.Time) {
	for i, s := range m.Steps {
		if !m.interruptedAt.IsZero() && !s.Asks {
			m.Steps[i].doubt(now)
		}
	}
	m.interruptedAt = time.Time{}
}

// advance brings State up to date. It returns when that may next change with no event, or else the zero time.
func (m *machine) advance(now time.Time) (next time.Time) {
	due := func(at time.Time) bool {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
		return !at.After(now)
	}
	if still := later(m.interruptedAt, m.drawnAt); !m.interruptedAt.IsZero() && due(still.Add(pause)) {
		// A reply may have ended, or failed, between the key and the stop.
		m.Steps = slices.DeleteFunc(m.Steps, func(s step) bool { return !s.At.After(still) })
		m.Until, m.interruptedAt, m.failedAt = m.lastWork.Add(pause), time.Time{}, time.Time{}
	}
	m.Steps = slices.DeleteFunc(m.Steps, func(s step) bool { return !s.Expires.IsZero() && due(s.Expires) })
	m.Asking = len(m.requests) > 0

	// An agent that cannot show a question answers it itself, at once.
	asks := slices.ContainsFunc(m.Steps, func(s step) bool { return s.Asks && !s.Doubted && due(s.At.Add(pause)) })
	busy := !due(m.Until) || m.Asking || len(m.Steps) > 0
	state := model.AgentWaiting
	if m.headless || (busy && !asks) {
		state = model.AgentWorking
	}
	if m.State != "" && m.State != state {
		m.State, m.Since = state, now
	}
	return next
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
