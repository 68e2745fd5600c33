package provenance

import (
	"strings"
	"testing"
)

// FuzzPointer checks that a file passes for a pointer of git-lfs only if it holds a pointer's lines and no others.
func FuzzPointer(f *testing.F) {
	const version = "version https://git-lfs.github.com/spec/v1"
	oid := "oid sha256:" + strings.Repeat("a", 64)
	f.Add(version + "\next-0-a sha256:b\n" + oid + "\nsize 12\n")
	f.Add(version + "\n" + oid + "\nsize 12\ncontent")
	f.Fuzz(func(t *testing.T, content string) {
		lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
		want := len(lines) >= 3 && lines[0] == version
		for i, line := range lines[1:] {
			key, value, _ := strings.Cut(line, " ")
			switch hash, isHash := strings.CutPrefix(value, "sha256:"); len(lines) - i {
			case 2:
				want = want && key == "size" && value != "" && strings.Trim(value, "0123456789") == ""
			case 3:
				want = want && key == "oid" && isHash && len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == ""
			default:
				isExtension := strings.HasPrefix(key, "ext-") && key != "ext-"
				want = want && isExtension && value != "" && !strings.ContainsAny(key+value, " \t\f\r")
			}
		}
		if got := pointer().MatchString(content); got != (want || content == "") {
			t.Fatalf("taken for a pointer: %t", got)
		}
	})
}
