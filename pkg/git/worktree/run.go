package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"forge/pkg/git"
	"forge/pkg/text/usertext"
)

// Records runs git and gives each NUL-ended record of its output to visit, without holding the rest.
func Records(ctx context.Context, repo git.Runner, visit func(string) error, args ...string) error {
	splitter := &splitter{visit: visit}
	err := repo.Stream(ctx, nil, splitter, args...)
	return cmp.Or(splitter.err, err)
}

// Paths returns the paths that a command lists with -z. A folder's comes without its final slash.
func Paths(ctx context.Context, repo git.Runner, args ...string) (paths []string, err error) {
	err = Records(ctx, repo, func(record string) error {
		paths = append(paths, strings.TrimSuffix(record, "/"))
		return nil
	}, args...)
	return paths, err
}

type splitter struct {
	visit   func(string) error
	partial []byte
	err     error
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; s.err == nil; s.partial = s.partial[:0] {
		record, after, whole := bytes.Cut(rest, []byte{0})
		s.partial = append(s.partial, record...)
		if !whole {
			break
		}
		rest, s.err = after, s.visit(string(s.partial))
	}
	return len(p), s.err
}

// Together runs steps at the same time, and returns the error of the first in the list that failed.
func Together(steps ...func() error) error {
	const atOnce = 8
	errs, slots := make([]error, len(steps)), make(chan struct{}, atOnce)
	var running sync.WaitGroup
	for i, step := range steps {
		slots <- struct{}{}
		running.Go(func() {
			errs[i] = step()
			<-slots
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

// Configured returns a runner with "key=value" settings over the repository's own, and over any earlier ones.
// They also make git stream large files, where it would read them whole.
func Configured(repo git.Runner, settings ...string) git.Runner {
	settings = append([]string{"core.bigFileThreshold=16m", "core.packedGitWindowSize=16m", "core.packedGitLimit=64m"}, settings...)
	var quoted []string
	for _, setting := range settings {
		quoted = append(quoted, usertext.ShellQuote(setting))
	}
	// Unlike GIT_CONFIG_COUNT, this variable leaves in place what the user set in the environment.
	const variable = "GIT_CONFIG_PARAMETERS="
	earlier := ""
	for _, entry := range repo.Env {
		if value, found := strings.CutPrefix(entry, variable); found {
			earlier = value + " "
		}
	}
	return repo.With(variable + earlier + strings.Join(quoted, " "))
}

// Commit writes a commit by forge. It builds the object itself, so no identity, signing or encoding setting matters.
func Commit(ctx context.Context, repo git.Runner, tree string, parents []string, seconds int64, message string) (string, error) {
	var object strings.Builder
	object.WriteString("tree " + tree + "\n")
	for _, parent := range parents {
		object.WriteString("parent " + parent + "\n")
	}
	who := fmt.Sprintf("forge <forge@forge.invalid> %d +0000", seconds)
	fmt.Fprintf(&object, "author %s\ncommitter %s\n\n%s\n", who, who, strings.TrimSuffix(message, "\n"))
	return repo.Feed(ctx, object.String(), "hash-object", "-t", "commit", "-w", "--stdin")
}

// Alternate quotes a folder for GIT_ALTERNATE_OBJECT_DIRECTORIES, where a colon would end it.
func Alternate(objects string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(objects) + `"`
}

var skippedLine = regexp.MustCompile(`(?m)^(?:warning: could not open directory '((?s:.+?))': (.+)|Ignoring path (.+))$`)

// Walk is Records for a command that reads the worktree. It returns the folders that git was not allowed to open.
func Walk(ctx context.Context, repo git.Runner, visit func(string) error, args ...string) (closed []string, err error) {
	splitter := &splitter{visit: visit}
	warnings, err := repo.With("LC_ALL=C").Warnings(ctx, nil, splitter, args...)
	return skippedPaths(warnings), cmp.Or(splitter.err, err)
}

// skippedPaths finds in git's warnings the paths that it has passed over. It exits with 0 all the same.
func skippedPaths(warnings string) (skipped []string) {
	for _, line := range skippedLine.FindAllStringSubmatch(warnings, -1) {
		// A folder that has just been deleted or replaced holds nothing to lose.
		if line[2] != "No such file or directory" && line[2] != "Not a directory" {
			skipped = append(skipped, line[1]+line[3])
		}
	}
	return skipped
}
