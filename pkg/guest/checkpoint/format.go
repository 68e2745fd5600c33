package checkpoint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/worktree"
)

// Kind says what a part of a checkpoint is.
type Kind string

// The kinds of part.
const (
	// Branch is a branch with unpushed commits, other than the one checked out.
	Branch Kind = "branch"
	// Stash is an entry of the stash. The newest is first.
	Stash Kind = "stash"
	// Other is staged content, or work in another worktree or an inner repository.
	Other Kind = "other"
)

// The lines that only the guest reads. Only kindGit names a parent.
const (
	// kindHead is the checkout's commit and branch.
	kindHead Kind = "head"
	// kindIndex is the tree that was staged.
	kindIndex Kind = "index"
	// kindName is a branch whose commit the forge or the first parent has.
	kindName Kind = "name"
	// kindGit is the commit that holds a gitState. Its label is the operation that is half done, if any.
	kindGit Kind = "git"
)

// Part is a parent of a checkpoint, after the first.
type Part struct {
	Commit, Label string
	Kind          Kind
}

func (p Part) isWork() bool   { return p.Kind == Branch || p.Kind == Stash || p.Kind == Other }
func (p Part) isParent() bool { return p.isWork() || p.Kind == kindGit }

// encode writes one `KIND ID "LABEL"` line for each part. A head with no commit has "-" for its id.
func encode(parts []Part) string {
	var message strings.Builder
	message.WriteString(guestapi.CheckpointSubject + "\n\n")
	for _, part := range parts {
		fmt.Fprintf(&message, "%s %s %q\n", part.Kind, cmp.Or(part.Commit, "-"), part.Label)
	}
	return message.String()
}

var partLine = regexp.MustCompile(`^([a-z]+) (?:([0-9a-f]{40})|-) (".*")$`)

// decode skips the lines that it cannot read.
func decode(message string) []Part {
	subject, body, _ := strings.Cut(message, "\n")
	if subject != guestapi.CheckpointSubject {
		return nil
	}
	var parts []Part
	for line := range strings.SplitSeq(body, "\n") {
		fields := partLine.FindStringSubmatch(line)
		if fields == nil {
			continue
		}
		if label, err := strconv.Unquote(fields[3]); err == nil && (fields[2] != "" || Kind(fields[1]) == kindHead) {
			parts = append(parts, Part{Commit: fields[2], Label: label, Kind: Kind(fields[1])})
		}
	}
	return parts
}

// MaxParts bounds what Parts returns.
const MaxParts = 500

// Parts reads a checkpoint's message, which the agent may have written. Each Commit is 40 hex digits, though only
// the commit's own parents prove that it is one of them. Each Label is printable and valid at the end of a branch's
// name, and all can be branches at once, even where file names ignore case. One that is not becomes "part-N".
func Parts(message string) []Part {
	var parts []Part
	taken := func(label string) bool {
		return slices.ContainsFunc(parts, func(p Part) bool { return worktree.Clash(strings.ToLower(p.Label), strings.ToLower(label)) })
	}
	spare := 0
	for _, part := range decode(message) {
		if !part.isWork() || len(parts) == MaxParts {
			continue
		}
		for !safeLabel(part.Label) || taken(part.Label) {
			spare++
			part.Label = fmt.Sprintf("part-%d", spare)
		}
		parts = append(parts, part)
	}
	return parts
}

var refusedInRef = regexp.MustCompile(`[ ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$`)

func safeLabel(label string) bool {
	const maxLabel = 150
	return label != "" && len(label) <= maxLabel && utf8.ValidString(label) && !refusedInRef.MatchString(label) &&
		!strings.ContainsFunc(label, func(r rune) bool {
			return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		})
}

func commitsOf(parts []Part) (commits []string) {
	for _, part := range parts {
		commits = append(commits, part.Commit)
	}
	return commits
}
