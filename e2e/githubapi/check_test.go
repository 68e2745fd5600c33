package githubapi

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestForgeAndTheStandInKeepToGitHubsDescription(t *testing.T) {
	d := loadDescription(t)
	rec := record(t)
	for _, e := range rec.exchanges {
		if err := d.check(e); err != nil {
			t.Errorf("%s %s?%s (%d):\n%.1000v", e.method, e.path, e.query, e.status, err)
		}
	}
	for _, route := range unchecked(rec.hub.Routes(), rec.exchanges) {
		t.Errorf("the stand-in serves %s, which nothing here has used", route)
	}
	t.Logf("%d exchanges on %d routes", len(rec.exchanges), len(rec.hub.Routes()))

	t.Run("forge reads only fields that are described", func(t *testing.T) { checkFieldsRead(t, d) })
	t.Run("each kind of departure is found", func(t *testing.T) { checkDepartures(t, d, rec.exchanges) })
	t.Run("a route that was left out is found", func(t *testing.T) {
		rest := slices.DeleteFunc(slices.Clone(rec.exchanges), func(e exchange) bool { return e.path == "/user" })
		if got := unchecked(rec.hub.Routes(), rest); !slices.Contains(got, "GET /user") {
			t.Errorf("the unchecked routes are %q", got)
		}
	})
}

// unchecked returns the routes that have not answered with a success.
func unchecked(routes []string, exchanges []exchange) []string {
	return slices.DeleteFunc(routes, func(route string) bool {
		return slices.ContainsFunc(exchanges, func(e exchange) bool { return e.route == route && e.status < http.StatusBadRequest })
	})
}

// checkFieldsRead finds a misspelt field that the stand-in does not send, and that is therefore always empty.
func checkFieldsRead(t *testing.T, d *description) {
	t.Helper()
	files, err := filepath.Glob("../../pkg/workstation/github/*.go")
	must(t, err)
	tag := regexp.MustCompile("`json:\"(\\w+)")
	for _, file := range append(files, "../../pkg/gateway/github_json.go") {
		source, err := os.ReadFile(file)
		must(t, err)
		for _, match := range tag.FindAllStringSubmatch(string(source), -1) {
			// The API of git-lfs has a description of its own.
			if !d.names[match[1]] && !strings.Contains(filepath.Base(file), "lfs") {
				t.Errorf("%s reads %q, which no object of these routes has", file, match[1])
			}
		}
	}
}

// checkDepartures spoils one thing at a time in exchanges that have passed.
func checkDepartures(t *testing.T, d *description, exchanges []exchange) {
	t.Helper()
	path := func(e *exchange) *string { return &e.path }
	query := func(e *exchange) *string { return &e.query }
	body := func(e *exchange) *string { return &e.body }
	reply := func(e *exchange) *string { return &e.reply }
	for _, c := range []struct {
		part           func(*exchange) *string
		old, bad, want string
	}{
		{path, "/check-runs", "/checkruns", "no such route"},
		{path, "/pulls/1/reviews", "/pulls/one/reviews", "pull_number has the type string"},
		{func(e *exchange) *string { return &e.method }, "PATCH", "PUT", "no such route"},
		{func(e *exchange) *string { return &e.route }, "GET /user", "/", "does not serve"},
		{func(e *exchange) *string { return &e.accept }, ".diff", ".delta", "does not answer"},
		{query, "per_page", "perpage", "no parameter"},
		{query, "state=all", "state=any", "not among"},
		{body, `"head":"o:next",`, "", "request.head is missing"},
		{body, `"draft":true`, `"draft":"yes"`, "request.draft has the type string"},
		{reply, `"maintainer_can_modify"`, `"maintainers_can_modify"`, "no field"},
		{reply, `"number":1,`, `"number":"1",`, "number has the type string"},
		{reply, `"conclusion":"failure"`, `"conclusion":"failed"`, "not among"},
		{reply, `"created_at":"`, `"created_at":"on `, "no time"},
		{body, "isResolved", "resolved", "Cannot query field"},
		{body, "last: 100", "newest: 100", "Unknown argument"},
		{body, `"owner":"o"`, `"login":"o"`, "must be defined"},
		{reply, `"isOutdated":false`, `"isOutdated":null`, "isOutdated has the type null"},
		{reply, `"isMinimized"`, `"minimized"`, "was not selected"},
		{reply, `"state":"SUBMITTED"`, `"state":"SENT"`, "does not have"},
	} {
		at := slices.IndexFunc(exchanges, func(e exchange) bool { return strings.Contains(*c.part(&e), c.old) })
		if at < 0 {
			t.Fatalf("no exchange has %s", c.old)
		}
		spoilt := exchanges[at]
		*c.part(&spoilt) = strings.Replace(*c.part(&spoilt), c.old, c.bad, 1)
		if err := d.check(spoilt); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in place of %s gives %v, want %q", c.bad, c.old, err, c.want)
		}
	}
	spoilt := exchanges[0]
	spoilt.status = http.StatusCreated
	if err := d.check(spoilt); err == nil {
		t.Error("a status that is not described passes")
	}
}
