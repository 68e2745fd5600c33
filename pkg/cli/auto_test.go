package cli

import (
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

func TestAutoSendsItsFlagsAsOneOrder(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	answer(r, api.Linked, nil)
	orders := answer(r, api.Auto, []api.Job{{Name: "issue-3"}, {Name: "task"}})
	r.forge(0, "auto 3 -p fix -d -j 2 --check make --watch --review-model big --notify bell --no-history --agent codex -- -q").
		prints("issue-3", "task")
	order := orders.one()
	same(r, order.Targets, []api.Target{{Label: "#3", ID: 3}, {Label: "task", Task: "fix"}})
	same(r, []string{order.Agent, order.Args[0], order.Head}, []string{"codex", "-q", r.head})
	same(r, []string{order.Check.Command, order.ReviewModel, order.Notify.Command}, []string{"make", "big", "bell"})
	same(r, []bool{order.Watch, order.Review, order.NoHistory}, []bool{true, true, true})
	same(r, order.Parallel, 2)

	t.Setenv("FORGE_JOBS", "5")
	r.forge(0, "auto 3 -d --name mine").says("no check is set")
	order = orders.one()
	same(r, []bool{order.Watch, order.Review, order.NoHistory, order.Notify.Off}, []bool{false, false, false, true})
	same(r, order.Name, "mine")
	same(r, order.Parallel, 5)
}

func TestAutoRefusesABadCommandLine(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	answer(r, api.Linked, nil)
	orders := answer(r, api.Auto, nil)
	for _, c := range []struct{ bad, good, cause string }{
		{"", "3", "there is no target"},
		{"fix", "-p fix", "A task follows -p"},
		{"3 -j 0", "3 -j 1", "in --jobs"},
		{"3 4 --name a", "3 --name a", "--name is for one target"},
		{"3 --name 12", "3 --name a12", "cannot name a session"},
		{"3 --approval never", "3 --approval deny", "--approval is never"},
		{"3 --agent shell", "3 --agent shell -- make", "cannot read an issue"},
	} {
		r.forge(exitUsage, "auto -d "+c.bad).says(c.cause)
		orders.none()
		r.forge(0, "auto -d "+c.good)
		orders.one()
	}
}

func TestAutoFailsUnlessEveryJobLeavesAPR(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	answer(r, api.Linked, nil)
	done := api.Job{ID: 9, Name: "issue-3", Target: "#3", State: model.JobDone, Pull: 4, Title: "Fix"}
	failed := api.Job{Name: "issue-5", State: model.JobFailed, Failed: true, Reason: "it is closed", Remedy: "Reopen it."}
	answer(r, api.Auto, []api.Job{{ID: 9}})
	answer(r, api.Status, nil)
	follows := answer(r, api.Follow, []api.Job{done})
	r.forge(0, "auto 3 --watch").
		prints("JOB TARGET STATE PR CHECK PROOF TITLE", "issue-3 #3 done #4 - - Fix").says("next: forge review 4")
	same(r, follows.one(), api.FollowRequest{IDs: []int64{9}, Watch: true})
	r.forge(0, "auto 3 --json").hasJSON(`{"name": "issue-3", "ok": true, "pr": 4}`)

	answer(r, api.Follow, []api.Job{done, failed})
	r.forge(exitFailure, "auto 3 5").says("issue-5 failed: it is closed\n  Reopen it.")
	answer(r, api.Auto, []api.Job{done, failed})
	r.forge(exitFailure, "auto 3 5 -d").prints("issue-3").says("issue-5 failed")
	answer(r, api.Auto, []api.Job{failed})
	r.forge(exitFailure, "auto 5 -d --json").hasJSON(`{"ok": false, "reason": "it is closed"}`)
}

func TestCheck(t *testing.T) {
	r := newRig(t)
	answer(r, api.Earlier, nil)
	checks := answer(r, api.RunCheck, model.Check{State: model.CheckPassed, Log: "all good"})
	r.forge(exitFailure, "check 4").says("no check is set")
	r.forge(exitUsage, "check four --check make").says("is not the number")
	r.forge(exitUsage, "check 4 --check make --approval never").says("--approval is never")
	checks.none()
	r.forge(0, "check #4 --check make --allow a.test --approval manual").prints("all good").says("check of #4")
	check := checks.one()
	same(r, check.ID, 4)
	same(r, []string{check.Command, check.Launch.Agent}, []string{"make", "shell"})
	same(r, check.Launch.Egress, grant.Policy{Grants: r.grants("a.test"), Approval: grant.Deny})

	t.Setenv("FORGE_CHECK", "make test")
	checks = answer(r, api.RunCheck, model.Check{State: model.CheckFailed})
	r.forge(exitFailure, "check 4 --json").hasJSON(`{"state": "failed"}`)
	same(r, checks.one().Command, "make test")
}
