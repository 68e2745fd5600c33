package session_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/session"
)

// releasedJournal has only what the first release stored.
const releasedJournal = `{"repo": "git.example.com/Ann/App", "branch": "forge/1-do-it", "number": 12, "published": true, "concluded": true}`

func (w *world) linked(target api.Target) (pull api.LinkedPull) {
	w.command("linked", func(ctx context.Context, s *supervisor, _ session.Caller) error {
		pulls, err := s.jobs.Linked(ctx, slug, []api.Target{target})
		if err != nil {
			w.fail("%v", err)
			return err
		}
		pull = pulls[0]
		return nil
	})
	return pull
}

func TestAPromotedPRIsFollowedUntilItsSessionIsPruned(t *testing.T) {
	url := func(number int64) api.Target {
		origin := model.Origin{Host: "git.example.com", Repo: "ann/app", Number: number}
		return api.Target{GitHub: &api.Feedback{OutsidePull: model.OutsidePull{Origin: origin}}}
	}
	play := func(w *world) {
		w.queueJob()
		w.awaitJobs()
		if pull := w.linked(api.Target{ID: 1}); pull.ID != 0 {
			w.fail("before its promotion, #1 is %+v", pull)
		}
		w.command("promote", func(ctx context.Context, s *supervisor, _ session.Caller) error {
			entry := api.JournalRequest{ID: 1}
			if err := json.Unmarshal([]byte(releasedJournal), &entry.Promotion); err != nil {
				return err
			}
			return s.jobs.Items.Journal(ctx, slug, entry)
		})
		pull := w.linked(url(12))
		if pull.ID != 1 || pull.Ended != nil || pull.Busy || pull != w.linked(api.Target{ID: 1}) || w.linked(url(13)).ID != 0 {
			w.fail("after its promotion, #1 is %+v", pull)
		}
		w.prune(pull.Session)
		ended := w.linked(api.Target{ID: 1}).Ended
		if ended == nil || !strings.Contains(ended.Cause, "pruned") || !strings.Contains(ended.Remedy, "https://git.example.com/ann/app/pull/12") {
			w.fail("after its session is pruned, #1 gives %+v", ended)
		}
	}
	simulate(t, t.TempDir(), story{before: func(*world) {}, play: play}, func(effect) fault { return none })
}
