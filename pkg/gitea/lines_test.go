package gitea

import (
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func TestAnExcerptCountsOnlyIfItEndsAtTheLine(t *testing.T) {
	const hunk = "@@ -7,3 +9,2 @@ func f() {\n same\r\n-gone\n\\ No newline at end of file"
	for _, c := range []struct {
		hunk, side string
		line       uint64
		want       string
	}{
		{hunk, guestapi.OldSide, 8, "gone"},
		{hunk, guestapi.OldSide, 9, "none"},
		{hunk, guestapi.NewSide, 9, "none"},
		{hunk + "\n+new\r", guestapi.NewSide, 10, "new"},
		{"@@ -0,0 +1 @@\n+", guestapi.NewSide, 1, ""},
		{"@@ -1,2 +1,2 @@\n a\n b", guestapi.NewSide, 3, "none"},
		{"", guestapi.NewSide, 1, "none"},
	} {
		got := "none"
		if _, code := excerptedLine(c.hunk, c.side, c.line); code != nil {
			got = *code
		}
		if got != c.want {
			t.Errorf("line %d on the %s of %q is %q, not %q", c.line, c.side, c.hunk, got, c.want)
		}
	}
}

func TestALineIsQuotedAsItsReviewerSawIt(t *testing.T) {
	const first, second, third = "1111111111111111111111111111111111111111", "2222222222222222222222222222222222222222",
		"3333333333333333333333333333333333333333"
	files := map[[2]string]string{{first, "f"}: "first\n", {second, "f"}: "second\n", {third, "f"}: "third\n"}
	for name, c := range map[string]struct {
		excerpt, reviewed, head string
		waited                  bool
		want                    string
	}{
		"nothing has moved":              {"first", first, first, false, "first"},
		"a push came before the review":  {"first", second, second, true, "first"},
		"and another after it":           {"first", second, third, true, "first"},
		"the page was behind":            {"second", first, second, true, "first"},
		"and the PR has moved once more": {"second", first, third, false, "first"},
	} {
		f := lineFinder{pull: model.Item{HeadID: c.head}, files: files}
		code, outdated := f.newLine(t.Context(), posted{
			Remark: guestapi.Remark{Path: "f", Line: 1, Side: guestapi.NewSide}, waited: c.waited,
			review: &sdk.PullReview{CommitID: c.reviewed}, thread: &sdk.PullReviewComment{DiffHunk: "@@ -0,0 +1 @@\n+" + c.excerpt},
		})
		if *code != c.want || outdated != (c.head != first) {
			t.Errorf("%s: %q, outdated %t", name, *code, outdated)
		}
	}
}

func TestAnAgentGetsTheNewestAttachmentsThatFit(t *testing.T) {
	lists := [][]model.Attachment{{{ID: 1, Name: "oldest"}, {ID: 100, Name: "huge", Size: model.MaxAttachment + 1}}, nil}
	for id := range int64(model.MaxAttachments) {
		lists[1] = append(lists[1], model.Attachment{ID: id + 2, Name: "fits", Size: model.MaxAttachment})
	}
	applyLimits(7, lists)
	for _, list := range lists {
		for _, file := range list {
			if fits := file.Name == "fits"; fits != (file.Path != "") || fits != (file.Withheld == "") {
				t.Errorf("%+v", file)
			}
		}
	}
}

func TestOnlyAFileFromAfterItsCommentIsLate(t *testing.T) {
	at := func(minute int) time.Time { return time.Unix(int64(minute)*60, 0) }
	// The forge dates a review by its first comment.
	review := &sdk.PullReview{Submitted: at(1)}
	second := Actor{forge: &Forge{backend: &bundled{}}}.lineRemarks(review, []*sdk.PullReviewComment{{LineNum: 1, Created: at(1)}, {ID: 1, LineNum: 2, Created: at(5)}})[1]
	files := []*sdk.Attachment{{Created: at(4)}, {Created: at(6)}}
	if got := fromAttachments(files, second.saved); got[0].Late || !got[1].Late {
		t.Errorf("on a line they are %+v", got)
	}
	if got := fromAttachments(files, time.Time{}); got[0].Late || got[1].Late {
		t.Errorf("in a summary they are %+v", got)
	}
}
