package store

import (
	"database/sql"
	"encoding/json"

	"forge/pkg/model"
)

// AddSession records a new session, and reports false if its name is taken.
func (s *Store) AddSession(session model.Session) (bool, error) {
	return s.writeSession("INSERT OR IGNORE INTO sessions VALUES (?1, ?2, ?3)", session)
}

// RenewSession replaces a session's record, and makes it the newest.
func (s *Store) RenewSession(session model.Session) error {
	_, err := s.writeSession("INSERT OR REPLACE INTO sessions VALUES (?1, ?2, ?3)", session)
	return err
}

// UpdateSession replaces a session's record.
func (s *Store) UpdateSession(session model.Session) error {
	_, err := s.writeSession("UPDATE sessions SET workspace = ?2, document = ?3 WHERE name = ?1", session)
	return err
}

func (s *Store) writeSession(statement string, session model.Session) (bool, error) {
	encoded, err := json.Marshal(session)
	if err != nil {
		return false, err
	}
	written, err := s.db.Exec(statement, session.Name, string(session.Workspace), string(encoded))
	if err != nil {
		return false, err
	}
	count, err := written.RowsAffected()
	return count == 1, err
}

// ForgetSession removes a session's record, and frees its name and those of its branches.
func (s *Store) ForgetSession(name string) error {
	return s.transact(func(tx *sql.Tx) error {
		for _, statement := range []string{"DELETE FROM branches WHERE session = ?", "DELETE FROM items WHERE session = ?", "DELETE FROM events WHERE session = ?"} {
			if _, err := tx.Exec(statement, name); err != nil {
				return err
			}
		}
		_, err := tx.Exec("DELETE FROM sessions WHERE name = ?", name)
		return err
	})
}

// Session returns the record, whose Name is empty if there is none.
func (s *Store) Session(name string) (model.Session, error) {
	return document[model.Session](s.db.QueryRow("SELECT document FROM sessions WHERE name = ?", name))
}

// Sessions returns every session, oldest first.
func (s *Store) Sessions() ([]model.Session, error) {
	return documents[model.Session](s.db.Query("SELECT document FROM sessions ORDER BY rowid"))
}

// RecentSessions returns those that have a workspace or a job that has not ended, oldest first.
func (s *Store) RecentSessions() ([]model.Session, error) {
	return documents[model.Session](s.db.Query(`SELECT document FROM sessions WHERE rowid IN (
		SELECT rowid FROM sessions WHERE workspace IN ('unsaved', 'saved')
		UNION SELECT rowid FROM sessions WHERE name IN (SELECT document ->> 'name' FROM jobs WHERE active = 1)) ORDER BY rowid`))
}

// SessionsWithWorkspace returns the sessions that may still have something on the engine, oldest first.
func (s *Store) SessionsWithWorkspace() ([]model.Session, error) {
	return documents[model.Session](s.db.Query("SELECT document FROM sessions WHERE workspace IN ('unsaved', 'saved') ORDER BY rowid"))
}
