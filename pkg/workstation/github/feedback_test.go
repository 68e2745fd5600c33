package github

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/workstation/github/fakegithub"
)

type remark = fakegithub.Remark

// withTeam is withPull where ann and max may write, and tom, who is a collaborator too, may not.
func withTeam(t *testing.T) *world {
	t.Helper()
	w := withPull(t)
	for login, role := range map[string]string{"ann": "write", "max": "maintain", "tom": "triage"} {
		w.must(w.hub.AddCollaborator("o/r", login, role))
	}
	return w
}

func (w *world) feedback() Feedback {
	w.Helper()
	got, err := w.connect().ReadFeedback(w.Context(), w.readPull(1))
	w.must(err)
	return got
}

func (w *world) wantBodies(comments []Comment, want ...string) {
	w.Helper()
	var got []string
	for _, comment := range comments {
		got = append(got, comment.Body)
	}
	if !slices.Equal(got, want) {
		w.Errorf("got %q, want %q", got, want)
	}
}

func (w *world) wantNotes(got Feedback, phrases ...string) {
	w.Helper()
	if !slices.EqualFunc(got.Notes, phrases, strings.Contains) {
		w.Errorf("the notes are %q, want %q", got.Notes, phrases)
	}
}

func TestOnlyOpenFeedbackFromPeopleWithWriteAccessCounts(t *testing.T) {
	w := withTeam(t)
	edited := w.now().Add(time.Hour)
	w.must(w.hub.AddRemarks("o/r", 1,
		remark{Author: "ann", Body: "edited", Edited: edited}, remark{Author: "Max", Body: "a\u202eb"}, remark{Author: "o", Body: "owner"},
		remark{Author: "ann", Body: "hidden", Hidden: true},
		remark{Author: "tom", Body: "triage"}, remark{Author: "eve", Body: "stranger"}, remark{Author: "ann[bot]", Body: "app"}, remark{Body: "ghost"},
		remark{Author: "ann", Review: "CHANGES_REQUESTED", Body: "withdrawn"}, remark{Author: "ann", Review: "APPROVED", Body: "one nit"},
		remark{Author: "max", Review: "CHANGES_REQUESTED", Body: "stands"}, remark{Author: "max", Review: "COMMENTED"},
		remark{Author: "eve", Review: "CHANGES_REQUESTED", Body: "stranger"},
		remark{Author: fakegithub.Login, Review: "PENDING", Body: "unsent"}, remark{Author: fakegithub.Login, Path: "new", Body: "unsent"}))
	hunk := "@@ -0,0 +1,50 @@" + strings.Repeat("\n+early", 38) + strings.Repeat("\r\n+late", hunkLines)
	w.must(w.hub.AddThread("o/r", 1, remark{Author: "eve", Path: "new", Line: 50, Hunk: hunk, Body: "stranger"}, remark{Author: "ann", Body: "reply"}))
	w.must(w.hub.AddThread("o/r", 1, remark{Author: "ann", Path: "old", Line: 7, Outdated: true, Body: "moved"}))
	w.must(w.hub.AddThread("o/r", 1, remark{Author: "ann", Path: "new", Resolved: true, Body: "resolved"}))
	w.must(w.hub.AddThread("o/r", 1, remark{Author: "tom", Path: "new", Body: "triage"}))

	got := w.feedback()
	w.wantBodies(got.Comments, "a<U+202E>b", "owner", "one nit", "edited")
	w.wantBodies(got.Reviews, "stands")
	w.wantNotes(got)
	want := []Thread{
		{Path: "new", Line: 50, Hunk: strings.Repeat("\n+late", hunkLines)[1:], Comments: []Comment{{"ann", "reply", w.now()}}},
		{Path: "old", Line: 7, Outdated: true, Comments: []Comment{{"ann", "moved", w.now()}}},
	}
	if !reflect.DeepEqual(got.Threads, want) || got.LeftOut != 7 || !got.Comments[3].At.Equal(edited) {
		t.Errorf("got %+v", got)
	}
}

