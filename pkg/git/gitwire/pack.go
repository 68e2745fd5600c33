package gitwire

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" // #nosec G505 -- git's own hash
	"encoding/binary"
	"fmt"
	"slices"
)

// PackOfOneFile returns a root commit that has one file, and its pack. The same file gives the same commit.
func PackOfOneFile(name string, content []byte) (commit string, pack []byte) {
	const commitKind, treeKind, blobKind = 1, 2, 3
	const nobody = "forge <forge@forge.invalid> 0 +0000"
	out := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x03")
	blob := addObject(out, blobKind, "blob", content)
	tree := addObject(out, treeKind, "tree", slices.Concat([]byte("100644 "+name+"\x00"), blob))
	id := addObject(out, commitKind, "commit", fmt.Appendf(nil, "tree %x\nauthor %s\ncommitter %[2]s\n\n%s\n", tree, nobody, name))
	sum := sha1.Sum(out.Bytes()) // #nosec G401 -- git's own hash
	return fmt.Sprintf("%x", id), append(out.Bytes(), sum[:]...)
}

// addObject writes an entry of a pack, and returns the object's id.
func addObject(pack *bytes.Buffer, kind byte, kindName string, content []byte) []byte {
	const more = 0x80
	size := uint64(len(content))
	pack.Write(binary.AppendUvarint([]byte{more | kind<<4 | byte(size&0x0f)}, size>>4))
	compressed := zlib.NewWriter(pack)
	_, _ = compressed.Write(content)
	_ = compressed.Close()

	hash := sha1.New() // #nosec G401 -- git's own hash
	_, _ = fmt.Fprintf(hash, "%s %d\x00", kindName, size)
	hash.Write(content)
	return hash.Sum(nil)
}
