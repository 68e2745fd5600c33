package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/workstation/github/fakegithub"
)

const ownRepo = "octocat/project"

// hubDoor is a gateway in front of the stand-in for GitHub, which also has a repository that is not the session's.
type hubDoor struct {
	hub     *fakegithub.Server
	handler http.Handler
	events  []model.Event
}

func openHubDoor(t *testing.T, token string, items ...fakegithub.Item) *hubDoor {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir()) // A relative path keeps the socket's short.
	hub, err := fakegithub.Start(fakegithub.Options{Dir: "."})
	check(err)
	t.Cleanup(func() { check(hub.Close()) })
	for _, name := range []string{ownRepo, "octocat/private"} {
		check(hub.AddRepo(fakegithub.Repo{Name: name}))
		check(hub.Seed(name, append([]fakegithub.Item{{Title: "First of " + name}}, items...)...))
	}
	api := httptest.NewServer(hub)
	t.Cleanup(api.Close)
	door := &hubDoor{hub: hub}
	door.handler = New(Session{
		Ready: func() error { return nil },
		Name:  "ann", Record: func(event model.Event) { door.events = append(door.events, event) },
		GitHub: GitHub{API: api.URL, Repo: ownRepo, Token: token, Transport: api.Client().Transport},
	}).routes()
	return door
}

// ask takes a method, then what follows GitHubPath.
func (d *hubDoor) ask(method, rest string) (int, string) {
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, httptest.NewRequest(method, guestapi.GitHubPath+rest, strings.NewReader(`{"title":"T","body":"B"}`)))
	return w.Code, w.Body.String()
}

func (d *hubDoor) wants(t *testing.T, rest string, status int, phrase string) string {
	t.Helper()
	code, body := d.ask(http.MethodGet, rest)
	if code != status || !strings.Contains(body, phrase) || strings.Contains(body, fakegithub.Token) {
		t.Errorf("%s gave %d %.300q, want %d with %q and no token", rest, code, body, status, phrase)
	}
	return body
}

const firstItem = "/1?with=&repo=" + ownRepo

func TestGitHubIsReadOnlyWithATokenAndOnlyInTheSessionsRepository(t *testing.T) {
	shut := openHubDoor(t, "")
	shut.wants(t, firstItem, http.StatusForbidden, "FORGE_GITHUB_TOKEN")

	door := openHubDoor(t, fakegithub.Token)
	door.wants(t, "/1?with=&repo=OctoCat/Project", http.StatusOK, "First of "+ownRepo)
	for _, repo := range []string{"", "octocat/private", ownRepo + "/../private", "git.example.com/" + ownRepo} {
		door.wants(t, "/1?repo="+repo, http.StatusForbidden, "Use -R "+ownRepo)
	}
	for _, route := range [][2]string{{"POST", ""}, {"PATCH", "/1"}, {"DELETE", "/1"}, {"POST", "/1/comments"}, {"POST", "/1/close"}, {"GET", "/1/events"}} {
		if code, _ := door.ask(route[0], route[1]+"?repo="+ownRepo); code != http.StatusForbidden {
			t.Errorf("%v gave %d", route, code)
		}
	}
	if requests := slices.Concat(shut.hub.Requests(), door.hub.Requests()); len(requests) != 1 {
		t.Errorf("GitHub saw %+v, want the one read", requests)
	}
	if read := door.events[0]; read.Verdict != model.Allow || !strings.HasSuffix(read.Target, ownRepo+"/issues/1") || len(door.events) != 11 {
		t.Errorf("the record has %+v", door.events)
	}
}

func TestOnlyNumbersAndFixedWordsReachGitHub(t *testing.T) {
	door := openHubDoor(t, fakegithub.Token)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, good ...string) string {
			return rapid.OneOf(rapid.SampledFrom(good), rapid.SampledFrom(good), rapid.Map(rapid.String(), func(s string) string { return good[0] + s })).Draw(t, name)
		}
		query := url.Values{
			"repo": {draw("repo", ownRepo)}, "kind": {draw("kind", "pr", "issue")}, "state": {draw("state", "open", "all")}, "page": {draw("page", "1", "+2", "11")},
			"with": {draw("with", "", "remarks")}, draw("key", "labels"): {"secret"},
		}
		path := rapid.SampledFrom([]string{"", "/%s", "/%s/diff"}).Draw(t, "path")
		door.ask(http.MethodGet, strings.Replace(path, "%s", url.PathEscape(draw("number", "1", "007", "../../private/issues/1")), 1)+"?"+query.Encode())
	})
	allowed := regexp.MustCompile(`^GET /repos/octocat/project/(issues|pulls)(/[1-9]\d*(/comments)?)?\?((state=(open|all)&)?per_page=100&page=([1-9]|10))?$`)
	for _, request := range door.hub.Requests() {
		if line := request.Method + " " + request.Path + "?" + request.Query + request.Body; !allowed.MatchString(line) {
			t.Errorf("GitHub saw %s", line)
		}
	}
	if len(door.hub.Requests()) == 0 {
		t.Error("nothing was allowed")
	}
}

