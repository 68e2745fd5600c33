// Package inbox decides what waits for the user. It does no I/O.
package inbox

import (
	"cmp"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/review"
)

// keepFailures is how long a failed job that left no PR is listed. Nothing else may ever show that it has been dealt with.
const keepFailures = 7 * 24 * time.Hour

// Facts are all that the entries are decided from.
type Facts struct {
	Now          time.Time
	Repositories []Repository
	// Sessions are those that have a workspace or a job that has not ended. Held has the grants that each waits for.
	Sessions []api.SessionState
	Held     map[string][]grant.Grant
	// Failures are the failed jobs that nothing has superseded.
	Failures []model.Job
}

// Repository is one of the user's, with the items of all its copies.
type Repository struct {
	Slug, Path string
	Items      []review.Brief
}

// Entries has the most urgent kind first, and within a kind what has waited longest.
func Entries(facts Facts) []api.InboxEntry {
	entries := []api.InboxEntry{}
	for _, session := range facts.Sessions {
		entries = append(entries, sessionEntries(session, facts.Held[session.Name])...)
	}
	for _, repo := range facts.Repositories {
		entries = append(entries, repositoryEntries(repo, facts)...)
	}
	urgency := []api.InboxKind{
		api.InboxUnsaved, api.InboxGrant, api.InboxWaiting, api.InboxFailed, api.InboxRevised, api.InboxReview, api.InboxPromote,
	}
	slices.SortStableFunc(entries, func(a, b api.InboxEntry) int {
		return cmp.Or(slices.Index(urgency, a.Kind)-slices.Index(urgency, b.Kind), a.Since.Compare(b.Since))
	})
	return entries
}

func sessionEntries(s api.SessionState, held []grant.Grant) (entries []api.InboxEntry) {
	add := func(kind api.InboxKind, since time.Time, why string, next ...string) {
		title := s.Activity.Task
		if s.Job != nil {
			title = cmp.Or(s.Job.Title, title)
		}
		entries = append(entries, api.InboxEntry{
			Slug: s.Slug, Path: s.Path, Kind: kind, Title: cmp.Or(title, s.Agent+" on "+s.Branch), Session: s.Name,
			Why: why, Since: since, Next: next,
		})
	}
	if s.State != model.Running {
		if s.Workspace == model.WorkspaceUnsaved && !s.JobAtWork() {
			add(api.InboxUnsaved, s.EndedAt, withDetail("its work is only in its sandbox", s.SaveError), "stop", s.Name)
		}
		return entries
	}
	if s.SaveError != "" {
		add(api.InboxUnsaved, time.Time{}, withDetail("its work cannot be saved", s.SaveError), "shell", s.Name)
	}
	for _, wanted := range held {
		add(api.InboxGrant, s.Activity.Since, "the agent asks "+wanted.Purpose(), "allow", s.Name, wanted.String())
	}
	// A question stays open after its client has given up. While a request is held, the agent is blocked.
	if s.Activity.State == model.AgentWaiting && !s.JobAtWork() {
		add(api.InboxWaiting, s.Activity.Since, "the agent waits for you", "attach", s.Name)
	}
	return entries
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

func repositoryEntries(repo Repository, facts Facts) (entries []api.InboxEntry) {
	working := slices.DeleteFunc(slices.Clone(facts.Sessions), func(s api.SessionState) bool { return s.Slug != repo.Slug || !s.JobAtWork() })
	failures := slices.DeleteFunc(slices.Clone(facts.Failures), func(job model.Job) bool {
		return job.Slug != repo.Slug || job.Seen || job.State == model.JobStopped
	})
	// An issue that has a PR is dealt with there.
	fixed := map[itemKey]bool{}
	for _, item := range repo.Items {
		if item.Review.Fixes != 0 && (item.State != model.Closed || item.Promoted()) {
			fixed[itemKey{item.Slug, item.Review.Fixes}] = true
		}
	}
	for _, item := range repo.Items {
		var failure *model.Job
		failures = slices.DeleteFunc(failures, func(job model.Job) bool {
			isIts := cmp.Or(job.Pull, job.Issue) == item.ID
			if isIts {
				failure = &job
			}
			return isIts
		})
		if slices.ContainsFunc(working, func(s api.SessionState) bool {
			isAttempt := slices.ContainsFunc(s.Job.Made, func(made model.Attempt) bool { return made.PR == item.ID })
			return s.Job.Pull == item.ID || s.Job.Issue == item.ID || s.Name == item.Session || isAttempt
		}) {
			continue
		}
		if entry, waits := itemEntry(item, failure, fixed[itemKey{item.Slug, item.Number}]); waits {
			entry.Slug, entry.Path = repo.Slug, repo.Path
			entries = append(entries, entry)
		}
	}
	for _, job := range failures {
		if facts.Now.Sub(job.EndedAt) < keepFailures {
			entries = append(entries, api.InboxEntry{
				Slug: repo.Slug, Path: repo.Path, Kind: api.InboxFailed, Title: job.Title, Session: job.Name,
				Why: "the job failed: " + job.Reason, Since: job.EndedAt, Next: []string{"logs", job.Name},
			})
		}
	}
	return entries
}

type itemKey struct {
	slug   string
	number int64
}
