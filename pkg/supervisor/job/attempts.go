package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"forge/pkg/model"
	"forge/pkg/supervisor/proof"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// MaxAttempts bounds those of one job.
const MaxAttempts = 20

// modelOf returns the model of an attempt, counted from 0. It is empty for the order's own.
func (o order) modelOf(attempt int) string {
	if len(o.Models) == 0 {
		return ""
	}
	return o.Models[attempt%len(o.Models)]
}

// endAttempt notes how the present attempt has ended, unless a message waits for it. A failure is that attempt's alone.
func (r *run) endAttempt(ctx context.Context, failure error) (model.Step, error) {
	if failure == nil && r.hasMessages() {
		return r.steer()
	}
	job := &r.job
	made := model.Attempt{Session: job.Name, Model: cmp.Or(job.Model, r.order.Model), PR: job.Pull, Step: job.Step, Note: job.Reason}
	if job.Pull != 0 {
		if pull, err := r.locate(ctx, job.Pull); err != nil {
			failure = cmp.Or(failure, err)
		} else if check := pull.Review.CheckOn(pull.HeadID); check != nil {
			made.Check, made.Proof, made.Flaky, made.Lines, made.Rank = check.State, check.Proof, check.Flaky, check.Lines, proof.Rank(*check)
		}
	}
	if failure != nil {
		made.Reason, made.Remedy = explain(failure)
	}
	job.Made = append(job.Made, made)
	return model.Choosing, ctx.Err()
}

// attemptsLeft passes over those whose PR has been closed since.
func (s Services) attemptsLeft(ctx context.Context, job model.Job) []model.Attempt {
	return slices.DeleteFunc(slices.Clone(job.Made), func(made model.Attempt) bool {
		if made.PR == 0 {
			return false
		}
		pull, err := s.Items.Locate(ctx, job.Slug, made.PR)
		return err == nil && pull.State != model.Open
	})
}

// bestOfStopped returns a job that was stopped among its attempts, as if it had been at the best.
// The attempt that was cut off is better than a failed one, once it has a PR.
func (s Services) bestOfStopped(ctx context.Context, job model.Job) model.Job {
	if job.Attempts == 0 {
		return job
	}
	if left := s.attemptsLeft(ctx, job); len(left) > 0 {
		if made := best(left); made.PR != 0 && (!made.Failed() || job.Pull == 0) {
			job.Name, job.Pull, job.Step, job.Begun = made.Session, made.PR, made.Step, true
		}
	}
	return job
}

// best prefers an attempt that has not failed, and then goes by the proof and the check, by size, and by order.
func best(made []model.Attempt) model.Attempt {
	return slices.MinFunc(made, func(a, b model.Attempt) int {
		return cmp.Or(falseFirst(a.Failed(), b.Failed()), falseFirst(a.PR == 0, b.PR == 0), b.Rank-a.Rank, a.Lines-b.Lines)
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// choose keeps only the best PR open, and then begins the next attempt, or goes on with that one.
func (q *Queue) choose(ctx context.Context, r *run) (model.Step, error) {
	left := r.attemptsLeft(ctx, r.job)
	if len(left) == 0 {
		left = r.job.Made
	}
	chosen := best(left)
	isLast := len(r.job.Made) >= r.job.Attempts || (chosen.Proof == model.Proved && !chosen.Failed())
	for _, made := range r.job.Made {
		if err := r.settleAttempt(ctx, made, chosen); err != nil {
			r.note(r.job, fmt.Sprintf("cannot update PR #%d, of the attempt %s: %v", made.PR, made.Session, err))
		}
	}
	if err := ctx.Err(); err != nil {
		return finished, err
	}
	next := r.job.Afresh()
	if !isLast {
		return model.Reading, q.beginAttempt(r, next)
	}
	next.Attempts, next.Name, next.Model, next.Pull, next.Check = 0, chosen.Session, chosen.Model, chosen.PR, chosen.Check
	session, err := r.Store.Session(chosen.Session)
	next.Begun, next.Proving, next.Step, next.Reason = session.Name != "", true, chosen.Step, chosen.Note
	if r.job = next; chosen.Failed() {
		return finished, problem.New(fmt.Sprintf("none of %s has succeeded. In the best, %s", ui.Count(len(next.Made), "attempt"), chosen.Reason), chosen.Remedy)
	}
	return model.Checking, err
}

// beginAttempt gives the job the name of a new session. That is stored under the lock, so that no other job takes it.
func (q *Queue) beginAttempt(r *run, next model.Job) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	names := jobNames{store: q.Store, taken: map[string]map[string]bool{}}
	if next.Name, err = names.next(fmt.Sprintf("%.36s-try-%d", next.Made[0].Session, len(next.Made)+1), ""); err != nil {
		return err
	}
	next.Step, next.Model = model.Reading, r.order.modelOf(len(next.Made))
	if err := q.Store.UpdateJob(next); err != nil {
		return err
	}
	r.job = next
	return nil
}

// settleAttempt shows the table on an attempt's PR, and closes that unless it is the best, or the user has given a verdict on it.
func (r *run) settleAttempt(ctx context.Context, made, chosen model.Attempt) error {
	if made.PR == 0 {
		return nil
	}
	pull, err := r.Items.Locate(ctx, r.job.Slug, made.PR)
	if err != nil {
		return err
	}
	if made.PR != chosen.PR && pull.Review.Verdict == nil {
		if _, err := r.Items.Close(ctx, r.job.Slug, made.PR); err != nil {
			return err
		}
	}
	text := ui.Table(model.AttemptRows(r.job.Made)) + fmt.Sprintf("\nThe best is #%d. `forge checkout SESSION` gets any of them.", chosen.PR)
	return pull.Repo.PostAttempts(ctx, pull.Number, text)
}
