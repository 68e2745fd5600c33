package store

import (
	"database/sql"
	"encoding/json"
	"time"
)

// The verdicts of an event.
const (
	Allow = "allow"
	Deny  = "deny"
)

// Event is one entry of a session's record. Its JSON is what `forge logs --json` prints.
type Event struct {
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	// Actor is agent, user or forge.
	Actor   string `json:"actor"`
	Kind    string `json:"kind"`
	Verdict string `json:"verdict"`
	Target  string `json:"target"`
	Reason  string `json:"reason"`
	Rule    string `json:"rule,omitempty"`
	// Grant is the one that would have allowed a request.
	Grant string `json:"grant,omitempty"`

	InputTokens  int64 `json:"inputTokens,omitempty"`
	OutputTokens int64 `json:"outputTokens,omitempty"`
	// Estimated marks tokens of a reply that was cut off before the server counted them.
	Estimated bool     `json:"estimated,omitempty"`
	Tools     []string `json:"tools,omitempty"`
	Bytes     int64    `json:"bytes,omitempty"`
	// Count is how many events this one stands for, when that is more than one.
	Count int64 `json:"count,omitempty"`
}

// Tally adds up a session's events of one kind and verdict.
type Tally struct {
	Kind, Verdict                           string
	Count, InputTokens, OutputTokens, Bytes int64
}

// AddEvents appends to the record.
func (s *Store) AddEvents(events []Event) error {
	return s.transact(func(tx *sql.Tx) error { return writeEvents(tx, events) })
}

func writeEvents(tx *sql.Tx, events []Event) error {
	for _, event := range events {
		encoded, err := json.Marshal(event)
		if err != nil {
			return err
		}
		const insert = "INSERT INTO events (session, at, document) VALUES (?, ?, ?)"
		if _, err := tx.Exec(insert, event.Session, event.Time.UnixNano(), string(encoded)); err != nil {
			return err
		}
	}
	return nil
}

// Events returns the next few events of a session after a position, which starts at 0, and the position that follows them.
func (s *Store) Events(session string, after int64) ([]Event, int64, error) {
	rows, err := s.db.Query("SELECT id, document FROM events WHERE session = ? AND id > ? ORDER BY id LIMIT 200", session, after)
	if err != nil {
		return nil, after, err
	}
	events, err := collect(rows, func(event *Event) error {
		var encoded []byte
		if err := rows.Scan(&after, &encoded); err != nil {
			return err
		}
		return json.Unmarshal(encoded, event)
	})
	return events, after, err
}

// Targets returns the first few different targets of what a session was allowed, of one kind, and how many there are.
func (s *Store) Targets(session, kind string, few int) (first []string, count int, err error) {
	all, err := texts(s.db.Query(`SELECT DISTINCT document ->> 'target' FROM events
WHERE session = ? AND document ->> 'kind' = ? AND document ->> 'verdict' = 'allow'`, session, kind))
	return all[:min(few, len(all))], len(all), err
}

// Tallies adds up a session's events from a time on.
func (s *Store) Tallies(session string, since time.Time) ([]Tally, error) {
	rows, err := s.db.Query(`
SELECT document ->> 'kind', document ->> 'verdict', sum(coalesce(document ->> 'count', 1)), sum(coalesce(document ->> 'inputTokens', 0)),
	sum(coalesce(document ->> 'outputTokens', 0)), sum(coalesce(document ->> 'bytes', 0))
FROM events WHERE session = ? AND at >= ? GROUP BY 1, 2 ORDER BY 1, 2`, session, since.UnixNano())
	if err != nil {
		return nil, err
	}
	return collect(rows, func(t *Tally) error {
		return rows.Scan(&t.Kind, &t.Verdict, &t.Count, &t.InputTokens, &t.OutputTokens, &t.Bytes)
	})
}
