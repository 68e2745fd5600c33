// Package gitwire reads and writes git's smart protocol. Its parsers are strict,
// and what is passed on is written afresh from what was parsed.
package gitwire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// Service is one of git's two server programs.
type Service string

// The services.
const (
	UploadPack  Service = "git-upload-pack"
	ReceivePack Service = "git-receive-pack"
)

// ZeroID stands for a ref that does not exist.
const ZeroID = "0000000000000000000000000000000000000000"

// BranchPrefix starts the ref of every branch.
const BranchPrefix = "refs/heads/"

const maxRefs = 1 << 20

// Ref is a name and the object that it points to.
type Ref struct {
	Name string
	ID   string
}

// Advertisement is what a server offers.
type Advertisement struct {
	Refs         []Ref
	Capabilities []string
}

// ID returns the object that the ref called name points to, or ZeroID.
func (a Advertisement) ID(name string) string {
	if i := slices.IndexFunc(a.Refs, func(ref Ref) bool { return ref.Name == name }); i >= 0 {
		return a.Refs[i].ID
	}
	return ZeroID
}

// IDs returns the object of each ref.
func (a Advertisement) IDs() []string {
	var ids []string
	for _, ref := range a.Refs {
		ids = append(ids, ref.ID)
	}
	return ids
}

// ReadAdvertisement parses a reply from info/refs.
func ReadAdvertisement(r io.Reader) (Advertisement, error) {
	var offer Advertisement
	if _, err := readSection(r, 1); err != nil {
		return offer, err
	}
	lines, err := readSection(r, maxRefs)
	for _, line := range lines {
		line, capabilities, isFirst := strings.Cut(line, "\x00")
		if isFirst {
			offer.Capabilities = splitCapabilities(capabilities)
		}
		if id, name, _ := strings.Cut(line, " "); IsID(id) && id != ZeroID {
			offer.Refs = append(offer.Refs, Ref{Name: name, ID: id})
		}
	}
	return offer, err
}

// Encode writes the advertisement as a reply from info/refs.
func (a Advertisement) Encode(service Service) []byte {
	var lines []string
	for _, ref := range a.Refs {
		lines = append(lines, ref.ID+" "+ref.Name)
	}
	if len(lines) == 0 {
		lines = []string{ZeroID + " capabilities^{}"}
	}
	lines[0] += "\x00" + strings.Join(a.Capabilities, " ")
	return append(section("# service="+string(service)), section(lines...)...)
}

// readSection returns the lines up to the next flush, and reads no further.
func readSection(r io.Reader, limit int) ([]string, error) {
	var lines []string
	scanner := pktline.NewScanner(r)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			return lines, nil
		}
		if len(lines) == limit {
			return nil, fmt.Errorf("more than %d lines", limit)
		}
		lines = append(lines, strings.TrimSuffix(string(scanner.Bytes()), "\n"))
	}
	return nil, cmp.Or(scanner.Err(), errors.New("the message ends early"))
}

func packet(payload string) []byte { return fmt.Appendf(nil, "%04x%s", len(payload)+4, payload) }

func section(lines ...string) []byte {
	var out bytes.Buffer
	for _, line := range lines {
		out.Write(packet(line + "\n"))
	}
	return append(out.Bytes(), pktline.FlushPkt...)
}

// splitCapabilities splits at spaces alone, because a branch named in symref may hold Unicode's other blanks.
func splitCapabilities(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' })
}

// Only returns the capabilities that are named in allowed, with their values.
func Only(capabilities []string, allowed ...string) []string {
	return slices.DeleteFunc(slices.Clone(capabilities), func(capability string) bool {
		name, _, _ := strings.Cut(capability, "=")
		return !slices.Contains(allowed, name)
	})
}

// The lengths of an object's id in hexadecimal. The forge has only the first kind.
const (
	sha1Length   = 40
	sha256Length = 64
)

// IsID reports whether text is a whole object id in the forge.
func IsID(text string) bool { return len(text) == sha1Length && isHex(text) }

// CheckIDs refuses anything that git could read as an option, a range, a refspec or a name.
func CheckIDs(ids ...string) error {
	for _, id := range ids {
		if (len(id) != sha1Length && len(id) != sha256Length) || !isHex(id) {
			return fmt.Errorf("%q is not a full object id", id)
		}
	}
	return nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
