package gitwire

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"forge/pkg/text/pattern"
)

var fetchLine = pattern.Lazy(`^(?:(want|have|shallow) ([0-9a-f]{40})( [ -~]*)?|deepen(?:-since)? \d+|done)$`)

// Fetch is one request to upload-pack.
type Fetch struct {
	// Wants are the objects whose history the request would reveal.
	Wants   []string
	encoded bytes.Buffer
}

// ReadFetch parses all of r.
func ReadFetch(r io.Reader) (*Fetch, error) {
	fetch := &Fetch{}
	scanner := pktline.NewScanner(r)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			fetch.encoded.Write(pktline.FlushPkt)
			continue
		}
		line := strings.TrimSuffix(string(scanner.Bytes()), "\n")
		parts := fetchLine().FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("%.100q is not part of a fetch", line)
		}
		if parts[1] == "want" {
			fetch.Wants = append(fetch.Wants, parts[2])
		}
		fetch.encoded.Write(packet(line + "\n"))
	}
	return fetch, scanner.Err()
}

// Encode writes the request.
func (f *Fetch) Encode() []byte { return f.encoded.Bytes() }

// CommandProtocol is the value of the Git-Protocol header for ListRequest and PackRequest. In version 2 the server
// need not read every ref, so their cost does not grow with the forge's branches. A sandbox is never offered it.
const CommandProtocol = "version=2"

func command(name string, arguments []string) []byte {
	const delimiter = "0001"
	return slices.Concat(packet("command="+name+"\n"), []byte(delimiter), section(arguments...))
}

// ListRequest asks for the refs that begin with one of prefixes.
func ListRequest(prefixes []string) []byte {
	var arguments []string
	for _, prefix := range prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	return command("ls-refs", arguments)
}

// ReadList parses the reply to a ListRequest.
func ReadList(reply io.Reader) (Advertisement, error) {
	lines, err := readSection(reply, maxRefs)
	var list Advertisement
	for _, line := range lines {
		id, name, _ := strings.Cut(line, " ")
		if !IsID(id) {
			return Advertisement{}, fmt.Errorf("%.100q is not a ref", line)
		}
		list.Refs = append(list.Refs, Ref{Name: name, ID: id})
	}
	return list, err
}

// PackRequest asks, in one round, for a whole pack of all that want reaches and haves do not.
func PackRequest(want string, haves []string, more ...string) []byte {
	arguments := []string{"ofs-delta", "no-progress", "want " + want}
	for _, id := range more {
		arguments = append(arguments, "want "+id)
	}
	for _, id := range haves {
		arguments = append(arguments, "have "+id)
	}
	return command("fetch", append(arguments, "done"))
}

// ReadPack returns the pack in the reply to a PackRequest.
func ReadPack(reply io.Reader) (io.Reader, error) {
	scanner := pktline.NewScanner(reply)
	if !scanner.Scan() {
		return nil, cmp.Or(scanner.Err(), io.ErrUnexpectedEOF)
	}
	if line := strings.TrimSpace(string(scanner.Bytes())); line != "packfile" {
		return nil, fmt.Errorf("%.100q does not start a pack", line)
	}
	return sideband.NewDemuxer(sideband.Sideband64k, reply), nil
}
