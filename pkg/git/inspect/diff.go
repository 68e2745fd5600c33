package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/text/ui"
)

const (
	bold  = "\x1b[1m"
	red   = "\x1b[31m"
	green = "\x1b[32m"
	cyan  = "\x1b[36m"
	reset = "\x1b[m"
)

// WriteDiff streams a unified diff that is safe for a terminal. An empty from stands for the empty tree.
// If w fails, as when a pager quits, git is stopped and w's error is returned.
func WriteDiff(ctx context.Context, repo git.Runner, from, to string, w io.Writer, colour bool) error {
	return diffTrees(ctx, repo, from, to, func(r *bufio.Reader) error { return render(r, w, colour) }, "--patch", "--full-index")
}

// WritePatch streams a diff byte for byte, with binary files, for `git apply`. It is not safe for a terminal.
func WritePatch(ctx context.Context, repo git.Runner, from, to string, w io.Writer) error {
	return diffTrees(ctx, repo, from, to, copyTo(w), "--patch", "--binary", "--full-index")
}

// WriteNames writes the changed paths, a line each, as git quotes them. With inert, that is safe for a terminal.
func WriteNames(ctx context.Context, repo git.Runner, from, to string, w io.Writer, inert bool) error {
	read := copyTo(w)
	if inert {
		read = func(r *bufio.Reader) error { return render(r, w, false) }
	}
	return diffTrees(ctx, repo, from, to, read, "--name-only")
}

// WriteStat writes git's diffstat, with whole paths, safe for a terminal.
func WriteStat(ctx context.Context, repo git.Runner, from, to string, w io.Writer) error {
	read := func(r *bufio.Reader) error { return render(r, w, false) }
	return diffTrees(ctx, repo, from, to, read, "--stat=5000", "--stat-graph-width=30")
}

func copyTo(w io.Writer) func(*bufio.Reader) error {
	return func(r *bufio.Reader) error {
		_, err := r.WriteTo(w)
		return err
	}
}

func diffTrees(ctx context.Context, repo git.Runner, from, to string, read func(*bufio.Reader) error, format ...string) (err error) {
	if from == "" {
		if from, err = isolated(repo).Output(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return err
		}
	}
	if err := gitwire.CheckIDs(from, to); err != nil {
		return err
	}
	args := []string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}
	return stream(ctx, repo, nil, read, slices.Concat(args, format, []string{from, to, "--"})...)
}

func render(diff io.Reader, w io.Writer, colour bool) error {
	pieces := bufio.NewScanner(diff)
	pieces.Split(splitPiece)
	out := bufio.NewWriterSize(w, 32<<10)
	style, lineStart := "", true
	for pieces.Scan() {
		text := ui.Text(pieces.Text())
		if colour && lineStart {
			style = nextStyle(style, text)
		}
		body, ends := strings.CutSuffix(text, "\n")
		if style != "" {
			text = style + body + reset + text[len(body):]
		}
		if _, err := out.WriteString(text); err != nil {
			return err
		}
		lineStart = ends
	}
	if err := pieces.Err(); err != nil {
		return err
	}
	return out.Flush()
}

// nextStyle follows git's structure, so that content such as "++ b/file" cannot pose as a header.
func nextStyle(previous, line string) string {
	switch {
	case line[0] == '@':
		return cyan
	case previous == bold, strings.HasPrefix(line, "diff "):
		return bold
	case line[0] == '+':
		return green
	case line[0] == '-':
		return red
	}
	return ""
}

// splitPiece yields lines. It cuts a long one, but never inside a character or a CRLF.
func splitPiece(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n') + 1
	switch {
	case end > 0:
	case len(data) > pieceSize:
		end = pieceSize
		for back := range utf8.UTFMax {
			if utf8.RuneStart(data[pieceSize-back]) {
				end -= back
				break
			}
		}
	case atEOF && len(data) > 0:
		end = len(data)
	default:
		return 0, nil, nil
	}
	return end, data[:end], nil
}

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
func Stat(ctx context.Context, repo git.Runner, from, to string) (stats []FileStat, err error) {
	err = diffTrees(ctx, repo, from, to, func(r *bufio.Reader) (err error) {
		stats, err = readStats(r)
		return err
	}, "--numstat", "-z")
	return stats, err
}

func readStats(r *bufio.Reader) ([]FileStat, error) {
	var stats []FileStat
	for {
		if _, err := r.Peek(1); errors.Is(err, io.EOF) {
			return stats, nil
		}
		record, err := field(r)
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
			stat.OldPath, errs[2] = field(r)
			stat.Path, errs[3] = field(r)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return nil, fmt.Errorf("diffstat record %q: %w", record, err)
		}
		stats = append(stats, stat)
	}
}
