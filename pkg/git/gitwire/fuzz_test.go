package gitwire

import (
	"bytes"
	"io"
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
	id := strings.Repeat("a", 40)
	f.Add(append(section("want "+id+" ofs-delta", "shallow "+id, "deepen 1"), section("have "+id, "done")...))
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

// FuzzReplies reads the forge's replies, which hold names that an agent chose.
func FuzzReplies(f *testing.F) {
	id := strings.Repeat("a", 40)
	offer := Advertisement{Refs: []Ref{{"HEAD", id}, {"refs/heads/a", id}}, Capabilities: []string{"symref=HEAD:a"}}
	f.Add(offer.Encode(UploadPack))
	f.Add(Advertisement{}.Encode(ReceivePack))
	f.Add(section(id + " refs/heads/a"))
	f.Add(section("unpack ok", "ok refs/heads/a", "ng refs/heads/b no"))
	f.Add(slices.Concat(packet("packfile\n"), packet("\x01PACK"), section()))
	f.Fuzz(func(t *testing.T, reply []byte) {
		offer, err := ReadAdvertisement(bytes.NewReader(reply))
		if err == nil {
			again, err := ReadAdvertisement(bytes.NewReader(offer.Encode(UploadPack)))
			if err != nil || !slices.Equal(again.Refs, offer.Refs) {
				t.Fatalf("read %q, and would pass on %q, %v", offer, again, err)
			}
		}
		list, _ := ReadList(bytes.NewReader(reply))
		if err := CheckIDs(append(offer.IDs(), list.IDs()...)...); err != nil {
			t.Fatal(err)
		}
		push := Push{Updates: []Update{{Ref: "refs/heads/a"}}}
		rejection := push.Rejection(func(Update) string { return string(reply[:min(len(reply), 1000)]) })
		if ReadReport(bytes.NewReader(rejection)) == nil {
			t.Fatalf("%q passed for a success", rejection)
		}
		if ReadReport(bytes.NewReader(reply)) == nil && bytes.Count(reply, []byte("ok")) < 2 {
			t.Fatal("it passed for a success")
		}
		if pack, err := ReadPack(bytes.NewReader(reply)); err == nil {
			if got, _ := io.ReadAll(pack); len(got) > len(reply)-len("0000packfile") {
				t.Fatalf("the pack is %q", got)
			}
		}
	})
}
