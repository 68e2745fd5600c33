package store

import (
	"fmt"
	"time"

	"forge/pkg/api/guestapi"
)

// Opening is a request for a new PR or issue. It is stored before the forge is asked,
// and kept until the item has its records, so that a crash in between leaves no item without them.
type Opening struct {
	ID string `json:"id"`
	// The item is either a session's, or the copy of an issue on GitHub.
	Session string         `json:"session"`
	Origin  *Origin        `json:"origin,omitempty"`
	Draft   guestapi.Draft `json:"draft"`
	At      time.Time      `json:"at"`
	// Process names the supervisor that is seeing to it, if one is.
	Process string `json:"process"`
	// Number is the item's, once that is known.
	Number int64 `json:"number"`
}

func (r Repository) openingsPrefix() string { return fmt.Sprintf("opening/%d", r.ID) }

func (r Repository) opening(id string) Setting[Opening] {
	return Setting[Opening](r.openingsPrefix() + "/" + id)
}

// SetOpening stores an opening, or its new state.
func (r Repository) SetOpening(opening Opening) error {
	return r.opening(opening.ID).Set(r.store, opening)
}

// ForgetOpening removes one.
func (r Repository) ForgetOpening(opening Opening) error {
	return r.opening(opening.ID).Delete(r.store)
}

// Openings returns those that are stored. '0' is the character after '/'.
func (r Repository) Openings() ([]Opening, error) {
	const query = "SELECT document FROM settings WHERE name > ?1 || '/' AND name < ?1 || '0'"
	return documents[Opening](r.store.db.Query(query, r.openingsPrefix()))
}
