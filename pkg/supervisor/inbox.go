package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/inbox"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
)

// watchGap is the least time between two frames of WatchInbox.
const watchGap = 150 * time.Millisecond

func (s *supervisor) inbox(ctx context.Context, conn *wire.Conn, request api.Request[wire.None]) (api.Overview, error) {
	doubt := s.catchUp(ctx, session.Caller{Conn: conn}, request.Host)
	overview, err := s.overview(doubt)
	return overview, cmp.Or(err, ctx.Err())
}

// watchInbox does not count as use, so that it keeps no idle supervisor from ending.
func (s *supervisor) watchInbox(ctx context.Context, conn *wire.Conn, request api.Request[wire.None]) (none wire.None, _ error) {
	var doubt atomic.Pointer[string]
	doubt.Store(new(s.catchUp(ctx, session.Caller{Conn: conn}, request.Host)))
	s.calls.Add(-1)
	defer s.calls.Add(1)
	go s.keepUp(ctx, request.Host, &doubt)
	var sent []byte
	var sentRevision int64
	for range s.store.Stream.Changes(ctx, events.Sessions(), events.Jobs(), events.Items()) {
		revision := s.store.IndexRevision()
		overview, err := s.overview(*doubt.Load())
		if err != nil {
			return none, err
		}
		encoded, err := json.Marshal(overview)
		if err == nil && (revision != sentRevision || !bytes.Equal(encoded, sent)) {
			err = conn.Send(wire.Data, encoded)
		}
		if err != nil {
			return none, err
		}
		sent, sentRevision = encoded, revision
		sleep.For(ctx, watchGap)
	}
	return none, ctx.Err()
}

func (s *supervisor) overview(doubt string) (api.Overview, error) {
	facts := inbox.Facts{Now: time.Now(), Held: map[string][]grant.Grant{}}
	overview := api.Overview{Sessions: []api.SessionState{}, Repositories: []api.RepositorySummary{}, Doubt: doubt}
	sessions, err := s.listSessions(true)
	if err != nil {
		return overview, err
	}
	on := s.runtime.Load()
	for _, found := range sessions {
		state := s.stateOf(found)
		state.Extras = nil // They can be large.
		facts.Sessions = append(facts.Sessions, state)
		if on != nil {
			wants, _ := on.sessions.Wants(state.Name)
			facts.Held[state.Name] = wants.Held
		}
	}
	if facts.Failures, err = s.store.FailedJobs(); err != nil {
		return overview, err
	}
	slugs, err := s.store.Slugs()
	if err != nil {
		return overview, err
	}
	opened := map[string][]int64{}
	for _, slug := range slugs {
		summary, items, err := s.summarize(slug)
		if err != nil {
			return overview, err
		}
		for _, item := range items {
			opened[item.Session] = append(opened[item.Session], item.ID)
		}
		overview.Repositories = append(overview.Repositories, summary)
		facts.Repositories = append(facts.Repositories, inbox.Repository{Slug: slug, Path: summary.Path, Items: items})
	}
	for _, state := range facts.Sessions {
		if state.Items = opened[state.Name]; state.Active() {
			overview.Sessions = append(overview.Sessions, state)
		}
	}
	overview.Entries = inbox.Entries(facts)
	return overview, nil
}

// summarize also returns the items of all the repository's copies.
func (s *supervisor) summarize(slug string) (summary api.RepositorySummary, items []review.Brief, err error) {
	summary.Slug = slug
	if summary.Path, err = s.store.LatestPath(slug); err != nil {
		return summary, nil, err
	}
	if summary.Copies, err = s.store.SlugsOf(slug); err != nil {
		return summary, nil, err
	}
	for place, member := range summary.Copies {
		briefs, err := review.Briefs(s.store, member, place)
		if err != nil {
			return summary, nil, err
		}
		items = append(items, briefs...)
	}
	for _, item := range items {
		if item.State == model.Open && item.Kind == model.PullRequest {
			summary.OpenPulls++
		} else if item.State == model.Open {
			summary.OpenIssues++
		}
	}
	return summary, items, nil
}

func (s *supervisor) summaries(ctx context.Context, conn *wire.Conn, request api.Request[string]) (map[int64]api.Summary, error) {
	forgeSlug, summaries := request.Args, map[int64]api.Summary{}
	slug, place, err := s.store.PlaceOf(forgeSlug)
	if slug == "" {
		return summaries, err
	}
	caller := session.Caller{Conn: conn}
	if doubt := doubtOf(s.refreshIndex(ctx, caller, request.Host, forgeSlug)); doubt != "" {
		caller.Notice(doubt)
	}
	items, err := review.Briefs(s.store, forgeSlug, place)
	for _, item := range items {
		check := cmp.Or(item.Review.CheckOn(item.HeadID), &model.Check{})
		summaries[item.Number] = api.Summary{
			ID: item.ID, Session: item.Session, Slug: slug, Standing: item.Standing, Revised: item.Revised(), Promoted: item.Promoted(),
			Check: check.State, Proof: check.Proof, Flaky: check.Flaky,
		}
	}
	return summaries, cmp.Or(err, ctx.Err())
}

// catchUp needs the engine only for sessions that may run there, and the forge only if the index is stale.
// Without either it leaves what was last known, and returns why.
func (s *supervisor) catchUp(ctx context.Context, caller session.Caller, host api.Host) (doubt string) {
	slugs, err := s.store.ForgeSlugs()
	if err != nil {
		return doubtOf(err)
	}
	left, _ := s.store.SessionsWithWorkspace()
	if s.loss.Load() != nil || slices.ContainsFunc(left, func(record model.Session) bool { return record.State != model.Starting }) {
		on, err := s.use(ctx, host)
		if err != nil {
			return doubtOf(err)
		}
		// That is told once, so it is kept for a command.
		if !host.Yields {
			s.tellStateLoss(ctx, caller, on.engine)
		}
	}
	return doubtOf(s.refreshIndex(ctx, caller, host, slugs...))
}
