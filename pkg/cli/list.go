package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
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
	PromotedAs  model.Basis      `json:"promotedAs"`
	Check       model.CheckState `json:"check"`
	Draft       bool             `json:"draft"`
	CopiedFrom  string           `json:"copiedFrom"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List this repository's PRs and issues in the forge", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.list(cmd.Context(), *asJSON) }
	return cmd
}

func itemsOf(ctx context.Context, s *env) ([]api.Item, error) {
	if !s.hasState() {
		return nil, nil
	}
	return control.Call(ctx, s.link, api.List, wire.None{})
}

func (a *app) list(ctx context.Context, asJSON bool) error {
	s, err := a.load(ctx, needs{repository: true, engine: true})
	if err != nil {
		return err
	}
	items, err := itemsOf(ctx, s)
	if err != nil {
		return err
	}
	var objects []itemJSON
	rows := [][]string{{"NUMBER", "KIND", "STATE", "REVIEW", "CHECK", "GITHUB", "TITLE"}}
	for _, item := range items {
		object := itemJSON{
			Number: item.ID, Kind: item.Kind, Title: item.Title, State: item.State, URL: item.URL, HeadSHA: item.HeadID,
			Approved: item.Standing.State == api.Approved, Head: item.Head, Base: item.Base, Review: item.Standing.State,
		}
		if promotion := item.Review.Promotion; promotion != nil && promotion.URL != "" {
			object.PromotedURL, object.PromotedAs = promotion.URL, promotion.PublishedAs
		}
		if check := item.Review.CheckOn(item.HeadID); check != nil {
			object.Check = check.State
		}
		if origin := item.Review.Origin; origin != nil {
			object.CopiedFrom = origin.URL()
		}
		if item.Kind == model.PullRequest {
			_, object.Draft = guestapi.CutDraft(item.Title)
		}
		objects = append(objects, object)
		rows = append(rows, []string{fmt.Sprintf("#%d", item.ID), string(item.Kind), item.State, string(object.Review), string(object.Check), cmp.Or(object.PromotedURL, object.CopiedFrom), item.Title})
	}
	switch {
	case asJSON:
		return printJSON(a.console, objects)
	case len(items) == 0:
		a.console.Notice("this repository has no PR or issue in the forge")
		return nil
	}
	return printTable(a.console, rows)
}
