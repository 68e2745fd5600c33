package job

import (
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
)

// watchInterval catches changes that nothing announces, such as a PR closed in the browser, or a user's session ending.
const watchInterval = time.Minute

// Decided makes the queue check its watched PRs now.
func (q *Queue) Decided() {
	select {
	case q.decided <- struct{}{}:
	default:
	}
}

func (q *Queue) watch() {
	for ticks := time.Tick(watchInterval); q.open.Err() == nil; {
		// An earlier try at these may have found the store unreadable.
		q.mu.Lock()
		q.sweepOrders()
		q.dispatch()
		q.mu.Unlock()
		for _, job := range q.active() {
			if job.State != model.JobWatching {
				continue
			}
			if err := q.look(job); err != nil && q.open.Err() == nil {
				q.Log.Warn("cannot look at a watched PR", "job", job.Name, "error", err)
			}
		}
		select {
		case <-ticks:
		case <-q.decided:
		case <-q.open.Done():
		}
	}
}

// look ends the watch on a PR that is approved or no longer open, and starts a revision for a new request for changes.
func (q *Queue) look(job model.Job) error {
	if err := q.Items.Gather(q.open, job.Slug); err != nil {
		return err
	}
	pull, err := q.Items.Locate(q.open, job.Slug, job.Pull)
	if err != nil {
		return err
	}
	over, requested := pull.Repo.ID != job.From.RepositoryID || pull.State != model.Open || pull.Standing.State == api.Approved, false
	if !over && pull.Standing == (api.Standing{State: api.ChangesRequested, From: pull.ID}) {
		open, err := pull.OpenComments(q.open)
		if err != nil {
			return err
		}
		requested = slices.ContainsFunc(open, func(remark guestapi.Remark) bool {
			return remark.Review == guestapi.ChangesRequested && !slices.Contains(job.Comments, review.Key(remark))
		})
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	now, err := q.Store.Job(job.ID)
	switch {
	case err != nil || now.State != model.JobWatching || now.Turn != job.Turn:
	case over:
		err = q.end(&now, model.JobDone)
		q.sweepOrders()
	case requested && !q.inUsersHands(job.Name):
		err = q.wake(now)
	}
	return err
}

// wake queues another round for a watching job. It needs the lock.
func (q *Queue) wake(job model.Job) error {
	job.State, job.Step, job.Failed, job.Reason, job.Remedy = model.JobQueued, model.Reading, false, "", ""
	job.Tries, job.Failure, job.Interruptions = 0, "", 0
	if err := q.Store.UpdateJob(job); err != nil {
		return err
	}
	q.note(job, "queued again")
	q.dispatch()
	return nil
}
