package identity

import "golang.org/x/sys/unix"

// birth returns a file's inode, and when it was made, or 0 if the file system does not say.
func birth(path string) (inode uint64, nanoseconds int64, err error) {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) == nil && stat.Mask&unix.STATX_BTIME != 0 {
		return stat.Ino, stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec), nil
	}
	// Old kernels and some sandboxes have no statx.
	var plain unix.Stat_t
	err = unix.Stat(path, &plain)
	return plain.Ino, 0, err
}
