package inbox

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(500)
	m.Run()
}

func TestAShellReadsTheNextCommandAsItsArguments(t *testing.T) {
	entry := api.InboxEntry{Path: t.TempDir() + `/it's $(here) \`, Next: []string{"allow", "calm", "read:*.example.com"}}
	if got := Next(entry); got != "forge allow calm 'read:*.example.com'" {
		t.Errorf("with its folder gone, the command is %s", got)
	}
	if err := os.Mkdir(entry.Path, 0o700); err != nil {
		t.Fatal(err)
	}
	got, err := exec.Command("sh", "-c", `forge() { printf '%s|' "$@"; }; `+Next(entry)).Output()
	if want := "allow|calm|read:*.example.com|--repo|" + entry.Path + "|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestLabelsAreShortAndTellRepositoriesApart(t *testing.T) {
	got := Labels([]api.RepositorySummary{
		{Slug: "a", Path: "/home/work/app"}, {Slug: "b", Path: "/home/play/app"}, {Slug: "c", Path: "/home/work/site"},
		{Slug: "old", Path: "/reused"}, {Slug: "new", Path: "/reused"}, {Slug: "nowhere"},
	})
	want := map[string]string{"a": "work/app", "b": "play/app", "c": "site", "old": "old", "new": "new", "nowhere": "nowhere"}
	if !maps.Equal(got, want) {
		t.Errorf("the labels are %v", got)
	}
}

func entries(t *rapid.T, text *rapid.Generator[string]) (all []api.InboxEntry) {
	for _, id := range rapid.SliceOfDistinct(rapid.Int64Range(1, 30), rapid.ID).Draw(t, "ids") {
		all = append(all, api.InboxEntry{ID: id, Title: text.Draw(t, "title"), Why: text.Draw(t, "why"), Next: []string{"promote", fmt.Sprint(id)}})
	}
	return all
}

func TestAReaderOfChangesKnowsTheInbox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		known, text := map[int64]string{}, rapid.SampledFrom([]string{"a", "b"})
		var before []api.InboxEntry
		for range 3 {
			after, want := entries(t, text), map[int64]string{}
			for _, change := range Changes(before, after) {
				old, had := known[change.ID]
				if had == (change.How == Added) || (change.How == Changed && old == change.Title+change.Why) {
					t.Fatalf("#%d is said to be %s", change.ID, change.How)
				}
				if known[change.ID] = change.Title + change.Why; change.How == Removed {
					delete(known, change.ID)
				}
			}
			for _, entry := range after {
				want[entry.ID] = entry.Title + entry.Why
			}
			if before = after; !maps.Equal(known, want) {
				t.Fatalf("the reader has %v, want %v", known, want)
			}
		}
	})
}

func TestTheListFitsItsScreenIsInertAndKeepsItsChoice(t *testing.T) {
	hostile := rapid.SampledFrom([]string{"plain", "\x1b[2J\r\n> #0", "\u202e\x9b", strings.Repeat("界", 200)})
	keys := rapid.SampledFrom([]string{"\x1b[A", "\x1bOB", "jjj", "\x1b[5~", "\x1b[6~", "g", "G", "\x1b", "\x1b[1;5q", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		var list List
		for range 4 {
			chosen, _ := list.Chosen()
			overview := api.Overview{Entries: entries(t, hostile)}
			list.Show(overview, hostile.Draw(t, "notice"))
			stays := slices.ContainsFunc(overview.Entries, func(entry api.InboxEntry) bool { return entry.ID == chosen.ID })
			if now, _ := list.Chosen(); stays && now.ID != chosen.ID {
				t.Fatalf("the choice went from #%d to #%d", chosen.ID, now.ID)
			}
			if action := list.Press(keys.Draw(t, "keys")); action != Stay {
				t.Fatalf("the action is %v", action)
			}
			rows, columns := rapid.IntRange(1, 20).Draw(t, "rows"), rapid.IntRange(1, 90).Draw(t, "columns")
			lines := list.Draw(rows, columns, ui.Style{}, time.Now())
			if len(lines) > rows || slices.ContainsFunc(lines, func(line string) bool {
				return utf8.RuneCountInString(line) > columns || ui.Line(line) != line
			}) {
				t.Fatalf("%d by %d shows %q", rows, columns, lines)
			}
			chosen, found := list.Chosen()
			if found && rows > 1 && columns > 60 && !slices.ContainsFunc(lines, func(line string) bool {
				return strings.HasPrefix(line, ">") && strings.Contains(line, Subject(chosen)+" ")
			}) {
				t.Fatalf("#%d is not marked in %q", chosen.ID, lines)
			}
		}
	})
}

func TestEnterOnlyLooks(t *testing.T) {
	running := []api.SessionState{{Session: api.Session{Name: "calm", State: model.Running}}}
	for want, entry := range map[string]api.InboxEntry{
		"review 3 --repo /app": {ID: 3, Path: "/app", Session: "calm", Next: []string{"promote", "3"}},
		"attach calm":          {Session: "calm", Next: []string{"allow", "calm", "npm"}},
		"logs ended":           {Session: "ended", Next: []string{"stop", "ended"}},
		"logs issue-3":         {ID: 3, Session: "issue-3", Next: []string{"logs", "issue-3"}},
	} {
		var list List
		list.Show(api.Overview{Entries: []api.InboxEntry{entry}, Sessions: running}, "")
		if got := strings.Join(list.Look(), " "); list.Press("\r") != Enter || got != want {
			t.Errorf("for %q, Enter runs %q", entry.Next, got)
		}
	}
}

func TestNoCommandAddressesAnotherRepository(t *testing.T) {
	dir := repotest.New(t)
	paths := config.Paths{Config: dir.Path + "/config"}
	slugOf := func(folder string) string {
		repo, err := workspace.Open(t.Context(), dir.Path+"/"+folder)
		repotest.Check(t, err)
		found, err := identity.Find(t.Context(), paths, repo, func(...string) ([]model.Usage, error) { return nil, nil })
		repotest.Check(t, err)
		return found.Slug
	}
	expect := func(slug, last, want string) {
		t.Helper()
		last = dir.Path + "/" + last
		overview := api.Overview{
			Entries:      []api.InboxEntry{{Slug: slug, Path: last, ID: 1, Next: []string{"promote", "1"}}},
			Repositories: []api.RepositorySummary{{Slug: slug, Path: last}},
		}
		copied := overview
		if Locate(paths, &overview); copied.Entries[0].Path != last || copied.Repositories[0].Path != last {
			t.Errorf("a copy has become %+v", copied)
		}
		var list List
		list.Show(overview, "")
		entry, shown := overview.Entries[0], Text(overview, time.Now())+strings.Join(list.Draw(9, 200, ui.Style{}, time.Now()), "\n")
		if want != "" {
			want = dir.Path + "/" + want
		}
		none := want == ""
		if entry.Path != want || overview.Repositories[0].Path != want || (list.Look() == nil) != none ||
			strings.Contains(shown, "forge promote") == none || strings.Contains(entry.Why, last+" now holds") != none {
			t.Errorf("it is at %q, want %q. Enter runs %q, and it shows\n%s", entry.Path, want, list.Look(), shown)
		}
	}
	const project = `project() { rm -rf $1; git init -q $1; git -C $1 commit -q --allow-empty -m "$1 $$"; }; `
	dir.Sh(project + "project app; project other; git -C app worktree add -q ../side")
	app, other := slugOf("app"), slugOf("other")
	expect(app, "app", "app")
	expect(app, "side", "side")
	dir.Sh("rm -r side; mv other side")
	expect(app, "side", "app")
	dir.Sh(project + "project app")
	expect(app, "app", "")
	expect("unrecorded", "app", "app")
	expect(slugOf("app"), "app", "app")
	expect(app, "app", "")
	expect("unrecorded", "app", "")
	expect(other, "side", "side")
}

func TestTheListShowsADoubtForAsLongAsItHolds(t *testing.T) {
	var list List
	for _, doubt := range []string{"last known", "last known", ""} {
		list.Show(api.Overview{Doubt: doubt}, "")
		if heading := list.Draw(9, 80, ui.Style{}, time.Now())[0]; (heading == "last known") != (doubt != "") {
			t.Errorf("with the doubt %q, the heading is %q", doubt, heading)
		}
	}
}

func TestADoubtHidesNoNotice(t *testing.T) {
	var list List
	list.Show(api.Overview{Doubt: "last known"}, "the state was lost")
	if heading := list.Draw(9, 80, ui.Style{}, time.Now())[0]; heading != "the state was lost. last known" {
		t.Errorf("the heading is %q", heading)
	}
}
