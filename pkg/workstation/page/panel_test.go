package page

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

var first = model.Content{Head: "one", Base: "main", Title: "Title", Body: "Body"}

func pull(now model.Content, state api.ReviewState, decision model.Decision) api.Item {
	item := api.Item{ID: 4, Standing: api.Standing{State: state, From: 4}}
	item.Item = model.Item{Kind: model.PullRequest, State: model.Open, HeadID: now.Head, Base: now.Base, Title: now.Title, Body: now.Body}
	if decision != "" {
		item.Review.Verdict = &model.Verdict{Decision: decision, On: first}
	}
	return item
}

func changed(item api.Item, change func(*api.Item)) api.Item {
	change(&item)
	return item
}

func TestTheVerdictSaysWhyAndWhatIsNext(t *testing.T) {
	edited, approved := first, pull(first, api.Approved, model.Approve)
	edited.Body = "Other"
	promoted := func(on model.Content, concluded bool) func(*api.Item) {
		return func(item *api.Item) {
			item.State, item.Review.Promotion = model.Closed, &model.Promotion{Published: true, Concluded: concluded, Content: on}
		}
	}
	for _, c := range []struct {
		item            api.Item
		name, why, next string
	}{
		{pull(first, api.Unreviewed, ""), "Not reviewed", "Files Changed", "review"},
		{approved, "Approved", "as it is now", "promote"},
		{pull(edited, api.Voided, model.Approve), "Approval void", "The description changed", "review"},
		{pull(first, api.Voided, model.Approve), "Approval void", "was changed after", "review"},
		{pull(first, api.ChangesRequested, model.RequestChanges), "Changes requested", "your comments", "auto"},
		{pull(edited, api.ChangesRequested, model.RequestChanges), "Your turn", "The description changed", "review"},
		{changed(pull(first, api.ChangesRequested, ""), func(i *api.Item) { i.Standing.From = 2 }), "Changes requested", "on #2", "review"},
		{changed(approved, func(i *api.Item) { i.State = model.Merged }), "Approved", "merged in the forge only", "promote"},
		{changed(approved, func(i *api.Item) { i.State = model.Closed }), "Closed", "Nothing of it", "reopen"},
		{changed(approved, promoted(first, true)), "Promoted", "GitHub has it", ""},
		{changed(approved, promoted(first, false)), "Promoted", "cut short", "promote"},
		{changed(approved, promoted(edited, true)), "Closed", "an earlier state", "reopen"},
		{changed(pull(first, api.Unreviewed, ""), func(i *api.Item) { i.Kind = model.Issue }), "Open", "make a PR", "auto"},
	} {
		if got := verdictOf(c.item); got.Text != c.name || !strings.Contains(got.Why, c.why) || got.Next != c.next {
			t.Errorf("got %+v, want %q, %q and %q", got, c.name, c.why, c.next)
		}
	}
}

func TestAHeadIsSeenOnlyOnTheTabWithItsDiff(t *testing.T) {
	contents := rapid.Custom(func(t *rapid.T) model.Content {
		word := rapid.SampledFrom([]string{"a", "b"})
		return model.Content{Head: word.Draw(t, "head"), Base: word.Draw(t, "base"), Body: word.Draw(t, "body")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var shown *model.Content
		var lastDiff model.Content
		for _, now := range rapid.SliceOfN(contents, 1, 5).Draw(t, "states") {
			tab := rapid.SampledFrom([]string{filesTab, "conversation"}).Draw(t, "tab")
			if shown = new(afterTab(shown, now, tab)); tab == filesTab {
				lastDiff = now
			}
			if (tab == filesTab && *shown != now) || (*shown == now && (lastDiff.Head != now.Head || lastDiff.Base != now.Base)) {
				t.Fatalf("%+v counts as shown after the %s tab of %+v. The last diff was of %+v", *shown, tab, now, lastDiff)
			}
		}
	})
}

// everyScreen renders the home page, a panel and a list's row with one text in each place that is not forge's own.
func everyScreen(text string) string {
	item := subject{title: repositoryTitle{Name: text, Path: "/" + text}}
	item.Item = pull(model.Content{Head: "one", Title: text, Body: text}, api.Unreviewed, "")
	item.Review.Check = &model.Check{State: model.CheckFailed, Commit: "one", Command: text, Detail: text, Log: "log " + text}
	item.Review.Check.Evidence = model.Evidence{Proof: model.Weakened, ProofDetail: "d", ProofNames: []string{text, text}, ProofLog: "log " + text}
	item.Review.Receipt = &model.Receipt{Session: text, Refusals: []string{text}}
	session := api.SessionState{Activity: model.Activity{Task: text, Action: text, Since: time.Now()}}
	drift := proposal.Drift{Drift: workspace.Drift{Behind: 1, Conflicts: []string{text}}, Branch: "b" + text}
	found := &findings{Warnings: capAt([]warning{{Place: "p" + text, Detail: text}}, 1), Failure: &problem.Error{Cause: strings.ReplaceAll(text, "`", "")}}
	found.Since = &since{
		Since: &proposal.Since{Texts: []proposal.TextChange{{Was: text}}, Notes: []string{text}}, Alarms: capAt([]string{text}, 1),
		Files: capAt([]inspect.FileStat{{Path: text}}, 1), Commits: capAt([]inspect.Commit{{Subject: text}}, 1),
	}
	return string(render("panel", panel{Name: text, Description: "d" + text, State: stateOf(item, drift), Findings: found}) +
		render("repository", item.title) + render("standing", row{Session: text}) + render("overview", homeOf(&api.Overview{
		Entries:  []api.InboxEntry{{Title: text, Why: text, Session: text, Path: "/" + text, Next: []string{text}}},
		Sessions: []api.SessionState{session}, Repositories: []api.RepositorySummary{{Path: "/" + text, Copies: []string{"r"}}},
	})))
}

// structure lists the elements of some markup, with the names of their attributes.
func structure(markup string) (parts []string) {
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		if tag := tokens.Token(); tag.Type != html.TextToken {
			parts = append(parts, tag.Data)
			for _, attribute := range tag.Attr {
				parts = append(parts, attribute.Key)
			}
		}
	}
	return parts
}

