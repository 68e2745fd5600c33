package gh

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git"
)

// changedFile is one file's part of a diff.
type changedFile struct {
	Path      string `json:"path"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	text      string
}

func diff(c *call) func() error {
	colour := c.flags.String("color", "auto", "`WHEN` to use colour: always, never or auto")
	nameOnly := c.flags.Bool("name-only", false, "list the files, without their changes")
	asPatch := c.flags.Bool("patch", false, "show each commit, in the form that git am takes")
	excluded := c.flags.StringSliceP("exclude", "e", nil, "leave out files whose path or name fits one of these `GLOBS`")
	verbatim := c.flags.Bool("allow-escape-sequences", false, "let control characters in files reach a terminal")
	c.refuse(noBrowser, "web,w")
	return func() error {
		when, err := oneOf("color", *colour, "always", "never", "auto")
		if err != nil {
			return err
		}
		format := "diff"
		if *asPatch && !*nameOnly {
			if format, err = "patch", c.atMostOne("patch", "exclude"); err != nil {
				return err
			}
		}
		for _, pattern := range *excluded {
			if _, err := path.Match(pattern, ""); err != nil {
				return fmt.Errorf("gh: --exclude cannot be %q. Give a glob such as '*.lock'", pattern)
			}
		}
		s, pull, err := c.find(c.flags.Arg(0))
		if err != nil {
			return err
		}
		text, err := s.diff(pull.Number, format)
		if err == nil && (*nameOnly || len(*excluded) > 0) {
			text, err = narrow(text, *excluded, *nameOnly)
		}
		if err != nil {
			return err
		}
		if c.out.isTerminal && !*verbatim {
			text = inert(text)
		}
		if !*nameOnly && (when == "always" || (when == "auto" && c.out.isTerminal && os.Getenv("NO_COLOR") == "")) {
			text = coloured(text)
		}
		c.out.raw(text)
		return nil
	}
}

func narrow(text string, excluded []string, nameOnly bool) (string, error) {
	files, err := splitDiff(text)
	var kept strings.Builder
	for _, file := range files {
		fits := func(pattern string) bool {
			whole, _ := path.Match(pattern, file.Path)
			base, _ := path.Match(pattern, path.Base(file.Path))
			return whole || base
		}
		switch {
		case slices.ContainsFunc(excluded, fits):
		case !nameOnly:
			kept.WriteString(file.text)
		case strings.ContainsFunc(file.Path, func(r rune) bool { return r < ' ' }):
			kept.WriteString(strconv.Quote(file.Path) + "\n")
		default:
			kept.WriteString(file.Path + "\n")
		}
	}
	return kept.String(), err
}

// splitDiff leaves the names and counts to git, which knows how it quotes them.
func splitDiff(text string) ([]changedFile, error) {
	files := []changedFile{}
	if text == "" {
		return files, nil
	}
	// Below a checkout's top, git would leave out the files of other folders.
	numbers, err := git.Runner{Dir: "/"}.Feed(context.Background(), text, "apply", "--numstat", "-z", "--whitespace=nowarn")
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(strings.TrimSuffix(numbers, "\x00"), "\x00") {
		added, rest, _ := strings.Cut(entry, "\t")
		deleted, name, _ := strings.Cut(rest, "\t")
		end := len(text)
		// A file's own lines all start with a mark, so none can pass for this heading.
		if next := strings.Index(text, "\ndiff --git "); next >= 0 {
			end = next + 1
		}
		// A file that changes type is deleted and then added.
		if len(files) == 0 || files[len(files)-1].Path != name {
			files = append(files, changedFile{Path: name})
		}
		// A binary file has dashes for counts.
		additions, _ := strconv.Atoi(added)
		deletions, _ := strconv.Atoi(deleted)
		file := &files[len(files)-1]
		file.Additions += additions
		file.Deletions += deletions
		file.text, text = file.text+text[:end], text[end:]
	}
	return files, nil
}

func coloured(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		for _, style := range [][2]string{{"diff ", "1"}, {"index ", "1"}, {"+++ ", "1"}, {"--- ", "1"}, {"@@", "36"}, {"+", "32"}, {"-", "31"}} {
			if strings.HasPrefix(line, style[0]) {
				line = "\x1b[" + style[1] + "m" + strings.TrimSuffix(line, "\n") + "\x1b[m\n"
				break
			}
		}
		out.WriteString(line)
	}
	return out.String()
}
