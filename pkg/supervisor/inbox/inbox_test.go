package inbox

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/review"
)

func TestMain(m *testing.M) {
	testenv.Seed(2000)
	m.Run()
}

var now = time.Unix(1e9, 0)

// step is something that happens to a PR, and to the facts around it.
type step = func(*review.Brief, *Facts)

func judged(decision model.Decision, state api.ReviewState) step {
	return func(pull *review.Brief, _ *Facts) {
		pull.Review.Verdict = &model.Verdict{Decision: decision, On: pull.Content(), At: now}
		pull.Standing = api.Standing{State: state, From: pull.ID}
	}
}

func checked(state model.CheckState) step {
	return func(pull *review.Brief, _ *Facts) {
		pull.Review.Check = &model.Check{State: state, Commit: pull.HeadID}
	}
}

func inState(state string) step { return func(pull *review.Brief, _ *Facts) { pull.State = state } }

func promotion(published, concluded bool) step {
	return func(pull *review.Brief, _ *Facts) {
		pull.Review.Promotion = &model.Promotion{Content: pull.Content(), Published: published, Concluded: concluded, ConcludedAt: now}
	}
}

func job(state model.JobState) step {
	return func(pull *review.Brief, facts *Facts) {
		facts.Sessions = append(facts.Sessions, api.SessionState{
			Session: api.Session{Name: "job", Slug: "app"}, Job: &api.Job{State: state, Pull: pull.ID},
		})
	}
}

var steps = map[string]step{
	"approve": judged(model.Approve, api.Approved), "object": judged(model.RequestChanges, api.ChangesRequested),
	"pass": checked(model.CheckPassed), "fail": checked(model.CheckFailed), "break": checked(model.CheckBroken),
	"close": inState(model.Closed), "merge": inState(model.Merged),
	"begin": promotion(false, false), "publish": promotion(true, false), "conclude": promotion(true, true),
	"queue": job(model.JobQueued), "watch": job(model.JobWatching),
	"push": func(pull *review.Brief, _ *Facts) {
		pull.HeadID += "a"
		if pull.Standing.State == api.Approved {
			pull.Standing.State = api.Voided
		}
	},
	"hold": func(pull *review.Brief, _ *Facts) {
		pull.Standing = api.Standing{State: api.ChangesRequested, From: 99}
	},
	"issue": func(pull *review.Brief, _ *Facts) { pull.Kind = model.Issue },
	"mine":  func(pull *review.Brief, _ *Facts) { pull.Session = "" },
	"giveup": func(pull *review.Brief, facts *Facts) {
		facts.Failures = append(facts.Failures, model.Job{Name: "job", Slug: "app", Pull: pull.ID, EndedAt: now.Add(-time.Hour)})
	},
}

// after returns the facts of a repository with one PR for each story.
func after(stories ...[]string) Facts {
	facts := Facts{Now: now, Repositories: []Repository{{Slug: "app"}}}
	for i, story := range stories {
		id := int64(i + 1)
		pull := review.Brief{Session: "calm", Updated: now.Add(-time.Duration(i)), Item: api.Item{
			Item: model.Item{Number: id, Kind: model.PullRequest, State: model.Open, HeadID: "a"},
			ID:   id, Slug: "app", Standing: api.Standing{State: api.Unreviewed, From: id},
		}}
		for _, name := range story {
			steps[name](&pull, &facts)
		}
		facts.Repositories[0].Items = append(facts.Repositories[0].Items, pull)
	}
	return facts
}

func describe(entries []api.InboxEntry) string {
	var lines []string
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s: %s", entry.Kind, strings.Join(entry.Next, " ")))
	}
	return strings.Join(lines, ", ")
}

func TestWhoseTurnItIsOnAnItem(t *testing.T) {
	for want, stories := range map[string][]string{
		"": {
			"object", "close", "approve close", "fail close", "giveup close", "queue", "object push queue", "fail queue",
			"approve conclude", "fail conclude", "merge conclude", "begin close", "issue mine", "giveup object",
		},
		"review: review 1":   {"", "pass", "fail push", "watch", "giveup pass", "approve hold", "issue"},
		"revised: review 1":  {"object push", "object push watch", "approve push", "conclude push", "approve push merge"},
		"failed: review 1":   {"fail", "break", "giveup", "approve fail", "object push fail"},
		"promote: promote 1": {"approve", "merge", "giveup approve", "begin", "fail publish", "publish close", "issue mine approve"},
	} {
		for _, story := range stories {
			if got := describe(Entries(after(strings.Fields(story)))); got != want {
				t.Errorf("after %q the inbox has %q, want %q", story, got, want)
			}
		}
	}
}

