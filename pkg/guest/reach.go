//go:build linux

package guest

import (
	"context"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

const goSettings = guestapi.Home + "/.config/go/env"

func (s *server) applyEgress(_ context.Context, _ *wire.Conn, egress guestapi.Egress) (taken []string, err error) {
	s.loopbackMu.Lock()
	defer s.loopbackMu.Unlock()
	wanted := map[string]*net.TCPListener{}
	for _, address := range egress.Loopback {
		if kept := s.loopback[address]; kept != nil {
			wanted[address] = kept
		} else if listener, err := net.Listen("tcp", address); err != nil {
			taken = append(taken, address)
		} else {
			wanted[address] = listener.(*net.TCPListener)
			go s.serveDoor(wanted[address], s.proxySlots, func(stream net.Conn) error { return connect(stream, address) })
		}
	}
	for address, listener := range s.loopback {
		if wanted[address] == nil {
			_ = listener.Close()
		}
	}
	s.loopback = wanted
	return taken, errors.Join(trust(egress.Authorities), leadToProxy(egress), skipChecksums(egress.NoSumDB))
}

// connect asks the door for a tunnel. It reads no byte past the reply, since the server may speak first.
func connect(stream net.Conn, address string) error {
	_, err := fmt.Fprintf(stream, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	var reply string
	for next := make([]byte, 1); err == nil && !strings.HasSuffix(reply, "\r\n\r\n"); reply += string(next) {
		_, err = io.ReadFull(stream, next)
	}
	if err == nil && !strings.HasPrefix(reply, "HTTP/1.1 200 ") {
		err = errors.New(reply)
	}
	return err
}

func trust(authorities []string) error {
	var bundle []byte
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if len(bundle) == 0 {
			bundle, _ = os.ReadFile(path) // #nosec G304 G703 -- the image's own
		}
	}
	// Node reads the extra ones at each start, and a user's file often repeats the whole bundle.
	known := string(bundle)
	extra := strings.Join(slices.DeleteFunc(authorities, func(certificate string) bool { return strings.Contains(known, certificate) }), "")
	return errors.Join(
		replaceFile(guestapi.ExtraAuthorities, extra),
		replaceFile(guestapi.AllAuthorities, extra+known),
		replaceFile(guestapi.JavaAuthorities, string(keyStore([]byte(extra+known)))),
	)
}

// keyStore returns certificates in Java's JKS format. Java checks the final digest only when it is given a password.
func keyStore(bundle []byte) []byte {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	text := func(to []byte, text string) []byte {
		return append(order.AppendUint16(to, uint16(len(text))), text...) // #nosec G115 -- a few letters
	}
	var entries []byte
	var count uint32
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		count++
		entries = text(order.AppendUint32(entries, trustedEntry), fmt.Sprint(count))
		entries = text(order.AppendUint64(entries, 0), "X.509")
		entries = append(order.AppendUint32(entries, uint32(len(block.Bytes))), block.Bytes...) // #nosec G115 -- one certificate
	}
	header := order.AppendUint32(order.AppendUint32(order.AppendUint32(nil, magic), version), count)
	return slices.Concat(header, entries, make([]byte, 20))
}

// skipChecksums does what `go env -w` would. Go takes the last line that sets a name.
func skipChecksums(patterns string) error {
	before, _ := os.ReadFile(goSettings)
	line := "GONOSUMDB=" + patterns + "\n"
	if patterns == "" || strings.HasSuffix(string(before), line) {
		return nil
	}
	return replaceFile(goSettings, string(before)+line)
}

// replaceFile never lets a running program read half a file.
func replaceFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // the usual mode in a home folder
		return err
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil { // #nosec G703 -- a constant
		return err
	}
	return os.Rename(path+".new", path)
}
