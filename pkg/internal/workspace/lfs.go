package workspace

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"

	"forge/pkg/internal/git"
)

const pointerStart = "version https://git-lfs.github.com/spec/v1\n"

// storedInLFS returns those of paths that git-lfs would store.
func storedInLFS(ctx context.Context, repo git.Runner, paths []string) (map[string]bool, error) {
	stored := map[string]bool{}
	if len(paths) == 0 {
		return stored, nil
	}
	listed, err := repo.Feed(ctx, strings.Join(paths, "\x00")+"\x00", "check-attr", "-z", "--stdin", "filter")
	for fields := strings.Split(listed, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if fields[2] == "lfs" {
			stored[fields[0]] = true
		}
	}
	return stored, err
}

// isContent tells real content from a pointer. An empty file is its own pointer.
func isContent(opening []byte) bool {
	return len(opening) > 0 && !bytes.HasPrefix(opening, []byte(pointerStart))
}

// pointerID returns the id of the blob that git-lfs would make of a file, or nothing if the file cannot be read.
func pointerID(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return ""
	}
	pointer := fmt.Sprintf("%soid sha256:%x\nsize %d\n", pointerStart, hash.Sum(nil), size)
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(pointer), pointer)))
}
