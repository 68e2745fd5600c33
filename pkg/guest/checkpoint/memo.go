package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"forge/pkg/git/worktree"
)

const (
	memosFolder = "forge-large"
	// clockTick is longer than a tick of the clock that files get their times from.
	clockTick = 50 * time.Millisecond
)

// memo remembers the copy of a large file, so that it is read again only when it has changed.
type memo struct {
	Location string
	// Stamp is empty if the file changed while it was read.
	Stamp    string
	Mode, ID string
	At       time.Time
}

func fileStamp(info os.FileInfo) string {
	return fmt.Sprintf("%d %d %d", info.Mode(), info.Size(), changeTime(info).UnixNano())
}

func (s saver) memoPath(location string) string {
	return filepath.Join(s.gitDir, memosFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(location))))
}

func (s saver) writeMemo(copied memo) {
	_ = os.Mkdir(filepath.Join(s.gitDir, memosFolder), 0o700)
	writeJSON(s.memoPath(copied.Location), copied)
}

// tidyMemos forgets the files that are gone, and returns the blobs of the rest.
func (s saver) tidyMemos() (blobs []string) {
	files, _ := os.ReadDir(filepath.Join(s.gitDir, memosFolder))
	for _, file := range files {
		path := filepath.Join(s.gitDir, memosFolder, file.Name())
		if copied := readJSON[memo](path); exists(copied.Location) {
			blobs = append(blobs, copied.ID)
		} else {
			_ = os.Remove(path)
		}
	}
	return blobs
}

// readJSON and writeJSON keep what only saves time, so a file that is missing or cut short is the zero value.
func readJSON[T any](path string) (value T) {
	content, _ := os.ReadFile(path) //nolint:gosec // the guest reads as the agent does
	_ = json.Unmarshal(content, &value)
	return value
}

func writeJSON[T any](path string, value T) {
	if content, err := json.Marshal(value); err == nil {
		_ = os.WriteFile(path, content, 0o600)
	}
}

// copyFile stores a file as a blob. Git maps a file into memory and dies when that shrinks, so it gets the bytes instead.
// A file too large for that it reads in pieces.
func copyFile(ctx context.Context, file largeFile) (memo, error) {
	time.Sleep(min(clockTick, clockTick-time.Since(changeTime(file.info))))
	began := time.Now()
	before, err := os.Lstat(file.location())
	if err != nil {
		return memo{}, err
	}
	repo := worktree.Configured(file.scan.git, "core.safecrlf=false", "core.compression=1")
	var content io.Reader
	args := []string{"hash-object", "-w", "--stdin", "--path=" + file.path}
	if before.Size() > inlineBytes {
		// Compression would take several times as long as all the rest.
		repo, args = worktree.Configured(repo, "core.compression=0"), []string{"hash-object", "-w", "--", file.path}
	} else if content, err = readWhole(file.location()); err != nil {
		return memo{}, err
	}
	var id bytes.Buffer
	if err := repo.Stream(ctx, content, &id, args...); err != nil {
		return memo{}, err
	}
	copied := memo{Location: file.location(), Mode: "100644", ID: string(bytes.TrimSpace(id.Bytes())), At: time.Now()}
	if before.Mode()&0o100 != 0 {
		copied.Mode = "100755"
	}
	if unchanged(file.location(), before) && began.Sub(changeTime(before)).Abs() >= clockTick {
		copied.Stamp = fileStamp(before)
	}
	return copied, nil
}

// readWhole tries a few times to read between two writes.
func readWhole(path string) (io.Reader, error) {
	const attempts, pause = 5, 5 * time.Millisecond
	var content []byte
	for range attempts {
		before, statErr := os.Lstat(path)
		var readErr error
		content, readErr = os.ReadFile(path) //nolint:gosec // a file that git listed
		if err := errors.Join(statErr, readErr); err != nil {
			return nil, err
		}
		time.Sleep(min(pause, pause-time.Since(changeTime(before))))
		if unchanged(path, before) {
			break
		}
	}
	return bytes.NewReader(content), nil
}

func unchanged(path string, before os.FileInfo) bool {
	after, err := os.Lstat(path)
	return err == nil && fileStamp(after) == fileStamp(before)
}