func TestNoHistoryOfItemsGivesAnEntryThatMisleads(t *testing.T) {
	names := slices.Sorted(maps.Keys(steps))
	rapid.Check(t, func(t *rapid.T) {
		stories := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(names), 0, 5), 1, 5).Draw(t, "stories")
		facts := after(stories...)
		entries := Entries(facts)
		for i, item := range facts.Repositories[0].Items {
			own := slices.DeleteFunc(slices.Clone(entries), func(entry api.InboxEntry) bool { return entry.ID != item.ID })
			atWork := slices.Contains(stories[i], "queue")
			isOpenPull := item.Kind == model.PullRequest && item.State == model.Open
			switch {
			case len(own) > 1:
				t.Fatalf("#%d has the entries %s", item.ID, describe(own))
			case len(own) == 0 && isOpenPull && !atWork && item.Waiting() && (item.Revised() || item.Standing.State != api.ChangesRequested):
				t.Fatalf("#%d is forgotten", item.ID)
			case len(own) == 0:
			case atWork, item.Kind == model.PullRequest && !item.Waiting():
				t.Fatalf("#%d is not the user's turn, and has %s", item.ID, describe(own))
			case own[0].Kind == api.InboxPromote && item.Standing.Blocked():
				t.Fatalf("#%d is offered for a promotion that would be refused", item.ID)
			case own[0].Next[0] != "logs" && own[0].Next[1] != strconv.FormatInt(item.ID, 10):
				t.Fatalf("#%d has %s", item.ID, describe(own))
			}
		}
		slices.Reverse(facts.Repositories[0].Items)
		if again := Entries(facts); describe(again) != describe(entries) {
			t.Fatalf("the order is %s, and then %s", describe(entries), describe(again))
		}
	})
}

func TestSessionsAndJobsComeBeforeItems(t *testing.T) {
	session := func(name string, state model.State, activity model.ActivityState, saveError string) api.SessionState {
		return api.SessionState{
			Session:  api.Session{Name: name, Slug: "app", State: state, Workspace: model.WorkspaceUnsaved, SaveError: saveError},
			Activity: model.Activity{State: activity},
		}
	}
	between, saved := session("between", model.Exited, "", ""), session("saved", model.Exited, "", "")
	between.Job, saved.Workspace = &api.Job{State: model.JobRunning}, model.WorkspaceSaved
	facts := after([]string{"approve"}, nil, nil)
	facts.Sessions = []api.SessionState{
		session("busy", model.Running, model.AgentWorking, ""), session("idle", model.Running, model.AgentWaiting, ""),
		session("asker", model.Running, model.AgentBlocked, ""), session("full", model.Running, model.AgentWorking, "no space"),
		session("lost", model.Lost, "", "no engine"), between, saved,
	}
	facts.Held = map[string][]grant.Grant{"asker": {{Kind: grant.Read, Target: grant.Target{Host: "example.com"}}}}
	facts.Failures = []model.Job{
		{Name: "new", Slug: "app", EndedAt: now}, {Name: "old", Slug: "app", EndedAt: now.Add(-keepFailures)},
		{Name: "seen", Slug: "app", EndedAt: now, Seen: true}, {Name: "stopped", Slug: "app", EndedAt: now, State: model.JobStopped},
	}
	const want = "unsaved: shell full, unsaved: stop lost, grant: allow asker read:example.com, waiting: attach idle, " +
		"failed: logs new, review: review 3, review: review 2, promote: promote 1"
	if got := describe(Entries(facts)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAJobThatFailsOnAPromotedPRIsListed(t *testing.T) {
	for _, story := range []string{"conclude", "approve conclude", "approve conclude close"} {
		for queued, want := range map[time.Duration]string{time.Hour: "failed: logs job", -time.Hour: ""} {
			facts := after(strings.Fields(story))
			at := now.Add(queued)
			facts.Failures = []model.Job{{Name: "job", Slug: "app", Pull: 1, QueuedAt: at, EndedAt: at.Add(time.Minute)}}
			if got := describe(Entries(facts)); got != want {
				t.Errorf("after %q and a job %s from then, the inbox has %q, want %q", story, queued, got, want)
			}
		}
	}
}

func TestAnOldQuestionHidesNoWaitingAgent(t *testing.T) {
	session := api.SessionState{Session: api.Session{Name: "calm", State: model.Running}, Activity: model.Activity{State: model.AgentWaiting}}
	facts := Facts{Sessions: []api.SessionState{session}, Held: map[string][]grant.Grant{"calm": {{Kind: grant.NPM}}}}
	if got := describe(Entries(facts)); got != "grant: allow calm npm, waiting: attach calm" {
		t.Errorf("the inbox has %q", got)
	}
}

func TestAProofIsNamedAndChangesNobodysTurn(t *testing.T) {
	for note, evidence := range map[string]model.Evidence{
		" (proof: proved)": {Proof: model.Proved}, " (proof: weakened)": {Proof: model.Weakened}, " (flaky check)": {Flaky: true}, "": {},
	} {
		evidence.ProofDetail, evidence.ProofNames, evidence.ProofLog = "detail", []string{"name"}, "log"
		for story, applies := range map[string]bool{"pass": true, "pass approve": true, "pass push": false} {
			facts := after(strings.Fields(story))
			want, pull := Entries(facts)[0], &facts.Repositories[0].Items[0]
			if applies {
				want.Why += note
			}
			pull.Review.Check.Evidence = evidence
			pull.Review.Check = pull.Review.Brief().Check
			if got := Entries(facts)[0]; got.Why != want.Why || got.Kind != want.Kind {
				t.Errorf("after %q the entry is %+v, want %+v", story, got, want)
			}
			if brief := pull.Review.Check; brief.ProofLog != "" || brief.ProofNames != nil {
				t.Errorf("the index would hold %+v", brief)
			}
		}
	}
}
