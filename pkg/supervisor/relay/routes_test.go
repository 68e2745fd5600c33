package relay

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func answerTo(request string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	reply := httptest.NewRecorder()
	passed := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	onlyKeptRoutes(passed).ServeHTTP(reply, httptest.NewRequest(method, path, nil))
	return reply
}

func TestOnlyTheRoutesThatThePagesUseReachTheForge(t *testing.T) {
	for status, requests := range map[int][]string{
		http.StatusNoContent: {
			"GET /forge/r", "GET /forge/r/", "HEAD /forge/r/raw/branch/main/a%20b", "GET /forge/r/src/branch/main/pulls/1/merge",
			"GET /forge/r/pulls/1/files/abc..def", "GET /forge/r/pulls/1.diff", "GET /assets/css/index.css", "GET /user/login",
			"POST /forge/r/issues/1/comments", "POST /forge/r/pulls/1/files/reviews/submit", "POST /forge/r/issues/new",
		},
		http.StatusForbidden: {"POST /forge/r/pulls/1/merge", "POST /forge/r/pulls/1/update?style=rebase"},
		http.StatusNotFound: {
			"POST /user/logout", "POST /user/login", "GET /user/settings", "GET /reviewer", "GET /forge", "GET /explore/repos",
			"GET /forge/r/fork", "GET /forge/r/settings", "GET /forge/r.git/info/refs", "POST /forge/r/_edit/main/a",
			"POST /forge/r/compare/main...b", "POST /forge/r/branches/delete", "POST /forge/r/issues/dismiss_review",
			"POST /forge/r/issues/1/delete", "DELETE /forge/r/comments/1", "POST /forge/r/pulls/1/%6derge", "POST /forge/r/pulls/1/merge/",
		},
	} {
		for _, request := range requests {
			if got := answerTo(request).Code; got != status {
				t.Errorf("%s: got %d, want %d", request, got, status)
			}
		}
	}
	if text := answerTo("POST /forge/r/pulls/1/merge").Body.String(); !strings.Contains(text, "forge promote") {
		t.Errorf("a merge is answered with %s", text)
	}
}

func TestNoSpellingOfAMergeReachesTheForge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var path strings.Builder
		for _, part := range []string{"forge", "r", "pulls", "1", "merge"} {
			path.WriteString(rapid.SampledFrom([]string{"/", "/", "//", "/./", "/markup/../", "/lastcommit/../", "/lastcommit/%2e%2e/"}).Draw(t, "slash"))
			path.WriteString(rapid.SampledFrom([]string{part, strings.ToUpper(part)}).Draw(t, "part"))
		}
		if request := "POST " + path.String(); answerTo(request).Code == http.StatusNoContent {
			t.Errorf("%s passed", request)
		}
	})
}

type forgeThatAnswers func() (*http.Response, error)

func (f forgeThatAnswers) RoundTrip(r *http.Request) (*http.Response, error) {
	res, err := f()
	if err == nil {
		res.Request, res.Body = r, io.NopCloser(strings.NewReader("Gitea's own words"))
	}
	return res, err
}

func TestTheForgesErrorsNameTheNextStep(t *testing.T) {
	for _, c := range []struct {
		status     int
		kind, want string
	}{
		{http.StatusOK, "text/html", "Gitea's own words"},
		{http.StatusNotFound, "application/json", "Gitea's own words"},
		{http.StatusNotFound, "text/html; charset=utf-8", "forge list"},
		{http.StatusInternalServerError, "text/html", "forge doctor"},
		{http.StatusBadGateway, "", "does not answer: it is down"},
	} {
		proxy := new(pages).newProxy(forgeThatAnswers(func() (*http.Response, error) {
			if c.status == http.StatusBadGateway {
				return nil, errors.New("it is down")
			}
			return &http.Response{StatusCode: c.status, Header: http.Header{"Content-Type": {c.kind}}}, nil
		}))
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/forge/r", nil))
		if reply.Code != c.status || !strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%d %s: got %d, %s", c.status, c.kind, reply.Code, reply.Body)
		}
	}
}
