package store

import (
	"database/sql"
	"encoding/json"

	"forge/pkg/model"
)

// Incoming lists the changes to a session's branches that its checkout has yet to take.
func Incoming(session string) model.Setting[[]model.Incoming] {
	return model.Setting[[]model.Incoming]("incoming to " + session)
}

// ChangeIncoming updates that list in one transaction. change must not use the store.
func (s *Store) ChangeIncoming(session string, change func([]model.Incoming) []model.Incoming) error {
	return s.transact(func(tx *sql.Tx) error {
		name := string(Incoming(session))
		list, err := document[[]model.Incoming](tx.QueryRow("SELECT document FROM settings WHERE name = ?", name))
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(change(list))
		if err == nil {
			_, err = tx.Exec("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, string(encoded))
		}
		return err
	})
}
