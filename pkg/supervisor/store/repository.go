package store

import (
	"database/sql"
	"strings"
	"time"

	"forge/pkg/gitea"
	"forge/pkg/model"
)

// tables are one repository's rows.
type tables struct {
	store *Store
	ID    int64
}

// FindRepository returns the record, whose ID is 0 if there is none.
func (s *Store) FindRepository(slug string, created time.Time) (gitea.Record, error) {
	return s.repository(s.db.QueryRow("SELECT id, slug, agent_token FROM repositories WHERE slug = ? AND created = ?", slug, created.Unix()))
}

// RepositoryByID returns the record, whose ID is 0 if there is none.
func (s *Store) RepositoryByID(id int64) (gitea.Record, error) {
	return s.repository(s.db.QueryRow("SELECT id, slug, agent_token FROM repositories WHERE id = ?", id))
}

// AddRepository records a repository that is fully set up.
func (s *Store) AddRepository(slug string, created time.Time, agentToken string) (gitea.Record, error) {
	return s.repository(s.db.QueryRow("INSERT INTO repositories (slug, created, agent_token) VALUES (?, ?, ?) RETURNING id, slug, agent_token",
		slug, created.Unix(), agentToken))
}

func (s *Store) repository(row *sql.Row) (record gitea.Record, err error) {
	err = row.Scan(&record.ID, &record.Slug, &record.AgentToken)
	record.Tables = tables{s, record.ID}
	return record, ignoreNoRows(err)
}

// Branch returns the record of a branch, whose Name is empty if nobody has claimed it.
func (r tables) Branch(name string) (b model.Branch, err error) {
	row := r.store.db.QueryRow("SELECT name, session, local FROM branches WHERE repository = ? AND name = ?", r.ID, name)
	err = row.Scan(&b.Name, &b.Session, &b.Local)
	return b, ignoreNoRows(err)
}

// Branches returns the branches of a session, or with an empty name the user's.
func (r tables) Branches(session string) ([]model.Branch, error) {
	rows, err := r.store.db.Query("SELECT name, session, local FROM branches WHERE repository = ? AND session = ? ORDER BY name", r.ID, session)
	return collect(rows, err, func(b *model.Branch) error { return rows.Scan(&b.Name, &b.Session, &b.Local) })
}

// ClaimBranch records whose a branch is, and reports false if it is someone else's. Git cannot hold
// both a and a/b, so a claim also covers the names above and below it.
func (r tables) ClaimBranch(b model.Branch) (claimed bool, err error) {
	if existing, err := r.Branch(b.Name); err != nil || existing.Name != "" {
		return existing == b, err
	}
	// Every session adds a branch, so each question uses the index. '0' is the character after '/'.
	err = r.store.transact(func(tx *sql.Tx) error {
		var taken bool
		err := tx.QueryRow("SELECT EXISTS (SELECT 1 FROM branches WHERE repository = ? AND name > ? AND name < ?)", r.ID, b.Name+"/", b.Name+"0").Scan(&taken)
		for end := len(b.Name); end > 0 && !taken && err == nil; end = strings.LastIndexByte(b.Name[:end], '/') {
			err = tx.QueryRow("SELECT EXISTS (SELECT 1 FROM branches WHERE repository = ? AND name = ?)", r.ID, b.Name[:end]).Scan(&taken)
		}
		if claimed = !taken && err == nil; claimed {
			_, err = tx.Exec("INSERT INTO branches VALUES (?, ?, ?, ?)", r.ID, b.Name, b.Session, b.Local)
		}
		return err
	})
	return claimed && err == nil, err
}

// AddStandIn records that a root commit of the forge stands in for one of the user's, or for none.
func (r tables) AddStandIn(id, original string) error {
	_, err := r.store.db.Exec("INSERT OR REPLACE INTO stand_ins VALUES (?, ?, ?)", r.ID, id, original)
	return err
}

// StandIns returns what AddStandIn recorded.
func (r tables) StandIns() (map[string]string, error) {
	const query = "SELECT json_group_object(id, original) FROM stand_ins WHERE repository = ?"
	return document[map[string]string](r.store.db.QueryRow(query, r.ID))
}

// Slugs returns the name of every repository of the user's that has been in the forge.
func (s *Store) Slugs() ([]string, error) {
	return column[string](s.db.Query("SELECT slug FROM repositories EXCEPT SELECT slug FROM annexes UNION SELECT parent FROM annexes"))
}

// AddNoHistoryCopy records that slug holds one state of the repository parent, without its history.
func (s *Store) AddNoHistoryCopy(parent, slug string) error {
	_, err := s.db.Exec("INSERT OR IGNORE INTO annexes SELECT ?1, count(*) + 1, ?2 FROM annexes WHERE parent = ?1", parent, slug)
	return err
}

// SlugsOf returns parent, then its annexes in the order that they were made.
func (s *Store) SlugsOf(parent string) ([]string, error) {
	annexes, err := column[string](s.db.Query("SELECT slug FROM annexes WHERE parent = ? ORDER BY ordinal", parent))
	return append([]string{parent}, annexes...), err
}