func TestAnAgentsTextStaysText(t *testing.T) {
	plain := structure(everyScreen("x"))
	if !slices.Contains(plain, "forge-panel") || !slices.Contains(plain, "forge-home") {
		t.Fatalf("the screens are %s", everyScreen("x"))
	}
	pieces := rapid.SampledFrom([]string{"<b>", "</pre>", "</forge-panel>", `"`, "'", " a=", ">", "<!--", "`", "\u202e", "\n", "&lt;"})
	rapid.Check(t, func(t *rapid.T) {
		markup := everyScreen("x" + strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "text"), ""))
		if !slices.Equal(structure(markup), plain) || strings.Contains(markup, "\u202e") {
			t.Fatal(markup)
		}
	})
}

func TestNoNumberOfWarningsHidesASecret(t *testing.T) {
	work := &proposal.Proposal{Warnings: slices.Repeat([]inspect.Warning{{Kind: inspect.Binary}}, 3*maxListed)}
	work.Warnings = append(work.Warnings, inspect.Warning{Kind: inspect.Workflow}, inspect.Warning{Kind: inspect.Secret})
	listed := capAt(shown(warningsOf(work)), maxListed)
	if listed.First[0].Badge.Text != "secret" || listed.First[1].Badge.Text != "workflow" || listed.More != 2*maxListed+2 {
		t.Errorf("got %+v", listed)
	}
}

func TestARunningAgentIsToldWhereNoJobCanTakeOver(t *testing.T) {
	running := func(change func(*subject)) subject {
		item := subject{title: repositoryTitle{Path: "/app"}}
		item.Item, item.Session = pull(first, api.ChangesRequested, model.RequestChanges), "calm"
		item.Number = 2
		item.sessions = []api.SessionState{{Session: api.Session{Name: "calm", State: model.Running, Intake: model.AsPrompt}}}
		change(&item)
		return item
	}
	drift := proposal.Drift{Drift: workspace.Drift{Behind: 1, Conflicts: []string{"file"}}, Branch: "main"}
	now := stateOf(running(func(*subject) {}), drift)
	if now.Command != "forge send calm 'Revise PR #2 as `gh pr view 2 --comments` asks, and push.'" ||
		now.Facts[1].Command != "forge sync calm --repo /app && forge send calm 'Resolve the conflicts of PR #2 with its base, and push.'" {
		t.Errorf("the state is %+v", now)
	}
	for what, change := range map[string]func(*subject){
		"another's PR": func(s *subject) { s.Session = "other" },
		"a closed PR":  func(s *subject) { s.State = model.Closed },
		"a shell":      func(s *subject) { s.sessions[0].Intake = model.AsLine },
	} {
		if item := running(change); agentAtHand(item) != "" || stateOf(item, drift).Facts[1].Command != "forge auto 4 --repo /app" {
			t.Errorf("with %s, the state is %+v", what, stateOf(item, drift))
		}
	}
}

func TestAProofShowsInTheListAndInThePanelOfItsCommit(t *testing.T) {
	for want, evidence := range map[badge]model.Evidence{
		{good, "proved"}: {Proof: model.Proved}, {plain, "unproved"}: {Proof: model.Unproved}, {plain, "untested"}: {Proof: model.Untested},
		{bad, "weakened"}: {Proof: model.Weakened}, {bad, "flaky"}: {Flaky: true}, {plain, "no proof"}: {},
	} {
		listed := standingRow("app", 4, map[int64]api.Summary{4: {Check: model.CheckPassed, Proof: evidence.Proof, Flaky: evidence.Flaky}}).Badges
		if slices.Contains(listed, want) != (evidence.Word() != "") {
			t.Errorf("for %v, the list has %v", want, listed)
		}
		evidence.ProofDetail, evidence.ProofNames, evidence.ProofLog = "the detail", []string{"<b>Fixes #1 @someone"}, "<i>log"
		for _, commit := range []string{first.Head, "earlier"} {
			var item subject
			item.Item = pull(first, api.Unreviewed, "")
			item.Review.Check = &model.Check{State: model.CheckPassed, Commit: commit, Evidence: evidence}
			markup := string(render("state", stateOf(item, proposal.Drift{})))
			for _, part := range []string{string(render("badge", want)) + "  the detail.", "<code>&lt;b&gt;Fixes #1 @someone</code>", "&lt;i&gt;log"} {
				if strings.Contains(markup, part) != (commit == first.Head) || !strings.Contains(markup, "Not reviewed") {
					t.Errorf("with a check of %s, %q in %s", commit, part, markup)
				}
			}
		}
	}
}
