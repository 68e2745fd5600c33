package worktree

import (
	"slices"
	"strings"
	"testing"
)

// FuzzStatus checks that a listing is split into the same records however it arrives, and that any name survives.
func FuzzStatus(f *testing.F) {
	f.Add("# branch.oid a\x00# branch.head b\x001 .M N... 1 2 3 a b c d\x00? e\x00u UU\x00", uint8(2))
	f.Add(" a\n? b ", uint8(0))
	f.Fuzz(func(t *testing.T, listing string, size uint8) {
		var got []string
		var status Status
		split := splitter{visit: func(record string) error {
			got = append(got, record)
			_ = status.add(record)
			return nil
		}}
		for chunk := range slices.Chunk([]byte(listing), int(size)+1) {
			_, _ = split.Write(chunk)
		}
		records := strings.Split(listing, "\x00")
		if !slices.Equal(got, records[:len(records)-1]) || len(status.Changes) > len(got) {
			t.Fatalf("got %q, and %+v", got, status)
		}
		path := records[0]
		for start, want := range map[string]Change{
			"? ":                       {Entry: Entry{Absent, "", path}, Loose: true},
			"1 M. N... 1 2 3 a b ":     {Entry: Entry{"2", "b", path}, Staged: true},
			"u UU N... 1 2 3 4 a b c ": {Entry: Entry{Absent, "", path}, Loose: true, Conflict: true},
		} {
			var status Status
			if err := status.add(start + path); err != nil || !slices.Equal(status.Changes, []Change{want}) {
				t.Fatalf("got %+v, %v; want %+v", status.Changes, err, want)
			}
		}
	})
}
