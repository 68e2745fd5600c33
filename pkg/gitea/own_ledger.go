package gitea

import (
	"crypto/rand"
	"maps"
	"strings"
	"sync"

	"forge/pkg/config/privatefile"
	"forge/pkg/model"
)

// ledger lists all that forge has made in a forge that the user runs. A thing is entered before it is made,
// and nothing else there is ever changed. It holds secrets, so it is not in the database, which keeps what it has deleted.
type ledger struct {
	URL      string        `json:"url"`
	Network  model.Network `json:"network"`
	Reviewer account       `json:"reviewer"`
	Owner    account       `json:"owner"`
	// Repositories are by slug.
	Repositories map[string]ledgerEntry `json:"repositories"`
}

// ledgerEntry is one repository, and its agent's account. ID is 0 until the forge has created it.
type ledgerEntry struct {
	ID    int64   `json:"id"`
	Agent account `json:"agent"`
}

// account has an ID and a Token once it is set up.
type account struct {
	ID       int64  `json:"id"`
	Name     string `json:"name"`
	Password string `json:"password"`
	Token    string `json:"token"`
}

// newAccount has a name that nobody can have taken, and a password that meets every rule of complexity.
func newAccount(prefix string) account {
	return account{Name: prefix + strings.ToLower(rand.Text()[:8]), Password: rand.Text() + strings.ToLower(rand.Text()) + "-1"}
}

func (l ledger) account(role string) account {
	if role == Reviewer {
		return l.Reviewer
	}
	return l.Owner
}

type ledgerFile struct {
	path string

	mu      sync.Mutex
	content ledger
}

func (f *ledgerFile) read() ledger {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.content
}

// change leaves the old file or the new, and never alters what read has returned.
func (f *ledgerFile) change(edit func(*ledger)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.content
	next.Repositories = map[string]ledgerEntry{}
	maps.Copy(next.Repositories, f.content.Repositories)
	edit(&next)
	if err := privatefile.WriteJSON(f.path, next); err != nil {
		return err
	}
	f.content = next
	return nil
}
