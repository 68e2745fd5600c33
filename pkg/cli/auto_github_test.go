package cli

import (
	"fmt"
	"os"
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

func TestAStrangersPRGetsOnlyTheSecretsThatAFlagNames(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	answer(r, api.Linked, nil)
	orders := answer(r, api.Auto, nil)
	r.must(os.Mkdir("local", 0o700))
	for name, text := range map[string]string{".gitignore": "local\nnotes\n", "local/id_rsa": "key", "notes": "plain"} {
		r.must(os.WriteFile(name, []byte(text), 0o600))
	}
	t.Setenv("FORGE_ENV", "PLAIN=1,PAY_KEY=x7Kq2mZp9LwR")
	t.Setenv("FORGE_COPY", "local,notes")
	t.Setenv("FORGE_ALLOW_SECRET", "PAY_KEY,local/id_rsa")
	const all = "[PLAIN=1] [PAY_KEY] [PAY_KEY local/id_rsa] [local notes] [local notes]"
	for _, c := range []struct{ flags, gets, advice string }{
		{"", "[PLAIN=1] [] [] [notes] [notes]", "`--allow-secret PAY_KEY --allow-secret local/id_rsa`"},
		{" --allow-secret PAY_KEY", "[PLAIN=1] [PAY_KEY] [PAY_KEY] [notes] [notes]", "`--allow-secret local/id_rsa`"},
		{" --allow-secret local", "[PLAIN=1] [] [local/id_rsa] [local notes] [local notes]", "`--allow-secret PAY_KEY`"},
		{" --allow-secret PAY_KEY --allow-secret local/id_rsa", all, ""},
	} {
		r.forge(0, "auto -d https://github.com/ann/app/pull/12 -p mine"+c.flags).says(c.advice)
		order := orders.one()
		gets := func(target int) string {
			l := order.LaunchFor(order.Targets[target])
			return fmt.Sprint(l.Variables, l.SecretNames, l.Given.SecretNames(), l.Copies, l.Given.Files)
		}
		same(r, gets(0), c.gets)
		same(r, gets(1), all)
	}
}
