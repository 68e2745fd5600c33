package identity

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/config/privatefile"
	"forge/pkg/text/problem"
)

// registry is the path of the file that holds a record on each line. It is replaced whole, so readers take no lock.
type registry string

func (r registry) content() ([]byte, error) {
	content, err := os.ReadFile(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

// unchanged returns the slug of the record that was made at an observation, or "". It decodes only that line.
func (r registry) unchanged(seen string) string {
	content, _ := r.content() // The caller goes on to read, which reports a failure.
	for line := range bytes.Lines(content) {
		var found record
		if bytes.Contains(line, []byte(seen)) && json.Unmarshal(line, &found) == nil && found.Seen == seen {
			return found.Slug
		}
	}
	return ""
}

func (r registry) read() (records, error) {
	content, err := r.content()
	if err != nil {
		return nil, problem.Wrap(err, "cannot tell which repository this is", "Make that file readable.")
	}
	var all records
	for i, line := range bytes.Split(content, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var one record
		if json.Unmarshal(line, &one) != nil || one.Slug == "" {
			return nil, problem.New(fmt.Sprintf("line %d of %s is damaged", i+1, r),
				"Restore the file from a backup, or delete that line. No PR, session or setting is stored in it.")
		}
		all = append(all, one)
	}
	return all, nil
}

// lock must be held from a read to the write that depends on it.
func (r registry) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(string(r)), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(string(r) + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (r registry) write(all records) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	for _, one := range all {
		if err := encoder.Encode(one); err != nil {
			return err
		}
	}
	return privatefile.Write(string(r), &content)
}
