package store

import (
	"database/sql"
	"encoding/json"

	"forge/pkg/model"
	"forge/pkg/supervisor/events"
)

// AddJob records a new job, and sets its ID.
func (s *Store) AddJob(job *model.Job) error {
	return s.transact(func(tx *sql.Tx) error {
		if err := tx.QueryRow("INSERT INTO jobs (active, document) VALUES (0, '{}') RETURNING id").Scan(&job.ID); err != nil {
			return err
		}
		return writeJob(tx, *job)
	})
}

// UpdateJob replaces a job's record, and adds entries to the audit log in the same transaction.
func (s *Store) UpdateJob(job model.Job, entries ...model.Event) error {
	defer s.Stream.Publish(events.Jobs())
	return s.transact(func(tx *sql.Tx) error {
		if err := writeJob(tx, job); err != nil {
			return err
		}
		return writeEvents(tx, entries)
	})
}

func writeJob(tx *sql.Tx, job model.Job) error {
	encoded, err := json.Marshal(job)
	if err == nil {
		_, err = tx.Exec("UPDATE jobs SET active = ?, document = ? WHERE id = ?", job.Active(), string(encoded), job.ID)
	}
	return err
}

// ForgetJob removes a job's record.
func (s *Store) ForgetJob(id int64) error {
	defer s.Stream.Publish(events.Jobs())
	_, err := s.db.Exec("DELETE FROM jobs WHERE id = ?", id)
	return err
}

// Job returns the record, whose ID is 0 if there is none.
func (s *Store) Job(id int64) (model.Job, error) {
	return document[model.Job](s.db.QueryRow("SELECT document FROM jobs WHERE id = ?", id))
}

// Jobs returns every job, oldest first.
func (s *Store) Jobs() ([]model.Job, error) {
	return documents[model.Job](s.db.Query("SELECT document FROM jobs ORDER BY id"))
}

// ActiveJobs returns those that have not ended, oldest first.
func (s *Store) ActiveJobs() ([]model.Job, error) {
	return documents[model.Job](s.db.Query("SELECT document FROM jobs WHERE active = 1 ORDER BY id"))
}

// Each of these reads an index, so that it costs no more after many jobs.
const (
	jobsOfOrder = `SELECT document FROM jobs WHERE document ->> 'order' = ?1 ORDER BY id`
	jobsOnIssue = `SELECT document FROM jobs WHERE id IN (
		SELECT id FROM jobs WHERE document ->> 'slug' = ?1 AND document ->> 'issue' = nullif(?2, 0) UNION
		SELECT id FROM jobs WHERE document ->> 'slug' = ?1 AND document ->> 'origin' = nullif(?3, '')) ORDER BY id`
	// Of the characters that a name can have, only the hyphen sorts before the full stop.
	jobNames = `SELECT DISTINCT document ->> 'name' FROM jobs WHERE document ->> 'name' >= ?1 AND document ->> 'name' < ?1 || '.'`
)

// JobsOfOrder returns those that one command queued, oldest first.
func (s *Store) JobsOfOrder(order string) ([]model.Job, error) {
	return documents[model.Job](s.db.Query(jobsOfOrder, order))
}

// JobsOnIssue returns a repository's jobs that have an issue's ID or its origin, oldest first.
func (s *Store) JobsOnIssue(slug string, issue int64, origin string) ([]model.Job, error) {
	return documents[model.Job](s.db.Query(jobsOnIssue, slug, issue, origin))
}

// JobNames returns the names of jobs that are stem, or that go on from it with a hyphen.
func (s *Store) JobNames(stem string) ([]string, error) {
	return column[string](s.db.Query(jobNames, stem))
}
