package store

import (
	"errors"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Damaged reports whether the file at path is known to be corrupt, or no database. A full disk does not count.
func Damaged(path string) bool {
	db, err := openFile(path, "")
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