func TestTheTokenFollowsNoRedirectAndIsNeverRepeated(t *testing.T) {
	door := openHubDoor(t, fakegithub.Token, fakegithub.Item{Title: "Leak", Body: "I use " + fakegithub.Token})
	door.wants(t, "/2?repo="+ownRepo, http.StatusOK, "I use [masked]")
	door.wants(t, "/3?repo="+ownRepo, http.StatusBadGateway, "Check the number")
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		t.Error("the redirect was followed")
		_, _ = io.WriteString(w, "{}")
	}))
	defer elsewhere.Close()
	for phrase, fault := range map[string]fakegithub.Fault{
		"follows no redirect":                {Status: http.StatusMovedPermanently, Location: elsewhere.URL},
		"FORGE_GITHUB_TOKEN is not accepted": {Status: http.StatusUnauthorized, Message: "Bad: " + fakegithub.Token},
		"cannot reach GitHub":                {Drop: true},
	} {
		door.hub.Inject(func(fakegithub.Request) fakegithub.Fault { return fault })
		door.wants(t, firstItem, http.StatusBadGateway, phrase)
	}
	if record := fmt.Sprint(door.events); strings.Contains(record, fakegithub.Token) || strings.Contains(record, model.Deny) {
		t.Errorf("the record has the token, or takes GitHub's answer for a refusal: %s", record)
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	for _, signal := range []fakegithub.Signal{fakegithub.RetryAfter, fakegithub.Reset, fakegithub.Unstated} {
		door := openHubDoor(t, fakegithub.Token)
		door.hub.Inject(func(fakegithub.Request) fakegithub.Fault {
			return fakegithub.Fault{Limit: fakegithub.Limit{For: time.Hour, Signal: signal}}
		})
		door.wants(t, firstItem, http.StatusBadGateway, "rate limit")
		door.wants(t, firstItem, http.StatusBadGateway, "Try again in")
		if requests := door.hub.Requests(); len(requests) != 1 {
			t.Errorf("with signal %d, GitHub saw %d requests", signal, len(requests))
		}
	}
}

func TestReadsOfGitHubAreWholeOrRefused(t *testing.T) {
	remarks := func(n, size int) fakegithub.Item {
		return fakegithub.Item{Remarks: slices.Repeat([]fakegithub.Remark{{Author: "bob", Body: strings.Repeat("x", size)}}, n)}
	}
	door := openHubDoor(t, fakegithub.Token, remarks(200, 1), remarks(1001, 1), remarks(300, 60_000))
	var item guestapi.Item
	if err := json.Unmarshal([]byte(door.wants(t, "/2?repo="+ownRepo, http.StatusOK, "bob")), &item); err != nil || len(item.Remarks) != 200 {
		t.Errorf("got %d remarks, %v", len(item.Remarks), err)
	}
	door.wants(t, "/3?repo="+ownRepo, http.StatusForbidden, "1000 or more")
	door.wants(t, "/4?repo="+ownRepo, http.StatusForbidden, "larger than 16MiB")

	for range maxGitHubRequests - len(door.hub.Requests()) {
		door.wants(t, firstItem, http.StatusOK, "First")
	}
	door.wants(t, firstItem, http.StatusForbidden, "its 1000 requests")
	recorded := slices.DeleteFunc(door.events, func(event model.Event) bool { return event.Rule != gitHubRule })
	if len(recorded) != maxGitHubRequests || len(door.hub.Requests()) != maxGitHubRequests {
		t.Errorf("%d requests were made, and %d recorded", len(door.hub.Requests()), len(recorded))
	}
}

func TestGitHubsNameFollowsFromItsAPI(t *testing.T) {
	for api, want := range map[string]string{
		"https://api.github.com": "github.com/o/r", "https://api.acme.ghe.com": "acme.ghe.com/o/r", "https://api.example.com/api/v3": "api.example.com/o/r", "": "",
	} {
		if got := (GitHub{API: api, Repo: "o/r", Token: "t", Transport: &http.Transport{}}).fullName(); got != want {
			t.Errorf("%q gives %q, want %q", api, got, want)
		}
	}
}
