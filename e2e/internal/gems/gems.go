// Package gems is a source of Ruby gems for tests, with the compact index that Bundler and gem read.
package gems

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/md5" // #nosec G501 -- the index's format
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Gem has one file, lib/NAME.rb, which holds Code.
type Gem struct{ Name, Version, Code string }

// Source serves gems at the root of a server.
func Source(gems ...Gem) http.Handler {
	files := map[string]string{"/versions": "created_at: 2020-01-01T00:00:00Z\n---\n"}
	for _, gem := range gems {
		archive, full := gem.archive(), gem.Name+"-"+gem.Version
		info := fmt.Sprintf("---\n%s |checksum:%x\n", gem.Version, sha256.Sum256([]byte(archive)))
		files["/versions"] += fmt.Sprintf("%s %s %x\n", gem.Name, gem.Version, md5.Sum([]byte(info))) // #nosec G401 -- the same
		files["/info/"+gem.Name] = info
		files["/gems/"+full+".gem"] = archive
		files["/quick/Marshal.4.8/"+full+".gemspec.rz"] = compress(zlib.NewWriter, gem.marshalled())
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, content)
	})
}

func (g Gem) archive() string {
	file := "lib/" + g.Name + ".rb"
	specification := fmt.Sprintf(`--- !ruby/object:Gem::Specification
name: %s
version: !ruby/object:Gem::Version
  version: %q
platform: ruby
authors: [Ann]
summary: A gem
files: [%s]
require_paths: [lib]
specification_version: 4
`, g.Name, g.Version, file)
	data := compress(gzip.NewWriter, pack([2]string{file, g.Code}))
	return pack([2]string{"metadata.gz", compress(gzip.NewWriter, specification)}, [2]string{"data.tar.gz", data})
}

// marshalled is the specification in Ruby's own format, which gem reads before it downloads.
func (g Gem) marshalled() string {
	// Small numbers, and so lengths, are stored with 5 added.
	small := func(number int) string { return fmt.Sprintf("%c", number+5) }
	sized := func(text string) string { return small(len(text)) + text }
	text := func(text string) string { return `"` + sized(text) }
	object := func(class, content string) string { return "U:" + sized(class) + "[\x06" + content }
	const header, none, emptyList = "\x04\x08", "0", "[\x00"
	fields := []string{
		text("3.0"), "i" + small(4), text(g.Name), object("Gem::Version", text(g.Version)), none, text("A gem"), none, none,
		text("ruby"), emptyList, none, none, emptyList, none, none, "T", text("ruby"), emptyList, "{\x00",
	}
	dump := header + "[" + small(len(fields)) + strings.Join(fields, "")
	return header + "u:" + sized("Gem::Specification") + string([]byte{2, byte(len(dump)), byte(len(dump) >> 8)}) + dump // #nosec G115 -- two bytes
}

// pack takes names with their contents. Writing to memory does not fail.
func pack(files ...[2]string) string {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, file := range files {
		_ = archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))})
		_, _ = io.WriteString(archive, file[1])
	}
	_ = archive.Close()
	return packed.String()
}

func compress[W io.WriteCloser](newWriter func(io.Writer) W, content string) string {
	var compressed bytes.Buffer
	writer := newWriter(&compressed)
	_, _ = io.WriteString(writer, content)
	_ = writer.Close()
	return compressed.String()
}
