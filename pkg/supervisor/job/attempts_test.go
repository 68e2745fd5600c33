package job

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

func TestNoAttemptIsBetterThanTheBest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		made := make([]model.Attempt, rapid.IntRange(1, 6).Draw(t, "attempts"))
		var orders []string
		for i := range made {
			a := model.Attempt{Session: fmt.Sprint(i), Reason: rapid.SampledFrom([]string{"", "failed"}).Draw(t, "reason")}
			if !a.Failed() || rapid.Bool().Draw(t, "has a PR") {
				a.PR, a.Rank, a.Lines = int64(i+1), rapid.IntRange(0, 2).Draw(t, "rank"), rapid.IntRange(0, 2).Draw(t, "lines")
			}
			made[i], orders = a, append(orders, fmt.Sprint(a.Failed(), a.PR == 0, 9-a.Rank, a.Lines, i))
		}
		if got, want := best(made), made[slices.Index(orders, slices.Min(orders))]; got != want {
			t.Fatalf("the best is %+v, want %+v", got, want)
		}
	})
}

func TestAnAgentThatRedoesACommitGetsNoWayToItsFuture(t *testing.T) {
	var launch api.Launch
	launch.Egress = grant.Policy{Approval: grant.Auto}.Allowing(grant.Packages()...)
	launch.GitHub.Token, launch.Copies, launch.Given.Files = "token", []string{"dist"}, []string{"dist"}
	launch.Variables, launch.Setup.Command = []string{"A=1"}, "npm ci"
	got := withoutAnswers(launch)
	if len(got.Egress.Grants)+len(got.Copies)+len(got.Given.Files) > 0 || got.Egress.Approval != grant.Deny || got.GitHub.Token != "" {
		t.Errorf("it gets %+v", got)
	}
	if len(got.Variables) != 1 || got.Setup != launch.Setup {
		t.Errorf("it lacks its variables or its set-up: %+v", got)
	}
}
