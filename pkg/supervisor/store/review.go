package store

import (
	"database/sql"
	"encoding/json"

	"forge/pkg/model"
)

// Reviews returns the records of the repository's items, by number.
func (r tables) Reviews() (map[int64]model.Review, error) {
	rows, err := r.store.db.Query("SELECT number, document FROM reviews WHERE repository = ?", r.ID)
	if err != nil {
		return nil, err
	}
	reviews := map[int64]model.Review{}
	_, err = collect(rows, func(review *model.Review) error {
		var number int64
		var encoded []byte
		if err := rows.Scan(&number, &encoded); err != nil {
			return err
		}
		err := json.Unmarshal(encoded, review)
		reviews[number] = *review
		return err
	})
	return reviews, err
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
