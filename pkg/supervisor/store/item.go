package store

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"forge/pkg/model"
)

// Reviews returns the records of the repository's items, by number.
func (r tables) Reviews() (map[int64]model.Review, error) {
	const query = "SELECT json_group_object(number, json(document)) FROM reviews WHERE repository = ?"
	return document[map[int64]model.Review](r.store.db.QueryRow(query, r.ID))
}

// ChangeReview updates an item's record in one transaction. change must not use the store.
func (r tables) ChangeReview(number int64, change func(*model.Review)) error {
	var isIndexed bool
	err := r.store.transact(func(tx *sql.Tx) error {
		review, err := readReview(tx, r.ID, number)
		if err != nil {
			return err
		}
		change(&review)
		encoded, err := json.Marshal(review)
		if err == nil {
			_, err = tx.Exec("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)", r.ID, number, string(encoded))
		}
		if err == nil {
			isIndexed, err = indexReview(tx, r.ID, number, review)
		}
		return err
	})
	if isIndexed {
		r.store.IndexChanged(r.ID)
	}
	return err
}

func readReview(tx *sql.Tx, repository, number int64) (model.Review, error) {
	return document[model.Review](tx.QueryRow("SELECT document FROM reviews WHERE repository = ? AND number = ?", repository, number))
}

func (r tables) opening(id string) model.Setting[model.Opening] {
	return model.Setting[model.Opening](fmt.Sprintf("opening/%d/%s", r.ID, id))
}

// SetOpening stores an opening, or its new state.
func (r tables) SetOpening(opening model.Opening) error {
	return r.opening(opening.ID).Set(r.store, opening)
}

// ForgetOpening removes one.
func (r tables) ForgetOpening(opening model.Opening) error {
	return r.opening(opening.ID).Delete(r.store)
}

// Openings returns those that are stored. '0' is the character after '/'.
func (r tables) Openings() ([]model.Opening, error) {
	const query = "SELECT document FROM settings WHERE name > ?1 || '/' AND name < ?1 || '0'"
	return documents[model.Opening](r.store.db.Query(query, fmt.Sprintf("opening/%d", r.ID)))
}

// AddItem records that a session opened a PR or an issue.
func (r tables) AddItem(number int64, session string) error {
	defer r.store.IndexChanged(r.ID)
	_, err := r.store.db.Exec("INSERT OR REPLACE INTO items VALUES (?, ?, ?)", r.ID, number, session)
	return err
}

// Items returns the numbers of the PRs and issues that a session opened.
func (r tables) Items(session string) ([]int64, error) {
	return column[int64](r.store.db.Query("SELECT number FROM items WHERE repository = ? AND session = ? ORDER BY number", r.ID, session))
}

// Opener returns the name of the session that opened an item, or "" if there is none.
func (r tables) Opener(number int64) (session string, err error) {
	err = r.store.db.QueryRow("SELECT session FROM items WHERE repository = ? AND number = ?", r.ID, number).Scan(&session)
	return session, ignoreNoRows(err)
}

// Numbers returns the numbers of the items that anything is recorded about, in order.
func (r tables) Numbers() ([]int64, error) {
	return column[int64](r.store.db.Query(`SELECT number FROM items WHERE repository = ?1
		UNION SELECT number FROM reviews WHERE repository = ?1 ORDER BY number`, r.ID))
}
