package gitwire

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func FuzzReadPush(f *testing.F) {
	f.Add(Push{Updates: []Update{{Ref: "refs/heads/a", Old: ZeroID, New: strings.Repeat("a", 40)}}, Capabilities: []string{"report-status"}}.Encode())
	f.Add([]byte("0000"))
	f.Fuzz(func(t *testing.T, head []byte) {
		push, err := ReadPush(bytes.NewReader(head))
		if err != nil {
			return
		}
		push.Capabilities = Only(push.Capabilities, "report-status")
		if again, err := ReadPush(bytes.NewReader(push.Encode())); err != nil || !slices.Equal(again.Updates, push.Updates) || len(push.Updates) > MaxUpdates {
			t.Fatalf("checked %q, and would pass on %q, %v", push.Updates, again.Updates, err)
		}
	})
}

func FuzzReadFetch(f *testing.F) {
	f.Add(PackRequest(strings.Repeat("a", 40), []string{strings.Repeat("b", 40)}))
	f.Fuzz(func(t *testing.T, request []byte) {
		fetch, err := ReadFetch(bytes.NewReader(request))
		if err != nil {
			return
		}
		if again, err := ReadFetch(bytes.NewReader(fetch.Encode())); err != nil || !slices.Equal(again.Wants, fetch.Wants) {
			t.Fatalf("checked %q, and would pass on %q, %v", fetch.Wants, fetch.Encode(), err)
		}
	})
}
