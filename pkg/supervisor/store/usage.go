package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"forge/pkg/model"
)

// maxStarts bounds a Usage, however long the past is.
const maxStarts = 100

// A job on a PR begins from the agent's commit, so the job's record speaks for its session, with where the PR forks.
const startsQuery = `
WITH starts (slug, at, path, repository, id) AS (
	SELECT document ->> 'slug', document ->> 'startedAt', document ->> 'path',
		document ->> 'repositoryId', document ->> 'commit'
	FROM sessions WHERE name NOT IN (SELECT document ->> 'name' FROM jobs)
	UNION ALL
	SELECT document ->> 'slug', document ->> 'queuedAt', document ->> 'path', document ->> '$.footing.repositoryId',
		coalesce(document ->> '$.footing.fork', document ->> '$.footing.commit')
	FROM jobs
	UNION ALL
	SELECT slug, strftime('%Y-%m-%dT%H:%M:%SZ', created, 'unixepoch'), '', 0, ''
	FROM repositories WHERE slug NOT IN (SELECT slug FROM annexes))
SELECT slug, at, path, coalesce(original, id) FROM starts LEFT JOIN stand_ins USING (repository, id)
WHERE slug != '' ORDER BY slug, unixepoch(at, 'subsec') DESC`

// ReadUsage reads the state at path as it is, beside a supervisor that may have it open. No state has no usage.
func ReadUsage(ctx context.Context, path string) ([]model.Usage, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return nil, nil
	}
	db, err := openFile(path, "mode=rw&_pragma=busy_timeout(10000)")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	all, err := readUsage(ctx, db)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return all, nil
}

func readUsage(ctx context.Context, db *sql.DB) ([]model.Usage, error) {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == 0 {
		return nil, err
	}
	// Format 1 has no jobs, and migrating is for the supervisor. A temporary table is not in the file.
	if version == 1 {
		if _, err := db.ExecContext(ctx, "CREATE TEMP TABLE jobs (document TEXT)"); err != nil {
			return nil, err
		}
	}
	rows, err := db.QueryContext(ctx, startsQuery)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []model.Usage
	for rows.Next() {
		var slug, at string
		var start model.UsageStart
		if err := rows.Scan(&slug, &at, &start.Path, &start.Commit); err != nil {
			return nil, err
		}
		if start.At, err = time.Parse(time.RFC3339, at); err != nil {
			return nil, err
		}
		if len(all) == 0 || all[len(all)-1].Slug != slug {
			all = append(all, model.Usage{Slug: slug})
		}
		addStart(&all[len(all)-1], start)
	}
	return all, rows.Err()
}

func addStart(u *model.Usage, start model.UsageStart) {
	repeated := slices.ContainsFunc(u.Starts, func(later model.UsageStart) bool {
		return later.Path == start.Path && later.Commit == start.Commit
	})
	if !repeated && len(u.Starts) < maxStarts {
		u.Starts = append(u.Starts, start)
	}
}
