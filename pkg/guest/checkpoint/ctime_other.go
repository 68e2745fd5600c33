//go:build !linux

package checkpoint

import (
	"io/fs"
	"time"
)

// changeTime makes every file look just changed. Sandboxes run Linux, so only tests save anywhere else.
func changeTime(fs.FileInfo) time.Time { return time.Now() }
