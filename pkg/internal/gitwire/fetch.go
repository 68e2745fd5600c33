package gitwire

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

var fetchLine = regexp.MustCompile(`^(?:(want|have|shallow) ([0-9a-f]{40})( [ -~]*)?|deepen(?:-since)? \d+|done)$`)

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
		parts := fetchLine.FindStringSubmatch(line)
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

// PackRequest asks, in one round, for a whole pack of all that want reaches and haves do not.
func PackRequest(want string, haves []string) []byte {
	request := section("want " + want + " multi_ack_detailed ofs-delta no-progress")
	for _, id := range haves {
		request = append(request, packet("have "+id+"\n")...)
	}
	return append(request, packet("done\n")...)
}

// SkipToPack reads the acknowledgements in the reply to a PackRequest, and returns the pack.
func SkipToPack(reply io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(reply)
	for scanner := pktline.NewScanner(buffered); ; {
		if next, _ := buffered.Peek(4); string(next) == "PACK" {
			return buffered, nil
		}
		if !scanner.Scan() {
			return nil, cmp.Or(scanner.Err(), io.ErrUnexpectedEOF)
		}
	}
}