func TestARequestForChangesStandsUntilItsAuthorsNextOtherVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reviews := make([]remarkJSON, rapid.IntRange(0, 8).Draw(t, "reviews"))
		for i := range reviews {
			reviews[i].Author.Login = rapid.SampledFrom([]string{"ann", "max"}).Draw(t, "author")
			reviews[i].State = rapid.SampledFrom([]string{"APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED", "PENDING"}).Draw(t, "state")
			reviews[i].Body = strconv.Itoa(i)
		}
		requests, _ := sortReviews(reviews)
		for i, review := range reviews {
			ended := slices.ContainsFunc(reviews[i:], func(later remarkJSON) bool {
				return later.Author == review.Author && (later.State == "APPROVED" || later.State == "DISMISSED")
			})
			if slices.Contains(requests, review) != (review.State == "CHANGES_REQUESTED" && !ended) {
				t.Fatalf("review %d is misjudged: %+v", i, requests)
			}
		}
	})
}

func TestALoginThatMayNotAskForPermissionsBelievesOnlyReviews(t *testing.T) {
	w := withTeam(t)
	w.must(w.hub.ChangeRepo("o/r", func(repo *fakegithub.Repo) { repo.ReadOnly = true }))
	w.must(w.hub.AddRemarks("o/r", 1, remark{Author: "max", Body: "unknown"}, remark{Author: "ann", Body: "known"}, remark{Author: "tom", Body: "triage"},
		remark{Author: "ann", Review: "APPROVED"}, remark{Author: "tom", Review: "APPROVED"}))
	got := w.feedback()
	w.wantBodies(got.Comments, "known")
	w.wantNotes(got, "does not tell this login who may write")
}

func TestListsArePagedUpToTheirLimitsWhichAreStated(t *testing.T) {
	w := withTeam(t)
	var remarks []remark
	for i := range maxPages*pageSize + 1 {
		remarks = append(remarks, remark{Author: "ann", Body: strconv.Itoa(i)})
	}
	for i := range pageSize + 1 {
		remarks = append(remarks, remark{Author: "ann", Path: strconv.Itoa(i)})
		w.must(w.hub.AddCheck("o/r", 1, fakegithub.Check{Name: strconv.Itoa(i), State: "failure", Run: true}))
	}
	for range pageSize {
		remarks = append(remarks, remark{Author: "ann", Path: "100", Reply: true})
	}
	w.must(w.hub.AddRemarks("o/r", 1, remarks...))
	got := w.feedback()
	w.wantNotes(got, "newest 1000 comments", "first 100 comments of a thread on 100")
	if len(got.Comments) != 1000 || got.Comments[0].Body != "1" || len(got.Threads) != 101 || got.Threads[0].Path != "0" || len(got.Failed) != 101 {
		t.Errorf("got %d comments, %d threads and %d checks", len(got.Comments), len(got.Threads), len(got.Failed))
	}
}

func TestACrowdOfStrangersCostsBoundedRequests(t *testing.T) {
	w := withTeam(t)
	for i := range maxPeople + 20 {
		w.must(w.hub.AddComment("o/r", 1, fmt.Sprint("eve", i), "Me too"))
	}
	got := w.feedback()
	w.wantNotes(got, "only 200 people")
	if requests := len(w.hub.Requests()); requests > maxPeople+10 || got.LeftOut != maxPeople+20 {
		t.Errorf("%d requests left out %d comments", requests, got.LeftOut)
	}
}

func TestAQueryIsRepeatedAfterAFailureAndItsRefusalIsExplained(t *testing.T) {
	w := withTeam(t)
	w.must(w.hub.AddComment("o/r", 1, "ann", "Hello"))
	client, pull := w.connect(), w.readPull(1)
	w.failNext(fakegithub.Fault{Drop: true}, fakegithub.Fault{Status: http.StatusBadGateway}, fakegithub.Fault{Limit: fakegithub.Limit{For: time.Minute}})
	got, err := client.ReadFeedback(t.Context(), pull)
	w.must(err)
	w.wantBodies(got.Comments, "Hello")
	pull.Number = 2
	_, err = client.ReadFeedback(t.Context(), pull)
	w.wantProblem(err, "o/r#2 does not exist")
}

