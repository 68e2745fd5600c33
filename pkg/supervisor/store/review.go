package store

import (
	"database/sql"
	"encoding/json"

	"forge/pkg/model"
)

// Reviews returns the records of the repository's items, by number.
func (r tables) Reviews() (map[int64]model.Review, error) {
	const query = "SELECT json_group_object(number, json(document)) FROM reviews WHERE repository = ?"
	return document[map[int64]model.Review](r.store.db.QueryRow(query, r.ID))
}

// ChangeReview updates an item's record in one transaction. change must not use the store.
func (r tables) ChangeReview(number int64, change func(*model.Review)) error {
	return r.store.transact(func(tx *sql.Tx) error {
		review, err := document[model.Review](tx.QueryRow("SELECT document FROM reviews WHERE repository = ? AND number = ?", r.ID, number))
		if err != nil {
			return err
		}
		change(&review)
		encoded, err := json.Marshal(review)
		if err == nil {
			_, err = tx.Exec("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)", r.ID, number, string(encoded))
		}
		return err
	})
}
