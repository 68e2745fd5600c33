package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
)

// itemJSON is one object of `forge list --json`.
type itemJSON struct {
	Number      int64            `json:"number"`
	Kind        model.ItemKind   `json:"kind"`
	Title       string           `json:"title"`
	State       string           `json:"state"`
	URL         string           `json:"url"`
	HeadSHA     string           `json:"headSha"`
	Approved    bool             `json:"approved"`
	PromotedURL string           `json:"promotedUrl"`
	Head        string           `json:"head"`
	Base        string           `json:"base"`
	Review      api.ReviewState  `json:"review"`
	Revised     bool             `json:"revised"`
	PromotedAs  model.Basis      `json:"promotedAs"`
	Check       model.CheckState `json:"check"`
	Proof       model.Proof      `json:"proof"`
	Flaky       bool             `json:"flaky"`
	Draft       bool             `json:"draft"`
	CopiedFrom  string           `json:"copiedFrom"`
	// Behind and Conflicts are null where they are not known.
	Behind    *int  `json:"behind"`
	Conflicts *bool `json:"conflicts"`
}

func newListCommand(l *loader) *cobra.Command {
	return newReportCommand("list", "List this repository's PRs and issues in the forge",
		l, needs{repository: true, engine: true}, runList)
}

func runList(ctx context.Context, e *env, o reportOptions) (err error) {
	var items []api.Item
	if e.hasState() {
		if items, err = control.Call(ctx, e.link, api.List, wire.None{}); err != nil {
			return err
		}
	}
	drifts := measureDrift(ctx, e, items...)
	var objects []itemJSON
	rows := [][]string{{"NUMBER", "KIND", "STATE", "REVIEW", "CHECK", "GITHUB", "BASE", "TITLE"}}
	for _, item := range items {
		object := itemJSON{
			Number: item.ID, Kind: item.Kind, Title: item.Title, State: item.State, URL: item.URL, HeadSHA: item.HeadID,
			Approved: item.Standing.State == api.Approved, Head: item.Head, Base: item.Base, Review: item.Standing.State,
			Revised: item.Revised(),
		}
		if promotion := item.Review.Promotion; promotion != nil && promotion.URL != "" {
			object.PromotedURL, object.PromotedAs = promotion.URL, promotion.PublishedAs
		}
		check := cmp.Or(item.Review.CheckOn(item.HeadID), &model.Check{})
		object.Check, object.Proof, object.Flaky = check.State, check.Proof, check.Flaky
		if origin := item.Review.Origin; origin != nil {
			object.CopiedFrom = origin.URL()
		}
		if item.Kind == model.PullRequest {
			_, object.Draft = guestapi.CutDraft(item.Title)
		}
		drift, known := drifts[item.ID]
		if known {
			object.Behind = &drift.Behind
		}
		if drift.Merged {
			object.Conflicts = new(len(drift.Conflicts) > 0)
		}
		objects = append(objects, object)
		rows = append(rows, []string{
			fmt.Sprintf("#%d", item.ID), string(item.Kind), item.State, reviewCell(item), checkCell(*check),
			cmp.Or(object.PromotedURL, object.CopiedFrom), driftCell(drift), item.Title,
		})
	}
	err = printList(e.console, o.json, objects, rows, "this repository has no PR or issue in the forge")
	if !o.json {
		noticeEach(e.console, proposal.NextSteps(drifts))
	}
	return err
}

// measureDrift never fails, because no command depends on the answer.
func measureDrift(ctx context.Context, e *env, items ...api.Item) map[int64]proposal.Drift {
	if !slices.ContainsFunc(items, proposal.CanDrift) {
		return nil
	}
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return nil
	}
	defer func() { _ = scratch.Close() }()
	return proposal.MeasureDrift(ctx, e.link, scratch, items...)
}

func reviewCell(item api.Item) string {
	if item.Revised() {
		return "your turn"
	}
	return string(item.Standing.State)
}

func checkCell(check model.Check) string {
	if check.Word() == "" {
		return string(check.State)
	}
	return string(check.State) + ", " + check.Word()
}

func driftCell(drift proposal.Drift) string {
	switch {
	case len(drift.Conflicts) > 0:
		return fmt.Sprintf("%d behind, conflicts", drift.Behind)
	case drift.Behind > 0:
		return fmt.Sprintf("%d behind", drift.Behind)
	}
	return ""
}
