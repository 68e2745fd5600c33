package unpack

import (
	"bufio"
	"path/filepath"

	"forge/pkg/git"
	"forge/pkg/guest/lfsfilter"
)

// storeLFS takes the user's git-lfs content from the stream.
func storeLFS(repo git.Runner, stream *bufio.Reader) error {
	_, archive, err := readSection(stream)
	if err != nil {
		return err
	}
	return lfsfilter.Unpack(lfsfilter.StoreIn(filepath.Join(repo.Dir, ".git")), archive)
}
