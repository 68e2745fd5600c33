package cli

import (
	"os"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
)

func TestIssueCreateTakesABodyHoweverItIsSaved(t *testing.T) {
	r := newRig(t)
	creates := answer(r, api.CreateIssue, api.Item{ID: 7})
	want := api.IssueRequest{Title: "Slow", Body: "é\nb\n"}
	r.forge(0, "issue create -t Slow -b", want.Body).prints("7").says("Next: forge auto 7")
	same(r, creates.one(), want)
	for _, saved := range []string{"é\nb\n", "\ufeffé\r\nb\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		r.must(os.WriteFile("body.md", []byte(saved), 0o600))
		r.stdin = saved
		for _, flag := range []string{"--body-file body.md", "-F -", "-b -"} {
			r.forge(0, "issue create --title Slow "+flag)
			same(r, creates.one(), want)
		}
	}
	r.forge(0, "issue create -t Slow")
	same(r, creates.one(), api.IssueRequest{Title: "Slow"})
	r.stdin = strings.Repeat("🙂", model.MaxBody)
	r.forge(0, "issue create -F - -t", strings.Repeat("x", model.MaxTitle))
	same(r, creates.one().Body, r.stdin)
}

func TestIssueCreateRefusesWhatTheForgeWouldNotKeep(t *testing.T) {
	r := newRig(t)
	creates := answer(r, api.CreateIssue, api.Item{ID: 7})
	r.forge(exitUsage, "issue create -b text").says("needs a title")
	r.forge(exitUsage, "issue create -t", "two\nlines").says("one line")
	r.forge(exitUsage, "issue create -t", strings.Repeat("é", 128)).says("255 bytes")
	r.forge(exitUsage, "issue create -t x -F absent").says("cannot read the body", "absent")
	r.forge(exitUsage, "issue create -t x -b y -F -")
	r.stdin = "caf\xe9"
	r.forge(exitUsage, "issue create -t x -F -").says("not UTF-8")
	r.stdin = "x" + strings.Repeat("🙂", 2*model.MaxBody)
	r.forge(exitUsage, "issue create -t x -F -").says("at most 60000 characters")
	creates.none()
}

func TestCloseAndReopen(t *testing.T) {
	r := newRig(t)
	pull := r.pull(api.Unreviewed).Item
	reopens := answer(r, api.Reopen, pull)
	r.forge(0, "reopen #4").prints().says("PR #4 is open")
	same(r, reopens.one(), 4)
	pull.State, pull.Review.Promotion = model.Closed, &model.Promotion{URL: "url"}
	closes := answer(r, api.Close, pull)
	r.forge(exitUsage, "close calm").says("is not the number")
	r.forge(0, "close 4").prints().says("PR #4 is closed", "forge reopen 4", "nothing has changed at url")
	same(r, closes.one(), 4)
	pull.State = model.Merged
	answer(r, api.Close, pull)
	r.forge(exitFailure, "close 4").says("was merged")
}
