package github

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"forge/pkg/git/inspect"
	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
	"forge/pkg/text/usertext"
)

const (
	// maxLine bounds a line of a log or of a hunk.
	maxLine = 500
	// A step is shown by its last tailLines lines, within maxTail bytes, after at most maxClues earlier ones.
	tailLines = 80
	maxTail   = 5 << 10
	maxClues  = 10
)

// What the runner of GitHub Actions writes at the start of a line.
const (
	stepMark  = "##[group]Run "
	errorMark = "##[error]"
	postMark  = "Post job cleanup."
	endMark   = "Cleaning up orphan processes"
)

var (
	escapes   = pattern.Lazy("\x1b(?:\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(?:\a|\x1b\\\\)|[()][0-9A-Z])")
	clueWords = [][]byte{[]byte(errorMark), []byte("FAIL"), []byte("panic:"), []byte("error:"), []byte("Error:")}
)

// excerpt returns what leads up to the error in a job's log. Its memory does not depend on the log's size.
//
// It shows the first step that failed, and the last: one may have been allowed to fail, and the other may only report.
// If none says that it failed, it shows the last step before the clean-up.
func excerpt(log io.Reader) (string, error) {
	var first, last, unmarked string
	current := new(step)
	finish := func() {
		if current.failed && first == "" {
			first = current.String()
		} else if current.failed {
			last = current.String()
		}
	}
	lines := bufio.NewReaderSize(log, 64<<10)
	for cleaning := false; ; {
		line, err := readLine(lines)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return "", err
		}
		cleans := ended || string(line) == postMark || string(line) == endMark
		if !cleans && !bytes.HasPrefix(line, []byte(stepMark)) {
			current.add(line)
			continue
		}
		finish()
		if cleans && !cleaning {
			cleaning, unmarked = true, current.String()
		}
		switch {
		case cleans && first != "":
			return strings.TrimSpace(first + "\n\n" + last), nil
		case ended:
			return unmarked, nil
		}
		current.reset(line)
	}
}

// readLine returns a line without its time. Of a progress bar it keeps the last state, and of a very long line the start.
func readLine(lines *bufio.Reader) ([]byte, error) {
	line, more, err := lines.ReadLine()
	if more {
		line = bytes.Clone(line[:2*maxLine])
	}
	for more && err == nil {
		_, more, err = lines.ReadLine()
	}
	if len(line) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	// A log is stored in pieces, and each may begin with a byte order mark.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if stamp, rest, _ := bytes.Cut(line, []byte(" ")); len(stamp) >= 20 && stamp[4] == '-' && stamp[10] == 'T' && stamp[len(stamp)-1] == 'Z' {
		line = rest
	}
	line = bytes.TrimRight(line, "\r")
	return line[bytes.LastIndexByte(line, '\r')+1:], err
}

// step is what is kept of one step of a job.
type step struct {
	title string
	// recent is a ring of the last lines, whose buffers are used again. count is how many lines there were.
	recent [tailLines][]byte
	count  int
	// clues are the first lines that name a failure. A test runner may print much more after them.
	clues []numbered
	// failed is set by an error, and tail then holds the lines up to the last one.
	failed bool
	tail   [tailLines][]byte
	end    int
}

type numbered struct {
	number int
	text   string
}

func (s *step) reset(title []byte) {
	s.title, s.count, s.clues, s.failed, s.end = string(title), 0, nil, false, 0
}

func (s *step) add(line []byte) {
	if len(bytes.TrimSpace(line)) == 0 || string(line) == "##[endgroup]" {
		return
	}
	// Colour codes count here, and are taken out only of the lines that are shown.
	line = line[:min(len(line), 8*maxLine)]
	if len(s.clues) < maxClues && slices.ContainsFunc(clueWords, func(word []byte) bool { return bytes.Contains(line, word) }) {
		s.clues = append(s.clues, numbered{s.count, string(line)})
	}
	slot := &s.recent[s.count%tailLines]
	*slot = append((*slot)[:0], line...)
	s.count++
	if bytes.HasPrefix(line, []byte(errorMark)) {
		s.failed = true
		s.keepTail()
	}
}

func (s *step) keepTail() {
	for n := max(s.end, s.count-tailLines); n < s.count; n++ {
		s.tail[n%tailLines] = append(s.tail[n%tailLines][:0], s.recent[n%tailLines]...)
	}
	s.end = s.count
}

func (s *step) String() string {
	if !s.failed {
		s.keepTail()
	}
	var tail []string
	start := s.end
	for size := 0; start > max(0, s.end-tailLines) && size < maxTail; {
		start--
		line := cleanLine(string(s.tail[start%tailLines]))
		tail = append(tail, line)
		size += len(line) + 1
	}
	slices.Reverse(tail)
	lines := []string{cleanLine(s.title)}
	for _, clue := range s.clues {
		if clue.number < start {
			lines = append(lines, cleanLine(clue.text))
		}
	}
	if start > 0 {
		lines = append(lines, "… (earlier lines were left out)")
	}
	return strings.TrimSpace(strings.Join(append(lines, tail...), "\n"))
}

func cleanLine(line string) string {
	return shorten(ui.Text(strings.TrimPrefix(escapes().ReplaceAllString(line, ""), "##[group]")), maxLine)
}

// shorten cuts text to about limit bytes, between characters.
func shorten(text string, limit int) string {
	if len(text) > limit {
		// A cut through a secret would hide it from a later scan.
		text, _ = inspect.MaskOutside(text)
	}
	return usertext.Clip(text, limit)
}
