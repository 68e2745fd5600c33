package feedback

import (
	"testing"

	"forge/pkg/workstation/github"
)

func TestAThreadNamesItsSideAndKeepsCodeApartFromComments(t *testing.T) {
	thread := github.Thread{
		Path: "a.go", Line: 3, OldSide: true, Hunk: " ann wrote:\n-gone", Comments: []github.Comment{{Author: "bob", Body: "Why?"}},
	}
	const want = "On a.go, line 3 of the old side:\nThe diff up to that line, which is no part of a comment:\n|  ann wrote:\n| -gone\n\nbob wrote:\nWhy?"
	if got := threadNote(thread, nil).Text; got != want {
		t.Errorf("the note is %q", got)
	}
}
