package store

import (
	"database/sql"
	"encoding/json"
	"slices"
	"sync"

	"forge/pkg/model"
	"forge/pkg/supervisor/events"
)

// indexCache holds each repository's index, decoded, until it changes.
type indexCache struct {
	mu       sync.Mutex
	items    map[int64][]model.Indexed
	revision int64
}

// IndexRevision grows whenever an indexed item changes.
func (s *Store) IndexRevision() int64 {
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	return s.index.revision
}

// everyRepository is no repository's ID.
const everyRepository = -1

// IndexChanged follows a write that has changed a repository's indexed items, or made them no longer count.
func (s *Store) IndexChanged(repository int64) {
	defer s.Stream.Publish(events.Items())
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	s.index.revision++
	delete(s.index.items, repository)
	if repository == everyRepository {
		clear(s.index.items)
	}
}

// Indexed returns a repository's items in the order of their numbers. The caller must not change them.
func (s *Store) Indexed(repository int64) ([]model.Indexed, error) {
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	if items, cached := s.index.items[repository]; cached {
		return items, nil
	}
	rows, err := s.db.Query(`SELECT item, review, coalesce(session, '') FROM item_index LEFT JOIN items USING (repository, number)
		WHERE repository = ? ORDER BY number`, repository)
	items, err := collect(rows, err, func(indexed *model.Indexed) error {
		var item, review []byte
		if err := rows.Scan(&item, &review, &indexed.Session); err != nil {
			return err
		}
		if err := json.Unmarshal(item, indexed); err != nil {
			return err
		}
		return json.Unmarshal(review, &indexed.Review)
	})
	if err != nil {
		return nil, err
	}
	if s.index.items == nil {
		s.index.items = map[int64][]model.Indexed{}
	}
	s.index.items[repository] = items
	return items, nil
}

// SetIndexed makes items all that a repository's index has. It writes only those that differ. Calls for one repository take turns.
func (s *Store) SetIndexed(repository int64, items []model.Indexed) error {
	before, err := s.Indexed(repository)
	if err != nil {
		return err
	}
	left := map[int64]model.Indexed{}
	for _, item := range before {
		left[item.Number] = item
	}
	changed := slices.DeleteFunc(slices.Clone(items), func(item model.Indexed) bool {
		old, known := left[item.Number]
		delete(left, item.Number)
		return known && old.Content() == item.Content() && old.State == item.State && old.Updated.Equal(item.Updated)
	})
	if len(changed)+len(left) == 0 {
		return nil
	}
	defer s.IndexChanged(repository)
	return s.transact(func(tx *sql.Tx) error {
		for number := range left {
			if _, err := tx.Exec("DELETE FROM item_index WHERE repository = ? AND number = ?", repository, number); err != nil {
				return err
			}
		}
		for _, item := range changed {
			if err := writeIndexed(tx, repository, item); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeIndexed(tx *sql.Tx, repository int64, item model.Indexed) error {
	review, err := readReview(tx, repository, item.Number)
	if err != nil {
		return err
	}
	brief, err := json.Marshal(review.Brief())
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(item)
	if err == nil {
		_, err = tx.Exec("INSERT OR REPLACE INTO item_index VALUES (?, ?, ?, ?)", repository, item.Number, string(encoded), string(brief))
	}
	return err
}

// indexReview reports whether the index has changed. It has not for a page that was only shown, or an item that it lacks.
func indexReview(tx *sql.Tx, repository, number int64, review model.Review) (changed bool, err error) {
	brief, err := json.Marshal(review.Brief())
	if err != nil {
		return false, err
	}
	const update = "UPDATE item_index SET review = ?3 WHERE repository = ?1 AND number = ?2 AND review != ?3"
	result, err := tx.Exec(update, repository, number, string(brief))
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// ForgeSlugs returns the name of every repository that has been in the forge, with history or without.
func (s *Store) ForgeSlugs() ([]string, error) {
	return column[string](s.db.Query("SELECT DISTINCT slug FROM repositories"))
}

// LatestPath returns the folder of a repository's newest session, or "" if it has none.
func (s *Store) LatestPath(slug string) (path string, err error) {
	const query = "SELECT document ->> 'path' FROM sessions WHERE document ->> 'slug' = ? ORDER BY rowid DESC LIMIT 1"
	err = s.db.QueryRow(query, slug).Scan(&path)
	return path, ignoreNoRows(err)
}

// FailedJobs returns those that have failed, unless a later job has the same session, issue or task, or the user has
// resumed the session since. The oldest is first.
func (s *Store) FailedJobs() ([]model.Job, error) {
	return documents[model.Job](s.db.Query(`SELECT document FROM jobs AS j WHERE document ->> 'failed' = 1
		AND NOT EXISTS (SELECT 1 FROM jobs WHERE document ->> 'name' = j.document ->> 'name' AND id > j.id)
		AND NOT EXISTS (SELECT 1 FROM jobs WHERE document ->> 'slug' = j.document ->> 'slug'
			AND document ->> 'issue' = nullif(j.document ->> 'issue', 0) AND id > j.id)
		AND NOT EXISTS (SELECT 1 FROM jobs WHERE document ->> 'slug' = j.document ->> 'slug'
			AND document ->> 'title' = j.document ->> 'title' AND j.document ->> 'issue' = 0 AND j.document ->> 'pull' = 0
			AND document ->> 'order' != j.document ->> 'order' AND id > j.id)
		AND NOT EXISTS (SELECT 1 FROM sessions WHERE name = j.document ->> 'name' AND document ->> 'turn' IS NULL
			AND unixepoch(document ->> 'runAt', 'subsec') > unixepoch(j.document ->> 'queuedAt', 'subsec'))
		ORDER BY id`))
}

// PlaceOf returns the user's repository that a forge's repository is a copy of, or "", and its place in SlugsOf.
func (s *Store) PlaceOf(forgeSlug string) (slug string, place int, err error) {
	err = s.db.QueryRow(`SELECT parent, ordinal FROM annexes WHERE slug = ?1
		UNION ALL SELECT slug, 0 FROM repositories WHERE slug = ?1 ORDER BY 2 DESC LIMIT 1`, forgeSlug).Scan(&slug, &place)
	return slug, place, ignoreNoRows(err)
}
