package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"forge/pkg/git"
)

// FileStat is how much one file changed.
type FileStat struct {
	Path string `json:"path"`
	// OldPath is set for a rename.
	OldPath string `json:"oldPath,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary"`
}

// Stat counts the changes from one commit to another. An empty from stands for the empty tree.
func Stat(ctx context.Context, repo git.Runner, from, to string) ([]FileStat, error) {
	var stats []FileStat
	err := diffTrees(ctx, repo, from, to, func(r *bufio.Reader) (err error) {
		stats, err = readStats(r)
		return err
	}, "--numstat", "-z")
	if err != nil {
		return nil, err
	}
	return stats, nil
}

func readStats(r *bufio.Reader) ([]FileStat, error) {
	var stats []FileStat
	for {
		record, err := field(r)
		if errors.Is(err, io.EOF) {
			return stats, nil
		}
		if err != nil {
			return nil, err
		}
		words := strings.SplitN(record, "\t", 3)
		if len(words) != 3 {
			return nil, fmt.Errorf("unexpected diffstat record %q", record)
		}
		stat := FileStat{Path: words[2], Binary: words[0] == "-"}
		var errs [4]error
		if !stat.Binary {
			stat.Added, errs[0] = strconv.Atoi(words[0])
			stat.Deleted, errs[1] = strconv.Atoi(words[1])
		}
		if stat.Path == "" {
			stat.OldPath, errs[2] = needField(r)
			stat.Path, errs[3] = needField(r)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return nil, fmt.Errorf("diffstat record %q: %w", record, err)
		}
		stats = append(stats, stat)
	}
}
