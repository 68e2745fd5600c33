package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

func inboxOf(kind api.InboxKind, next string) api.Overview {
	return api.Overview{
		Repositories: []api.RepositorySummary{{Slug: "app", Path: "/my app"}},
		Entries: []api.InboxEntry{
			{Slug: "app", Path: "/my app", Kind: kind, ID: 3, Title: "Fix\n\x1b[2J", Session: "calm", Why: "because", Next: []string{next, "3"}},
		},
	}
}

func TestTheInboxGivesEachEntryItsCommandInAnyFolder(t *testing.T) {
	r := newRig(t)
	t.Chdir(t.TempDir())
	answer(r, api.Inbox, inboxOf(api.InboxReview, "review"))
	const gone = ", but its folder is gone. If it has moved, run `forge list` there"
	r.forge(0, "inbox").prints(`review my app #3: Fix\x0a\x1b[2J`, "because"+gone, "forge review 3 --repo '/my app'")
	r.forge(0, "inbox --json").hasJSON(`{"repo": "/my app", "kind": "review", "title": "Fix\n\u001b[2J", "number": 3,
		"session": "calm", "next": "forge review 3 --repo '/my app'"}`)
	r.must(os.Remove(r.stateFile()))
	r.forge(0, "inbox").prints().says("nothing waits for you")
	r.forge(0, "inbox --json").prints("[]")
}

func TestAPipedWatchPrintsALineForEachChange(t *testing.T) {
	r := newRig(t)
	handle(r, api.WatchInbox, func(_ context.Context, conn *wire.Conn, none wire.None) (wire.None, error) {
		review := inboxOf(api.InboxReview, "review")
		for _, overview := range []api.Overview{review, review, inboxOf(api.InboxPromote, "promote"), {}} {
			r.must(wire.SendValue(conn, wire.Data, overview))
		}
		return none, errors.New("the state is unreadable")
	})
	text := r.forge(exitFailure, "inbox --watch").says("the state is unreadable").out
	r.inOrder(text, `added   review  my app #3: Fix\x0a`, "changed promote", "Next: forge promote 3 --repo '/my app'\n", "removed promote")
	same(r, strings.Count(text, "\n"), 3)
	objects := r.forge(exitFailure, "inbox --watch --json").out
	r.inOrder(objects, `{"change":"added"`, "}\n"+`{"change":"changed"`, "}\n"+`{"change":"removed"`)
}

func TestListSaysThatARevisedPRIsYourTurn(t *testing.T) {
	r := newRig(t)
	pull := api.Item{ID: 1, Item: model.Item{Kind: model.PullRequest, State: model.Open, Title: "Fix", HeadID: "b"}}
	pull.Standing = api.Standing{State: api.ChangesRequested, From: 1}
	pull.Review.Verdict = &model.Verdict{Decision: model.RequestChanges, On: pull.Content()}
	answer(r, api.List, []api.Item{pull})
	r.inOrder(r.forge(0, "list").out, "changes requested")
	pull.HeadID = "c"
	answer(r, api.List, []api.Item{pull})
	r.inOrder(r.forge(0, "list").out, "your turn")
	r.forge(0, "list --json").hasJSON(`{"review": "changes requested", "revised": true}`)
}

func TestTheInboxSaysWhenItIsInDoubt(t *testing.T) {
	r := newRig(t)
	doubtful := api.Overview{Doubt: "this is what was last known"}
	answer(r, api.Inbox, doubtful)
	r.forge(0, "inbox").says(doubtful.Doubt)
	handle(r, api.WatchInbox, func(_ context.Context, conn *wire.Conn, none wire.None) (wire.None, error) {
		return none, errors.Join(wire.SendValue(conn, wire.Data, doubtful), wire.SendValue(conn, wire.Data, api.Overview{}))
	})
	r.forge(0, "inbox --watch").says(doubtful.Doubt).says("up to date again")
}
