package workspace

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/git"
)

// startSize leaves room for a chain of certificates before a key.
const startSize = 32 << 10

// Keys sit in variables and JSON values too, so a header counts wherever it is.
var keyHeader = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`)

// secretName reports whether a file is secret whatever it holds.
func secretName(base string) bool {
	base = strings.ToLower(base)
	const separators = ".-_~"
	if rest, found := strings.CutPrefix(base, ".env"); found && (rest == "" || strings.ContainsAny(rest[:1], separators)) {
		return !slices.ContainsFunc(strings.FieldsFunc(base, func(r rune) bool { return strings.ContainsRune(separators, r) }), func(word string) bool {
			return slices.Contains([]string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist"}, word)
		})
	}
	return slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, strings.TrimSuffix(base, "_sk")) ||
		slices.Contains([]string{".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore"}, path.Ext(base))
}

// mayHoldKey reports whether a name is as usual for a private key as for a public one.
func mayHoldKey(base string) bool {
	base = strings.ToLower(base)
	return strings.HasPrefix(base, "id_") || strings.HasSuffix(base, "_key") || slices.Contains([]string{".pem", ".p8", ".asc"}, path.Ext(base))
}

// plainData reports whether a name is that of settings or data, where a key may be, rather than of code.
func plainData(base string) bool {
	return slices.Contains([]string{"", ".json", ".yaml", ".yml", ".toml", ".ini", ".conf", ".cfg", ".env", ".properties", ".tfvars", ".txt"},
		path.Ext(strings.TrimPrefix(strings.ToLower(base), ".")))
}

func holdsKey(content []byte) bool {
	return bytes.Contains(content, []byte("PRIVATE KEY")) && keyHeader.Match(content)
}

// readStart returns the start of a regular file, and nothing for anything else.
func readStart(path string) []byte {
	info, err := os.Lstat(path) //nolint:gosec // a file of the user's own
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path) //nolint:gosec // a file that git listed
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content := make([]byte, min(info.Size(), startSize))
	n, _ := io.ReadFull(file, content)
	return content[:n]
}

// keysAmong returns the blobs that hold a private key.
func keysAmong(ctx context.Context, repo git.Runner, blobs []string) (map[string]bool, error) {
	keys := map[string]bool{}
	if len(blobs) == 0 {
		return keys, nil
	}
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() {
		writer.CloseWithError(repo.Stream(ctx, strings.NewReader(strings.Join(blobs, "\n")+"\n"), writer, "cat-file", "--batch=%(objectsize)"))
	}()
	objects := bufio.NewReaderSize(reader, startSize)
	for _, id := range blobs {
		var size int
		if _, err := fmt.Fscanf(objects, "%d\n", &size); err != nil {
			return nil, fmt.Errorf("staged object %s: %w", id, err)
		}
		content, _ := objects.Peek(min(size, startSize))
		keys[id] = holdsKey(content)
		if _, err := objects.Discard(size + 1); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
