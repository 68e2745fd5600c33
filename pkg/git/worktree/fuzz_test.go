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

// FuzzDiffs checks that any name comes out of a raw diff as it went in, and shifts nothing after it.
func FuzzDiffs(f *testing.F) {
	f.Add("id\x00::100644 100644 100644 a b c MM\x00a\x00")
	f.Add(":100644 100644 a b M")
	f.Add("a\n b")
	f.Fuzz(func(t *testing.T, raw string) {
		if diffs, _ := parseDiffs(raw); len(diffs) > strings.Count(raw, "\x00") {
			t.Fatalf("got %q", diffs)
		}
		path, _, _ := strings.Cut(raw, "\x00")
		got, err := parseDiffs("one\x00:000000 100644 a b A\x00" + path + "\x00two\x00::1 2 3 a b c MM\x00" + path + "\x00")
		want := []Diff{
			{"one", Entry{Absent, "a", path}, Entry{"100644", "b", path}},
			{"two", Entry{"1", "a", path}, Entry{"3", "c", path}},
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
		if warnings := "warning: could not open directory '" + path + "/': Permission denied\n"; !strings.Contains(path, "': ") {
			if got := skippedPaths(warnings); !slices.Equal(got, []string{path + "/"}) {
				t.Fatalf("%q names %q", warnings, got)
			}
		}
	})
}
