package session_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/session"
)

// The user's main has one commit for each of w.userCommits, and later ones have greater ids. Each has a tag.

func (w *world) userTip() string {
	if n := w.userCommits.Load(); n > 0 {
		return fmt.Sprintf("2%039d", n)
	}
	return head
}

func (w *world) answerRefs(answers wire.Answers) {
	tip := w.userTip()
	api.AskRefs.Answer(answers, func(_ context.Context, _ string, out io.Writer) error {
		main := api.BranchTips{Name: "main", Tips: []api.Tip{{Commit: tip, Fetched: w.fetched.Load()}}}
		refs := api.UserRefs{Branch: main, Default: main}
		if tip != head {
			refs.Tags = tip
		}
		return json.NewEncoder(out).Encode(refs)
	})
	api.AskTags.Answer(answers, func(_ context.Context, _ api.TagsRequest, out io.Writer) error {
		return json.NewEncoder(out).Encode(model.Tags{List: []byte(tip)})
	})
	api.AskDescends.Answer(answers, func(_ context.Context, ask api.Ancestry) (bool, error) { return ask.Commit >= ask.Ancestor, nil })
	api.AskCommit.Answer(answers, func(_ context.Context, _ api.LostCommit, out io.Writer) error {
		_, err := io.WriteString(out, "PACK")
		return err
	})
}

func (g *guest) updateRefs(request guestapi.RefsRequest) (wire.None, error) {
	if request.Refs.Tags == nil {
		request.Refs.Tags = g.volume.refs.Tags
	}
	g.volume.refs = request.Refs
	return wire.None{}, nil
}

// commitAndSync moves the user's branch. A session that is said to be up to date must be.
func (w *world) commitAndSync(name string) {
	w.userCommits.Add(1)
	var synced api.Synced
	seen := w.onSession("sync", name, func(ctx context.Context, s *supervisor, caller session.Caller, record model.Session) (err error) {
		synced, err = s.sessions.Sync(ctx, caller, api.SyncRequest{Session: record.Name})
		return err
	})
	if seen.ok && synced.Running {
		w.checkRefs(name)
	}
}

func (w *world) checkRefs(name string) {
	w.withAgent(name, func(g *guest) {
		if refs, tip := g.volume.refs, w.userTip(); refs.Branches[0].Commit != tip || string(refs.Tags.List) != tip {
			w.fail("%s has %v and the tags %q, and the user is at %s", name, refs.Branches, refs.Tags.List, tip)
		}
	})
}

func TestABaseThatForgeHasAdvancedIsNotTakenForRewritten(t *testing.T) {
	for fetched, wantBase := range map[bool]string{true: "main", false: "main-local"} {
		simulate(t, t.TempDir(), story{before: working, play: func(w *world) {
			w.fetched.Store(fetched)
			w.commitAndSync("a")
			newer := w.userTip()
			w.fetched.Store(false)
			w.userCommits.Store(0)
			w.start("b")
			if base, tip := w.sessions()[1].Base, w.forge.Refs(slug)["refs/heads/main"]; base != wantBase || tip != newer {
				w.fail("after a tip that was fetched (%t), the base is %s, and main is at %s", fetched, base, tip)
			}
			seen := w.onSession("sync", "a", func(ctx context.Context, s *supervisor, caller session.Caller, _ model.Session) error {
				_, err := s.sessions.Sync(ctx, caller, api.SyncRequest{Session: "a"})
				return err
			})
			if seen.ok != fetched {
				w.fail("after a tip that was fetched (%t), sync from the older branch gives %+v", fetched, seen)
			}
		}}, func(effect) fault { return none })
	}
}

// A check begins from the agent's commit, and a merge in the forge's page leaves the base at no stand-in either.
func TestACopyWithoutHistoryNeverGetsTheUsersRefs(t *testing.T) {
	const standIn, merged = "0123456789012345678901234567890123456789", "1999999999999999999999999999999999999999"
	for _, noHistory := range []bool{false, true} {
		simulate(t, t.TempDir(), story{before: func(*world) {}, play: func(w *world) {
			request := w.startRequest("")
			if request.NoHistory = noHistory; noHistory {
				request.Commit = standIn
			}
			var from model.BaseCommit
			imported := w.command("import", func(ctx context.Context, s *supervisor, caller session.Caller) error {
				return s.sessions.Bases.Import(ctx, caller, slug, request, func(base model.BaseCommit) { from = base })
			})
			from.Commit = merged
			w.forge.SetRef(from.ForgeSlug, "refs/heads/main", merged)
			w.userCommits.Add(1)
			refreshed := w.command("refresh", func(ctx context.Context, s *supervisor, caller session.Caller) error {
				return s.sessions.Bases.Refresh(ctx, caller, from)
			})
			tip := w.forge.Refs(from.ForgeSlug)["refs/heads/main"]
			if !imported.ok || !refreshed.ok || (tip == w.userTip()) == noHistory {
				w.fail("without history (%t), main is at %s after %+v and %+v", noHistory, tip, imported, refreshed)
			}
		}}, func(effect) fault { return none })
	}
}
