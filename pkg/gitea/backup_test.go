package gitea

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// notes is a Backup that writes down what it is told.
type notes struct {
	Backup
	told []string
}

func (n *notes) Pushed(slug string) { n.told = append(n.told, slug) }
func (n *notes) Edited()            { n.told = append(n.told, "database") }

func TestTheBackupIsToldOfEveryWriteAndOfNoRead(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for request, want := range map[string]string{
		"GET /api/v1/repos/forge/app/pulls":              "",
		"POST /forge/app.git/git-upload-pack":            "",
		"POST /forge/app.git/git-receive-pack":           "app",
		"PATCH /api/v1/repos/forge/app/issues/1":         "app database",
		"POST /forge/App/pulls/1/files/reviews/comments": "app database",
		"POST /api/v1/user/repos":                        "database",
	} {
		method, path, _ := strings.Cut(request, " ")
		sent, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		backup := &notes{}
		res, err := watched{server.Client().Transport, backup}.RoundTrip(sent)
		if err != nil {
			t.Fatal(err)
		}
		if len(backup.told) > 0 {
			t.Errorf("%s: the backup was told before the reply ended", request)
		}
		_ = res.Body.Close()
		if got := strings.Join(backup.told, " "); got != want {
			t.Errorf("%s: the backup was told %q, want %q", request, got, want)
		}
	}
}
