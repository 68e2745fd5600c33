package backup

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
)

func TestTheDatabaseIsCopiedWholeWhileItIsWritten(t *testing.T) {
	for name, meanwhile := range map[string]string{
		"the log grows":         "INSERT INTO first VALUES (1); INSERT INTO second VALUES (1)",
		"the log starts afresh": "INSERT INTO first VALUES (1); PRAGMA wal_checkpoint(RESTART); INSERT INTO second VALUES (1)",
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.sh("rm volume/data/gitea.db; mkfifo copied written; touch once")
			file := filepath.Join(s.volume.Data, "gitea.db")
			live, err := sql.Open("sqlite", file+"?_pragma=journal_mode(WAL)")
			s.must(err)
			defer func() { s.must(live.Close()) }()
			_, err = live.Exec("CREATE TABLE first (n); CREATE TABLE second (n); PRAGMA wal_checkpoint(RESTART)")
			s.must(err)

			// This cp stops once, between the database and its log.
			testenv.WriteTree(t, s.dir, map[string]string{"bin/cp": fmt.Sprintf(
				"#!/bin/sh\n%s \"$@\"; cd '%s'; if rm once 2>/dev/null; then echo > copied; cat written >/dev/null; fi",
				s.sh("command -v cp"), s.dir)})
			t.Setenv("PATH", filepath.Join(s.dir, "bin")+":"+os.Getenv("PATH"))
			written := make(chan error)
			go func() {
				_, waitErr := os.ReadFile(filepath.Join(s.dir, "copied"))
				_, err := live.Exec(meanwhile)
				written <- errors.Join(waitErr, err, os.WriteFile(filepath.Join(s.dir, "written"), nil, 0o600))
			}()
			s.flush()
			s.must(<-written)

			s.losesVolume()
			s.must(s.Prepare(t.Context()))
			restored, err := sql.Open("sqlite", file)
			s.must(err)
			defer func() { s.must(restored.Close()) }()
			var rows int
			s.must(restored.QueryRow("SELECT (SELECT count(*) FROM first) + (SELECT count(*) FROM second)").Scan(&rows))
			equal(s, "the number of rows", rows, 2)
		})
	}
}

func TestOnlyAnEmptyVolumeIsGivenTheDatabase(t *testing.T) {
	s := newScene(t)
	s.sh("mkdir volume/data/attachments; echo picture > volume/data/attachments/a")
	s.flush()
	s.sh("echo newer > volume/data/gitea.db")
	s.must(s.Prepare(t.Context()))
	equal(s, "the database", s.sh("cat volume/data/gitea.db"), "newer")
	equal(s, "whether the repository is lost", s.Lost(slug), false)

	s.losesVolume()
	s.sh("cp backup/*/database.tar.gz sound; truncate -s 60 backup/*/database.tar.gz")
	equal(s, "whether a damaged backup is refused", s.Prepare(t.Context()) != nil, true)
	s.sh("test ! -e volume/data/gitea.db; cp sound backup/*/database.tar.gz")
	s.must(s.Prepare(t.Context()))
	equal(s, "the files", s.sh("cd volume/data; cat gitea.db attachments/a; ls .."), "items\npicture\ndata\ngit")
	equal(s, "whether the repository is lost", s.Lost(slug), true)
}

func TestAVolumeThatIsAboutToBeRestoredIsNoFailure(t *testing.T) {
	s := newScene(t)
	s.flush()
	s.sh("cp backup/*/database.tar.gz before; rm -r volume")
	s.Edited()
	s.must(s.Flush(t.Context()))
	s.must(s.Failure())
	s.sh("cmp before backup/*/database.tar.gz")
}

func TestEachEnginesForgeHasItsOwnBackup(t *testing.T) {
	s := newScene(t)
	s.flush()
	on := func(address string) *Backup {
		b := Open(s.root, address, s.volume, s.store, slog.New(slog.DiscardHandler))
		b.Close()
		return b
	}
	equal(s, "whether another engine has a backup", on("unix:///other.sock").Exists(), false)

	// The same engine may have a second address.
	s.must(on("unix:///alias.sock").Flush(t.Context()))
	equal(s, "the folder", on("unix:///alias.sock").path(), s.path())

	// The user moves it to a new engine, in an editor of their choice.
	s.sh(`printf '\xef\xbb\xbfunix:///new.sock\r\n' > backup/*/engine`)
	equal(s, "whether the new engine has it", on("unix:///new.sock").Exists(), true)
}
