package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/git/worktree"
)

func TestCommits(t *testing.T) {
	f := newFixture(t)
	base := f.commit(files{"a": "1"})
	first := f.rawCommit(people+"encoding UTF-16\n\n\nFirst\r\nbefore\x00after\n", files{"a": "2"}, base)
	second := f.commit(files{"a": "3"}, first)
	exclude := []string{base}
	for i := range 5000 {
		exclude = append(exclude, fmt.Sprintf("%040x", i+1))
	}
	got, err := Commits(t.Context(), f.repo, second, exclude)
	f.check(err)
	want := []Commit{
		{ID: first, Author: "Ann <ann@example.com>", Subject: "First", Message: "\nFirst\r\nbefore\x00after\n", Parents: []string{base}},
		{ID: second, Author: "Ann <ann@example.com>", Subject: "Change", Message: "Change\n", Parents: []string{first}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	expect(t, f.scan(first, second))
}

func TestBadInputIsAnError(t *testing.T) {
	f := newFixture(t)
	missing := strings.Repeat("a", 40)
	good := f.commit(files{"a": "1"})
	for _, id := range []string{"", "--all", "HEAD", missing, good + "\n" + good} {
		_, listErr := Commits(t.Context(), f.repo, id, nil)
		_, scanErr := Scan(t.Context(), f.repo, []Commit{{ID: id}, {ID: good}})
		_, statErr := Stat(t.Context(), f.repo, good, id)
		if listErr == nil || scanErr == nil || statErr == nil {
			t.Errorf("%q: Commits: %v, Scan: %v, Stat: %v", id, listErr, scanErr, statErr)
		}
	}
	for _, entry := range []string{"100644 blob ", "040000 tree "} {
		tree := f.git(entry+missing+"\tlost\n", "mktree", "--missing")
		head := f.git("tree "+tree+"\n"+people+"\nLose\n", "hash-object", "-w", "-t", "commit", "--stdin")
		if _, err := Scan(t.Context(), f.repo, []Commit{{ID: head}}); err == nil {
			t.Errorf("a missing %s went unnoticed", entry)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Scan(ctx, f.repo, []Commit{{ID: good}}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled scan: %v", err)
	}
}

var anyPath = rapid.StringMatching(`[:\t\n a-f0-9/é]{1,12}`)

func TestReadChangesRoundTrips(t *testing.T) {
	anyEntry := rapid.Custom(func(t *rapid.T) worktree.Entry {
		return worktree.Entry{Mode: rapid.StringMatching(`[0-7]{6}`).Draw(t, "mode"), ID: rapid.StringMatching(`[0-9a-f]{40}`).Draw(t, "id")}
	})
	rapid.Check(t, func(t *rapid.T) {
		raw := "first\x00"
		var want []change
		for _, path := range rapid.SliceOf(anyPath).Draw(t, "paths") {
			entries := rapid.SliceOfN(anyEntry, 2, 5).Draw(t, "entries")
			parents := len(entries) - 1
			var modes, ids string
			for i, e := range entries {
				entries[i].Path = path
				modes, ids = modes+e.Mode+" ", ids+e.ID+" "
			}
			raw += strings.Repeat(":", parents) + modes + ids + strings.Repeat("M", parents) + "\x00" + path + "\x00"
			want = append(want, change{path, entries[:parents], entries[parents]})
		}
		got, err := readChanges(bufio.NewReader(strings.NewReader(raw+"second\x00")), "first")
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		if _, err := readChanges(bufio.NewReader(strings.NewReader(raw[:len(raw)-1])), "first"); err == nil {
			t.Fatal("cut output was accepted")
		}
	})
}
