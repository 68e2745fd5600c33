package gitwire

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// CommandProtocol is the value of the Git-Protocol header for the requests of this file. In version 2 the server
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
func PackRequest(want string, haves []string) []byte {
	arguments := []string{"ofs-delta", "no-progress", "want " + want}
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
