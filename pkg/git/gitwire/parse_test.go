package gitwire

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	someID  = "1111111111111111111111111111111111111111"
	otherID = "abababababababababababababababababababab"
)

var (
	anID  = rapid.SampledFrom([]string{someID, otherID})
	aRef  = rapid.StringMatching(`refs/(heads|tags)/[a-zé#\x{a0}]{1,8}`)
	aPush = rapid.Custom(func(t *rapid.T) Push {
		update := rapid.Custom(func(t *rapid.T) Update { return Update{aRef.Draw(t, "ref"), anID.Draw(t, "old"), anID.Draw(t, "new")} })
		return Push{rapid.SliceOfN(update, 1, 5).Draw(t, "updates"), rapid.SliceOfN(rapid.StringMatching(`[a-z=-]{1,8}`), 0, 3).Draw(t, "capabilities")}
	})
)

func samePush(a, b Push) bool {
	return slices.Equal(a.Updates, b.Updates) && slices.Equal(a.Capabilities, b.Capabilities)
}

func TestAPushReadsBackAndLeavesItsPack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		push := aPush.Draw(t, "push")
		body := bytes.NewBuffer(append(push.Encode(), "PACK"...))
		if got, err := ReadPush(body); err != nil || !samePush(got, push) || body.String() != "PACK" {
			t.Fatalf("got %+v, %v, leaving %q", got, err, body)
		}
	})
}

func TestAPushThatIsCutShortIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := aPush.Draw(t, "push").Encode()
		if got, err := ReadPush(bytes.NewReader(whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "cut")])); err == nil {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestWhatIsPassedOnIsWhatWasChecked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		damaged := aPush.Draw(t, "push").Encode()
		damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("\x00\n 0fA/")).Draw(t, "byte")
		if checked, err := ReadPush(bytes.NewReader(damaged)); err == nil {
			if passed, err := ReadPush(bytes.NewReader(checked.Encode())); err != nil || !samePush(passed, checked) {
				t.Fatalf("checked %+v, and passed on %+v, %v", checked, passed, err)
			}
		}
	})
}

func TestOnlyPlainUpdatesArePushed(t *testing.T) {
	const ids, update = ZeroID + " " + someID + " ", ZeroID + " " + someID + " refs/heads/a"
	for name, c := range map[string]struct {
		lines []string
		valid bool
	}{
		"git's probe":        {nil, true},
		"the most updates":   {slices.Repeat([]string{update}, MaxUpdates), true},
		"too many":           {slices.Repeat([]string{update}, MaxUpdates+1), false},
		"shallow":            {[]string{"shallow " + someID, update}, false},
		"signed":             {[]string{"push-cert\x00report-status", update}, false},
		"late capabilities":  {[]string{update, update + "\x00push-options"}, false},
		"an upper-case id":   {[]string{ZeroID + " " + strings.ToUpper(otherID) + " refs/heads/a"}, false},
		"HEAD":               {[]string{ids + "HEAD"}, false},
		"a way out of heads": {[]string{ids + "refs/heads/../tags/a"}, false},
		"a very long name":   {[]string{update + strings.Repeat("a", maxRefName)}, false},
	} {
		if _, err := ReadPush(bytes.NewReader(section(c.lines...))); (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAFetchShowsEveryWant(t *testing.T) {
	request := slices.Concat(section("want "+someID+" ofs-delta", "deepen 1"), section("have "+someID, "want "+otherID), packet("done\n"))
	fetch, err := ReadFetch(bytes.NewReader(request))
	if err != nil || !slices.Equal(fetch.Wants, []string{someID, otherID}) || !bytes.Equal(fetch.Encode(), request) {
		t.Errorf("got %+v, %v", fetch, err)
	}
	for _, line := range []string{
		"command=fetch", "want-ref refs/forge/a/1", "deepen-not refs/forge/a/1", "filter blob:none",
		"want " + strings.ToUpper(otherID), "want " + someID + "\nwant " + otherID, "want " + someID[1:],
	} {
		if _, err := ReadFetch(bytes.NewReader(section(line))); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestAnAdvertisementReadsBack(t *testing.T) {
	ref := rapid.Custom(func(t *rapid.T) Ref { return Ref{aRef.Draw(t, "name"), anID.Draw(t, "id")} })
	rapid.Check(t, func(t *rapid.T) {
		offer := Advertisement{rapid.SliceOfN(ref, 0, 4).Draw(t, "refs"), []string{"ofs-delta", "symref=HEAD:" + aRef.Draw(t, "head")}}
		got, err := ReadAdvertisement(bytes.NewReader(offer.Encode(UploadPack)))
		if err != nil || !slices.Equal(got.Refs, offer.Refs) || !slices.Equal(got.Capabilities, offer.Capabilities) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if got.ID("refs/absent") != ZeroID || len(offer.Refs) > 0 && got.ID(offer.Refs[0].Name) != offer.Refs[0].ID {
			t.Fatalf("ID misreads %+v", got)
		}
	})
}

func TestAReportMustSayThatARefMoved(t *testing.T) {
	for report, moved := range map[string]bool{
		string(section("unpack ok", "ok refs/heads/a")):                       true,
		string(section("unpack ok", "ok refs/heads/a", "ng refs/heads/b no")): false,
		string(section("unpack failed", "ok refs/heads/a")):                   false,
		string(section("unpack ok")):                                          false,
		string(section()):                                                     false,
		"":                                                                    false,
	} {
		if err := ReadReport(strings.NewReader(report)); (err == nil) != moved {
			t.Errorf("%q gave %v", report, err)
		}
	}
}

func TestOnlyMatchesWholeNames(t *testing.T) {
	got := Only([]string{"report-status", "report-status-v2", "object-format=sha1", "push-options"}, "report-status", "object-format")
	if !slices.Equal(got, []string{"report-status", "object-format=sha1"}) {
		t.Errorf("got %q", got)
	}
}
