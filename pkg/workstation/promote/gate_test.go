package promote

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/model"
)

func itemIn(state api.ReviewState) api.Item {
	return api.Item{Item: model.Item{Title: "Now", State: model.Open}, ID: 1, Standing: api.Standing{State: state, From: 1}}
}

func outcome(admitted decision, err error) string {
	switch _, skipped := errors.AsType[skip](err); {
	case skipped:
		return "skip"
	case err != nil:
		return "refuse"
	case admitted.ask:
		return "ask, " + string(admitted.basis)
	}
	return string(admitted.basis)
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		state    api.ReviewState
		options  Options
		terminal bool
		want     string
	}{
		{api.Approved, Options{ID: 1}, false, "approved"},
		{api.Approved, Options{}, true, "ask, approved"},
		{api.Approved, Options{Yes: true}, false, "approved"},
		{api.Unreviewed, Options{ID: 1}, true, "ask, confirmed"},
		{api.Unreviewed, Options{ID: 1}, false, "refuse"},
		{api.Unreviewed, Options{ID: 1, Yes: true}, false, "unreviewed"},
		{api.Unreviewed, Options{Yes: true}, true, "skip"},
		{api.Voided, Options{ID: 1, Yes: true}, true, "skip"},
		{api.ChangesRequested, Options{ID: 1, Yes: true}, true, "skip"},
	} {
		if got := outcome(decide(itemIn(c.state), c.options, c.terminal)); got != c.want {
			t.Errorf("%s, %+v, terminal %t: got %q, want %q", c.state, c.options, c.terminal, got, c.want)
		}
	}
}

func TestNothingPassesTheGateThatWasNotAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := itemIn(rapid.SampledFrom([]api.ReviewState{api.Unreviewed, api.Approved, api.Voided, api.ChangesRequested}).Draw(t, "state"))
		options := Options{ID: rapid.Int64Range(0, 1).Draw(t, "id"), Yes: rapid.Bool().Draw(t, "yes"), DryRun: rapid.Bool().Draw(t, "dry run")}
		terminal := rapid.Bool().Draw(t, "terminal")
		if rapid.Bool().Draw(t, "begun") {
			item.Review.Promotion = &model.Promotion{
				Content: model.Content{Title: rapid.SampledFrom([]string{"Now", "Before"}).Draw(t, "title")},
				Basis:   rapid.SampledFrom([]model.Basis{model.ByApproval, model.ByPrompt, model.ByFlag}).Draw(t, "basis"),
			}
		}
		named, approved := options.ID != 0, item.Standing.State == api.Approved

		got, err := decide(item, options, terminal)
		if err != nil {
			if approved || (!item.Standing.Blocked() && named && (options.Yes || terminal)) {
				t.Fatalf("refused: %v", err)
			}
			return
		}
		for rule, holds := range map[string]bool{
			"an objection holds":                       !item.Standing.Blocked(),
			"only an approval is recorded as one":      (got.basis == model.ByApproval) == approved,
			"a walk with --yes takes approved items":   named || !options.Yes || approved,
			"a walk without --yes asks":                named || options.Yes || got.ask,
			"--yes never asks":                         !options.Yes || !got.ask,
			"the flag is recorded only if it was used": got.basis != model.ByFlag || options.Yes,
			"a yes is recorded only if it was given":   got.basis != model.ByPrompt || got.ask,
		} {
			if !holds {
				t.Fatalf("%+v breaks the rule that %s", got, rule)
			}
		}
	})
}

func TestAWalkOffersWhatHasSomethingLeftToDo(t *testing.T) {
	now, before := model.Content{Title: "Now"}, model.Content{Title: "Before"}
	for _, c := range []struct {
		state     string
		promotion *model.Promotion
		want      bool
	}{
		{model.Open, nil, true},
		{model.Merged, nil, true},
		{model.Closed, nil, false},
		{model.Open, &model.Promotion{Content: now, Published: true, Concluded: true}, false},
		{model.Open, &model.Promotion{Content: before, Published: true, Concluded: true}, true},
		{model.Closed, &model.Promotion{Content: now, Published: true}, true},
		{model.Closed, &model.Promotion{Content: now}, false},
	} {
		item := itemIn(api.Unreviewed)
		item.State, item.Review.Promotion = c.state, c.promotion
		if got := item.Waiting(); got != c.want {
			t.Errorf("%s, %+v: got %t", c.state, c.promotion, got)
		}
	}
}
