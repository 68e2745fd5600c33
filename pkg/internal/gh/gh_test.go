package gh

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"forge/internal/testenv"
	"forge/pkg/internal/git"
	"forge/pkg/internal/guestapi"
)

// door answers gh in memory, and remembers its last write.
type door struct{ written string }

func (d *door) RoundTrip(r *http.Request) (*http.Response, error) {
	items := []guestapi.Item{
		{Number: 1, Kind: guestapi.PullRequest, Title: "Old", State: "closed", Head: "work"},
		{Number: 2, Kind: guestapi.PullRequest, Title: "Live", State: "open", Head: "work"},
		{Number: 4, Kind: guestapi.PullRequest, Title: "Done", State: "merged", Head: "other"},
		{Number: 3, Kind: guestapi.Issue, Title: "Bug", State: "open"},
	}
	w, path := httptest.NewRecorder(), strings.TrimPrefix(r.URL.Path, guestapi.ItemsPath)
	body, err := io.ReadAll(r.Body)
	switch {
	case path == "/9":
		http.Error(w, "forge: there is no #9. List them.", http.StatusForbidden)
	case r.Method != http.MethodGet:
		d.written = r.Method + " " + path + " " + string(body)
		_ = json.NewEncoder(w).Encode(guestapi.Item{URL: "page"})
	case path == "":
		_ = json.NewEncoder(w).Encode(items)
	default:
		_ = json.NewEncoder(w).Encode(guestapi.Item{Title: "at " + path, Body: "text", Comments: []guestapi.Comment{{Author: "ann", Body: "hm"}}})
	}
	return w.Result(), err
}

// sandbox enters a checkout on the branch "work", and returns its door and its origin.
func sandbox(t *testing.T) (*door, git.Runner) {
	t.Helper()
	testenv.IsolateGit(t)
	origin := git.Runner{Dir: t.TempDir()}
	t.Chdir(t.TempDir())
	for _, args := range [][]string{
		{"init", "--bare", origin.Dir}, {"init", "--initial-branch=work"}, {"remote", "add", "origin", origin.Dir},
		{"commit", "--allow-empty", "-m", "Subject", "-m", "Why."},
	} {
		if err := (git.Runner{}).Run(t.Context(), args...); err != nil {
			t.Fatal(err)
		}
	}
	// It shares the branch's name, which git finds ambiguous.
	if err := os.WriteFile("work", []byte("from a file"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := &door{}
	http.DefaultClient.Transport = d
	t.Cleanup(func() { http.DefaultClient.Transport = nil })
	return d, origin
}

func gh(line string) (string, error) {
	var stdout strings.Builder
	err := Run(strings.Fields(line), strings.NewReader("from stdin"), &stdout)
	return stdout.String(), err
}

func TestWrites(t *testing.T) {
	d, _ := sandbox(t)
	for line, want := range map[string]string{
		"pr create --title T --body B":       `POST  {"kind":"pr","title":"T","body":"B","head":"work"}`,
		"pr create -t T -F - -B dev -H h -d": `POST  {"kind":"pr","title":"WIP: T","body":"from stdin","head":"h","base":"dev"}`,
		"pr create --fill --head work":       `POST  {"kind":"pr","title":"Subject","body":"Why.\n","head":"work"}`,
		"issue create -t T --body-file work": `POST  {"kind":"issue","title":"T","body":"from a file"}`,
		"pr edit --title T":                  `PATCH /2 {"title":"T"}`,
		"pr edit other --body=":              `PATCH /4 {"body":""}`,
		"issue comment #3 -b B":              `POST /3/comments {"body":"B"}`,
		"pr comment http://f/o/pulls/7 -b B": `POST /7/comments {"body":"B"}`,
	} {
		if stdout, err := gh(line); err != nil || stdout != "page\n" || d.written != want {
			t.Errorf("gh %s printed %q, %v, and sent %s", line, stdout, err, d.written)
		}
	}
}

func TestOnlyAPullRequestPushesTheBranch(t *testing.T) {
	_, origin := sandbox(t)
	for _, step := range [][2]string{{"issue create -t T", ""}, {"pr create -t T", "work"}} {
		if _, err := gh(step[0]); err != nil {
			t.Fatal(err)
		}
		if got, err := origin.Output(t.Context(), "for-each-ref", "--format=%(refname:short)"); got != step[1] || err != nil {
			t.Errorf("after gh %s, origin has %q, %v", step[0], got, err)
		}
	}
}

func TestReads(t *testing.T) {
	sandbox(t)
	for line, want := range map[string]string{
		"":                              usage + "\n",
		"pr create --help":              usage + "\n",
		"pr list":                       "2\tLive\twork\topen\n",
		"pr list --state OPEN":          "2\tLive\twork\topen\n",
		"pr list -s all -L 1":           "4\tDone\tother\tmerged\n",
		"pr list -s closed":             "4\tDone\tother\tmerged\n1\tOld\twork\tclosed\n",
		"pr list -H none --json number": "[]\n",
		"issue list --json number":      `[{"number":3,"kind":"issue","title":"Bug","body":"","state":"open","url":""}]` + "\n",
		"pr view":                       "title:\tat /2\nnumber:\t0\nstate:\t\nurl:\t\n--\ntext\n--\nauthor:\tann\nhm\n",
	} {
		if got, err := gh(line); got != want || err != nil {
			t.Errorf("gh %s printed %q, %v", line, got, err)
		}
	}
}

func TestMistakesAreExplainedAndWriteNothing(t *testing.T) {
	d, _ := sandbox(t)
	for line, want := range map[string]string{
		"pr":                          "not available here",
		"pr merge 2":                  "not available here",
		"repo list":                   "not available here",
		"pr create --body B":          "--title",
		"pr create -t T --web":        "unknown flag: --web",
		"pr create --title Two words": `"words"`,
		"pr comment 2 -b Two words":   `"words"`,
		"pr create -t T -F absent":    "absent",
		"pr list --state opened":      `"opened"`,
		"pr comment 2":                "--body",
		"issue view":                  "number",
		"pr view elsewhere":           `no pull request found for branch "elsewhere"`,
		"pr edit 9 -t T":              "forge: there is no #9. List them.",
	} {
		d.written = ""
		if stdout, err := gh(line); err == nil || !strings.Contains(err.Error(), want) || stdout != "" || d.written != "" {
			t.Errorf("gh %s printed %q, %v, and sent %q", line, stdout, err, d.written)
		}
	}
	if err := (git.Runner{}).Run(t.Context(), "switch", "--detach"); err != nil {
		t.Fatal(err)
	}
	if _, err := gh("pr create -t T"); err == nil || !strings.Contains(err.Error(), "git switch -c") {
		t.Errorf("on a detached HEAD, got %v", err)
	}
}
