package identity

import "golang.org/x/sys/unix"

// birth returns a file's inode, and when it was made, or 0 if the file system does not say.
func birth(path string) (inode uint64, nanoseconds int64, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return stat.Ino, max(stat.Btim.Nano(), 0), err
}
