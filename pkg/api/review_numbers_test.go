package api

import (
	"slices"
	"testing"

	"forge/pkg/model"
)

func TestANumberThatIsRightOnGitHubIsNotTheForges(t *testing.T) {
	origin := func(repo string, number int64) model.Origin {
		return model.Origin{Host: "github.com", Repo: repo, Number: number}
	}
	d := ItemDetails{
		Item:       Item{Review: model.Review{Fixes: 1}},
		LastNumber: 9,
		Origins:    map[int64]model.Origin{1: origin("o/r", 8), 2: origin("o/r", 2), 3: origin("o/other", 3), 4: origin("o/r", 9)},
		Promotions: map[int64]model.Promotion{5: {Repo: "O/R", Number: 5}, 6: {Repo: "o/r", Number: 7}},
	}
	got := d.Numbers("o/r").Phrases("fix #1 fix #2 fix #3 fix #4 fix #5 fix #6 fix #7 fix #8 fix #9 fix #10")
	if want := []string{"fix #1", "fix #3", "fix #4", "fix #6", "fix #7", "fix #9"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