func TestFailedChecksOfTheHeadComeWithTheirLogsWhoseHostGetsNoToken(t *testing.T) {
	w := withPull(t)
	w.must(w.hub.FailJob("o/r", 1, "stale", "FAIL"))
	w.commit("new", "second")
	w.git("push", "origin", "topic")
	w.must(w.hub.AddCheck("o/r", 1, fakegithub.Check{Name: "slow", State: "cancelled", Run: true}))
	if got := w.feedback().Failed; len(got) != 1 || got[0].Name != "slow" {
		t.Errorf("with only a cancelled check: %+v", got)
	}
	w.must(w.hub.FailJob("o/r", 1, "test", "\x1b[31m--- FAIL: TestX\x1b[0m"))
	for _, check := range []fakegithub.Check{
		{Name: "lint", State: "success", Run: true}, {Name: "build", State: "queued", Run: true},
		{Name: "cover", State: "failure", Run: true, Summary: "79%"}, {Name: "ci/other", State: "error", Summary: "No agent"}, {Name: "cla", State: "pending"},
	} {
		w.must(w.hub.AddCheck("o/r", 1, check))
	}
	got := w.feedback()
	want := []Check{
		{Name: "test", State: "failure", URL: got.Failed[0].URL, Log: "Run make test\nmake test\n--- FAIL: TestX\n##[error]Process completed with exit code 1."},
		{Name: "cover", State: "failure", Summary: "79%"}, {Name: "ci/other", State: "error", Summary: "No agent"},
	}
	if !slices.Equal(got.Failed, want) || got.Running != 2 || len(got.Notes) > 0 {
		t.Errorf("got %+v", got)
	}
	for _, request := range w.hub.Requests() {
		if request.HasLogin == (request.Host == fakegithub.LogHost) {
			t.Errorf("the token goes wrong in %+v", request)
		}
	}

	w.hub.UseFineGrainedToken()
	got = w.feedback()
	w.wantNotes(got, "fine-grained token")
	if !slices.Equal(got.Failed, want[2:]) {
		t.Errorf("with a fine-grained token: %+v", got.Failed)
	}
}

func TestALogThatCannotBeReadIsNotedAndItsCheckStays(t *testing.T) {
	w := withPull(t)
	broken := func() io.Reader {
		return io.MultiReader(strings.NewReader(strings.Repeat("line\n", 10000)), iotest.ErrReader(errors.New("cut")))
	}
	w.must(w.hub.AddCheck("o/r", 1, fakegithub.Check{Name: "test", State: "failure", Run: true, Log: broken}))
	for phrase, fault := range map[string]fakegithub.Fault{
		"did not finish":   {},
		"has expired":      {Status: http.StatusGone},
		"no https address": {Status: http.StatusFound, Location: "http://" + fakegithub.LogHost + "/1"},
		"HTTP 403":         {Status: http.StatusTemporaryRedirect, Location: "https://" + fakegithub.LogHost + "/1?sig=signature"},
	} {
		w.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
			if r.Host == fakegithub.LogHost && r.HasLogin {
				t.Errorf("the log's host got the token")
			}
			if strings.HasSuffix(r.Path, "/logs") {
				return fault
			}
			return fakegithub.Fault{}
		})
		got := w.feedback()
		w.wantNotes(got, phrase)
		if len(got.Failed) != 1 || got.Failed[0].Log != "" || strings.Contains(fmt.Sprint(got.Notes), "signature") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOnlySoManyLogsAreRead(t *testing.T) {
	w := withPull(t)
	for i := range maxLogs + 1 {
		w.must(w.hub.FailJob("o/r", 1, strconv.Itoa(i), "FAIL"))
	}
	got := w.feedback()
	w.wantNotes(got, "first 10 failed jobs")
	if got.Failed[maxLogs-1].Log == "" || got.Failed[maxLogs].Log != "" {
		t.Errorf("got %+v", got.Failed)
	}
}

func TestEnterpriseIsQueriedAtItsOwnAddress(t *testing.T) {
	w := withTeam(t)
	w.must(w.hub.AddComment("o/r", 1, "ann", "Hello"))
	repo, number, err := ParsePullURL("https://ghe.example/o/r/pull/1")
	w.must(err)
	client, err := Connect(t.Context(), repo.Host, w.options())
	w.must(err)
	pull, err := client.ReadPull(t.Context(), repo, number)
	w.must(err)
	got, err := client.ReadFeedback(t.Context(), pull)
	w.must(err)
	w.wantBodies(got.Comments, "Hello")
	if slices.ContainsFunc(w.hub.Requests(), func(r fakegithub.Request) bool { return r.Host != repo.Host }) {
		t.Errorf("the requests are %+v", w.hub.Requests())
	}
}
