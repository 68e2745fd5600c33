package checkpoint

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime moves with every write, even when a tool such as tar or cp -p puts the modification time back.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
