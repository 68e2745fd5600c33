package cli

import (
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestAutoFindsTheForgesPRForOneOnGitHub(t *testing.T) {
	const url = "https://github.com/Ann/App/pull/12/files?w=1"
	r := newRig(t)
	answer(r, api.Earlier, nil)
	orders := answer(r, api.Auto, nil)
	on := model.OutsidePull{Origin: model.Origin{Host: "github.com", Repo: "ann/app", Number: 12}}
	busy := api.LinkedPull{ID: 3, Session: "mine", On: on, Busy: true}
	pruned := api.LinkedPull{ID: 3, On: on, Ended: &problem.Error{Cause: "it has been pruned"}}
	// This repository has no remote, so whatever reads GitHub fails.
	const read = "no remote on GitHub"
	for _, c := range []struct {
		line   string
		linked api.LinkedPull
		id     int64
		cause  string
	}{
		{"3", api.LinkedPull{}, 3, ""},
		{"3", busy, 3, ""},
		{url, busy, 3, ""},
		{url + " --name mine", busy, 3, ""},
		{url + " --name other", busy, 0, read},
		{"3", pruned, 3, "it has been pruned"},
		{url, pruned, 0, read},
		{url, api.LinkedPull{}, 0, read},
	} {
		answer(r, api.Linked, []api.LinkedPull{c.linked})
		r.forge(0, "auto -d "+c.line)
		target := orders.one().Targets[0]
		same(r, target.ID, c.id)
		if (target.Problem == nil) != (c.cause == "") || (c.cause != "" && !strings.Contains(target.Problem.Cause, c.cause)) {
			t.Errorf("auto %s on %+v has the problem %+v", c.line, c.linked, target.Problem)
		}
	}
	r.forge(exitUsage, "auto -d https://example.com/ann/app/pull/12").says("no repository on a GitHub that gh knows")
	orders.none()
}

func TestAutoTakesAMessageForEachTarget(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	answer(r, api.Linked, nil)
	orders := answer(r, api.Auto, nil)
	r.forge(exitUsage, "auto 3 -d -m", " ").says("the message is empty")
	orders.none()
	r.stdin = "\ufeffAdd tests.\r\nQuickly.\r\n"
	r.forge(0, "auto 3 4 -d -m -")
	order := orders.one()
	same(r, order.Message, "Add tests.\nQuickly.")
	same(r, len(order.Targets), 2)
}
