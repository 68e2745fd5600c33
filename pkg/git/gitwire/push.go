package gitwire

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// MaxUpdates bounds one push. The forge starts a process for each ref.
	MaxUpdates = 100
	maxRefName = 1024
)

// Update moves one ref.
type Update struct {
	Ref      string
	Old, New string
}

// Push is the head of a push: all that comes before the pack.
type Push struct {
	Updates      []Update
	Capabilities []string
}

// ReadPush parses the head of a push, and leaves r at the pack. A push with no updates is git's probe.
func ReadPush(r io.Reader) (Push, error) {
	var push Push
	lines, err := readSection(r, MaxUpdates)
	if err != nil {
		return push, err
	}
	for i, line := range lines {
		if i == 0 {
			var capabilities string
			line, capabilities, _ = strings.Cut(line, "\x00")
			push.Capabilities = strings.Fields(capabilities)
		}
		fields := strings.Split(line, " ")
		if fields[0] == "shallow" {
			return push, errors.New("it comes from a shallow clone")
		}
		if len(fields) != 3 || !IsID(fields[0]) || !IsID(fields[1]) || !ValidRef(fields[2]) {
			return push, fmt.Errorf("%.100q is not a ref update", line)
		}
		push.Updates = append(push.Updates, Update{Old: fields[0], New: fields[1], Ref: fields[2]})
	}
	return push, nil
}

// ValidRef reports whether name is a whole ref name that git accepts. It leaves out the branches
// that git would misread when given their short name: "@", and those that start with a dash.
func ValidRef(name string) bool {
	// Git allows "@" as one part of a name, and go-git does not.
	checked := plumbing.ReferenceName(strings.ReplaceAll(name, "/@", "/a@"))
	return len(name) <= maxRefName && strings.HasPrefix(name, "refs/") && name != BranchPrefix+"@" && checked.Validate() == nil
}

// Encode writes the head of the push.
func (p Push) Encode() []byte {
	var lines []string
	for _, update := range p.Updates {
		lines = append(lines, update.Old+" "+update.New+" "+update.Ref)
	}
	if len(lines) > 0 {
		lines[0] += "\x00" + strings.Join(p.Capabilities, " ")
	}
	return section(lines...)
}

// Rejection is the reply that makes git print a reason beside each of the push's refs.
func (p Push) Rejection(reason func(Update) string) []byte {
	lines := []string{"unpack ok"}
	for _, update := range p.Updates {
		lines = append(lines, "ng "+update.Ref+" "+reason(update))
	}
	report := section(lines...)
	if !slices.Contains(p.Capabilities, "side-band-64k") {
		return report
	}
	var banded []byte
	for part := range slices.Chunk(report, 32<<10) {
		banded = append(banded, packet("\x01"+string(part))...)
	}
	return append(banded, section()...)
}

// ReadReport parses the reply to a push that asked for report-status alone, and fails unless every ref moved.
func ReadReport(r io.Reader) error {
	lines, err := readSection(r, MaxUpdates+1)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if line != "unpack ok" && !strings.HasPrefix(line, "ok ") {
			return errors.New(line)
		}
	}
	if len(lines) < 2 {
		return errors.New("the report names no ref")
	}
	return nil
}

// Ambiguous reports whether a branch could stand in for something else where the forge takes a short name.
// To find a file, the forge joins the commit and the path, and looks for a branch of that name first.
func Ambiguous(branch string) bool {
	first, _, nested := strings.Cut(branch, "/")
	return branch == "HEAD" || IsID(strings.ToLower(first)) || (nested && slices.Contains([]string{"refs", "heads", "tags", "pull"}, first))
}
