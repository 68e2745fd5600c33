package store

import (
	"fmt"

	"forge/pkg/model"
)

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
