package store

import "crypto/rand"

// Message is something that the user has sent to a session. It is kept until the model has been given it.
type Message struct {
	ID int64
	// Token is random, so that no other text can pass for the message.
	Token string
	Text  string
}

// AddMessage keeps a message for a session.
func (s *Store) AddMessage(session, text string) error {
	_, err := s.db.Exec("INSERT INTO messages (session, token, text) VALUES (?, ?, ?)", session, rand.Text()[:8], text)
	return err
}

// Messages returns those that wait for a session, oldest first.
func (s *Store) Messages(session string) ([]Message, error) {
	rows, err := s.db.Query("SELECT id, token, text FROM messages WHERE session = ? ORDER BY id", session)
	return collect(rows, err, func(m *Message) error { return rows.Scan(&m.ID, &m.Token, &m.Text) })
}

// ForgetMessage removes one that has arrived.
func (s *Store) ForgetMessage(id int64) error {
	_, err := s.db.Exec("DELETE FROM messages WHERE id = ?", id)
	return err
}

// ForgetMessages removes all of a session's.
func (s *Store) ForgetMessages(session string) error {
	_, err := s.db.Exec("DELETE FROM messages WHERE session = ?", session)
	return err
}
