package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"forge/pkg/model"
)

// stamp sums up a survey by names, sizes and times. It lets a call that finds nothing new return
// without reading the loose files, which may be large and lie there for hours. The zero stamp matches nothing.
type stamp struct {
	file string
	sum  []byte
}

// trustedAge is how old a file has to be for its time to prove that no edit has come since.
const trustedAge = 2 * time.Second

func (s saver) stamp(found survey) stamp {
	if found.git.operation != "" || found.scans[0].conflicts {
		return stamp{}
	}
	hash, anyFiles := sha256.New(), false
	_, _ = fmt.Fprintf(hash, "%q %q\n", found.git.refs, found.scans[0].intents)
	_, _ = fmt.Fprintf(hash, "%q %+v %q %q %q\n", s.InForge, s.Extras, found.branches, found.stashes, found.others)
	for _, scanned := range found.scans {
		_, _ = fmt.Fprintf(hash, "%q %q %q %q %q %q %t\n", scanned.head, scanned.branch,
			scanned.staged, scanned.removed, scanned.inner, scanned.closed, scanned.broken)
		for _, file := range scanned.files {
			info, err := os.Lstat(filepath.Join(scanned.git.Dir, file))
			if err != nil || time.Since(changeTime(info)) < trustedAge {
				return stamp{}
			}
			anyFiles = true
			_, _ = fmt.Fprintf(hash, "%q %s\n", file, fileStamp(info))
		}
	}
	if !anyFiles {
		return stamp{}
	}
	return stamp{filepath.Join(s.gitDir, "forge-stamp"), hash.Sum(nil)}
}

func (s stamp) with(outcome model.Saved) []byte {
	return fmt.Appendf(nil, "%x %+v\n", s.sum, outcome)
}

// ledTo reports whether the last call saw the same, and ended in outcome.
func (s stamp) ledTo(outcome model.Saved) bool {
	recorded, err := os.ReadFile(s.file)
	return err == nil && bytes.Equal(recorded, s.with(outcome))
}

// record may fail: the next call then reads the files.
func (s stamp) record(outcome model.Saved) {
	if s.file != "" {
		_ = os.WriteFile(s.file, s.with(outcome), 0o600)
	}
}
