package gitwire

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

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
