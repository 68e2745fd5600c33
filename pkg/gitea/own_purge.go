package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"forge/pkg/config/privatefile"
)

// Purge deletes the repositories and accounts that are recorded below dir, and returns a failure for each forge where some stay.
func Purge(ctx context.Context, dir string, state Store) (failures []error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		o, err := newOwn(filepath.Join(dir, entry.Name()), "", state)
		if err == nil {
			err = o.purge(ctx)
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// purge knows each thing by its id, never by its name alone.
func (o *own) purge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	known := o.ledger.read()
	if known.Owner.ID == 0 {
		return nil
	}
	var failures error
	owner := o.forge.client(ctx, credential{token: known.Owner.Token})
	for slug, held := range known.Repositories {
		found, res, err := owner.GetRepo(Owner, slug)
		if err == nil && found.ID == held.ID {
			_, err = owner.DeleteRepo(Owner, slug)
		} else if hasStatus(res, http.StatusNotFound) {
			err = nil
		}
		if failures = errors.Join(err, o.deleteAccount(ctx, held.Agent)); failures != nil {
			break
		}
	}
	if failures == nil {
		failures = o.deleteAccount(ctx, known.Owner)
	}
	if failures != nil {
		return fmt.Errorf("the accounts %s* and their repositories stay at %s: %w", known.Owner.Name, o.url, failures)
	}
	return privatefile.Remove(o.ledger.path)
}

// deleteAccount fails for one that still owns a repository.
func (o *own) deleteAccount(ctx context.Context, made account) error {
	user, res, err := o.asUser(ctx).GetUserInfo(made.Name)
	if hasStatus(res, http.StatusNotFound) || (err == nil && user.ID != made.ID) {
		return nil
	}
	if err == nil {
		_, err = o.asUser(ctx).AdminDeleteUser(made.Name)
	}
	return err
}
