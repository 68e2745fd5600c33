package cli

import (
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
)

func TestTheCheckOfAStrangersPRGetsNoSecretOfTheSettings(t *testing.T) {
	r := newRig(t)
	t.Setenv("FORGE_ENV", "API_KEY=hunter2")
	t.Setenv("FORGE_ALLOW_SECRET", "API_KEY")
	answer(r, api.Earlier, nil)
	checks := answer(r, api.RunCheck, model.Check{State: model.CheckPassed})
	var details api.ItemDetails
	answer(r, api.Examine, details)
	r.forge(0, "check 4 --check make")
	same(r, checks.one().Launch.Given.Secrets, []string{"API_KEY=hunter2"})

	details.Review.Onto = &model.OutsidePull{}
	answer(r, api.Examine, details)
	r.forge(0, "check 4 --check make").says("--allow-secret API_KEY")
	same(r, len(checks.one().Launch.Given.Secrets), 0)
	r.forge(0, "check 4 --check make --allow-secret API_KEY")
	same(r, checks.one().Launch.Given.Secrets, []string{"API_KEY=hunter2"})
}
