package store

import (
	"database/sql"
	"errors"
	"net/url"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Damaged reports whether the file at path is known to be no sound database. A full disk is no damage.
func Damaged(path string) bool {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String())
	if err != nil {
		return false
	}
	defer func() { _ = db.Close() }()
	var verdict string
	err = db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict)
	if failure, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite {
		primary := failure.Code() & 0xff
		return primary == codes.SQLITE_CORRUPT || primary == codes.SQLITE_NOTADB
	}
	return err == nil && verdict != "ok"
}
