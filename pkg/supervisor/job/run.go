package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

// finished is the step after the last. It is never stored.
const finished model.Step = ""

// run is a job from the moment that it gets its turn until it has ended, or waits for a review.
type run struct {
	Services
	job   model.Job
	order order
	// recovered is set until the step that an earlier supervisor began has ended.
	recovered bool
	cancel    context.CancelCauseFunc
	over      chan struct{}
	// stall says why the run is waiting for the store. The queue's lock guards it.
	stall string
	// unstored tells Stop that the job's end cannot be stored yet.
	unstored chan error
}

func (q *Queue) execute(ctx context.Context, r *run) {
	var err error
	r.order, err = r.Orders.read(r.job.Order)
	for again := true; again; {
		if err == nil {
			err = problem.Guard(func() error { return q.steps(ctx, r) })
		}
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, errStopped):
			r.stopSessions(q.open)
		case cause != nil:
			return // The next supervisor begins this step again.
		case err != nil:
			fail(&r.job, err)
			r.commentOnFailure(ctx)
		}
		failure := err
		if q.persist(q.open, r, func() (err error) {
			again, err = q.conclude(ctx, r, failure)
			return err
		}) != nil {
			return
		}
	}
}

// steps stores each step before it is taken.
func (q *Queue) steps(ctx context.Context, r *run) error {
	for {
		if err := q.persist(ctx, r, func() error { return r.Store.UpdateJob(r.job) }); err != nil {
			return err
		}
		r.note(r.job, describe(r.job))
		r.awaitEngine(ctx)
		next, err := q.stepAwake(ctx, r)
		r.recovered = false
		if isOver := err != nil || next == finished; isOver && ctx.Err() == nil && r.job.Attempts > 0 && r.job.Step != model.Choosing {
			next, err = r.endAttempt(ctx, err)
		}
		if err != nil || next == finished {
			return err
		}
		r.job.Step = next
	}
}

// stepAwake keeps the machine awake for one step only, so that a job which waits for the engine or a review lets it sleep.
func (q *Queue) stepAwake(ctx context.Context, r *run) (model.Step, error) {
	release := q.awake.Hold()
	defer release()
	return q.step(ctx, r)
}

// persist repeats a write until it succeeds or ctx ends. A job that went on unstored would do the same step again after a crash.
func (q *Queue) persist(ctx context.Context, r *run, write func() error) error {
	for {
		stall := ""
		if err := write(); err != nil {
			stall = "waiting, because the job cannot be stored: " + err.Error()
		}
		q.mu.Lock()
		isNew := stall != r.stall
		r.stall = stall
		q.mu.Unlock()
		if isNew {
			r.Store.Stream.Publish(events.Jobs())
		}
		if stall == "" {
			return nil
		}
		if isNew {
			r.note(r.job, stall)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitEngine keeps an engine that restarts from failing the whole queue.
func (r *run) awaitEngine(ctx context.Context) {
	for noted := false; r.Ping(ctx) != nil && ctx.Err() == nil; noted = true {
		if !noted {
			r.note(r.job, "waiting for the engine at "+r.Engine+", which does not answer")
		}
		time.Sleep(time.Second)
	}
}

func (q *Queue) step(ctx context.Context, r *run) (model.Step, error) {
	switch r.job.Step {
	case model.Reading:
		return r.read(ctx)
	case model.Checking:
		return r.check(ctx)
	case model.Reviewing:
		return r.review(ctx)
	case model.Choosing:
		return q.choose(ctx, r)
	case model.Grading:
		return r.grade(ctx)
	}
	if r.target().Redo != nil {
		return r.redo(ctx)
	}
	return r.work(ctx)
}

// ask makes the next step a turn of an agent's.
func (r *run) ask(step model.Step, prompt string) (model.Step, error) {
	r.job.Turn, r.job.Prompt = r.job.Turn+1, prompt
	if r.feedback().Shared && step != model.Reviewing && !strings.HasSuffix(prompt, keepHistory) {
		r.job.Prompt += keepHistory
	}
	return step, nil
}

// read decides what there is to do, from the target as it is now.
func (r *run) read(ctx context.Context) (model.Step, error) {
	message := ""
	if r.job.Turn == 0 || r.job.Attempts > 0 {
		message = r.order.Message
	}
	switch feedback := r.feedback(); {
	case r.job.Pull != 0:
		return r.readPull(ctx, message)
	case feedback.From != nil:
		r.giveNotes(feedback)
		return r.ask(model.Working, outsidePrompt(feedback)+usersWord(message))
	case r.target().Redo != nil:
		return r.ask(model.Working, redoPrompt(r.target().Task))
	case r.job.Issue == 0:
		return r.ask(model.Working, taskPrompt(r.target().Task)+testFirst(r.order.Check)+usersWord(message))
	}
	issue, err := r.locate(ctx, r.job.Issue)
	if err != nil {
		return finished, err
	}
	comments, err := issue.ReadDiscussion(ctx)
	if err != nil {
		return finished, err
	}
	prompt := issuePrompt(issue.Item, comments, issue.Slug == r.job.From.ForgeSlug)
	return r.ask(model.Working, prompt+testFirst(r.order.Check)+usersWord(message))
}

func (r *run) readPull(ctx context.Context, message string) (model.Step, error) {
	if err := r.reopen(ctx); err != nil {
		return finished, err
	}
	pull, err := r.locate(ctx, r.job.Pull)
	if err != nil {
		return finished, err
	}
	remarks, err := pull.ReadDiscussion(ctx)
	if err != nil {
		return finished, err
	}
	open := pull.OpenAmong(remarks)
	feedback := r.feedback(pull.Review.Answered...)
	if feedback.Conflict, err = r.conflictLeft(ctx, pull); err != nil {
		return finished, err
	}
	r.job.Before = pull.HeadID
	if len(open) == 0 && len(feedback.Notes) == 0 && feedback.Conflict == nil && message == "" {
		r.job.Reason = "the PR had no open comments"
		if r.hasMessages() {
			return r.steer()
		}
		return model.Checking, nil
	}
	for _, remark := range open {
		r.give(review.Key(remark))
	}
	r.giveNotes(feedback)
	return r.ask(model.Revising, revisionPrompt(pull.Item, open, feedback)+usersWord(message))
}

// give notes that the agent gets a comment.
func (r *run) give(key string) {
	if !slices.Contains(r.job.Comments, key) {
		r.job.Comments = append(r.job.Comments, key)
	}
}

func (r *run) giveNotes(feedback api.Feedback) {
	for _, note := range feedback.Notes {
		r.give(note.Key)
	}
}

func (r *run) target() api.Target { return r.order.Targets[r.job.Position] }

// locate returns an item that is still open. For the job's PR it notes the check of the present head.
func (r *run) locate(ctx context.Context, id int64) (review.Located, error) {
	item, err := r.Items.Locate(ctx, r.job.Slug, id)
	if err != nil {
		return item, err
	}
	if id == r.job.Pull {
		check := cmp.Or(item.Review.CheckOn(item.HeadID), &model.Check{})
		r.job.Check, r.job.Proof = check.State, check.Proof
	}
	return item, checkOpen(item)
}

func (r *run) caller() session.Caller {
	return session.Caller{StoredExtras: r.Orders.extras(r.job.Order), StoredSources: r.order.SetupSources}
}

func (r *run) hasMessages() bool {
	waiting, _ := r.Store.Messages(r.job.Name)
	return len(waiting) > 0 && waiting[len(waiting)-1].ID > r.job.Message
}

// steer gives the agent a turn for messages that came when it was not running. Each is the reason for one turn at most.
func (r *run) steer() (model.Step, error) {
	waiting, err := r.Store.Messages(r.job.Name)
	if err != nil || len(waiting) == 0 {
		return model.Checking, err
	}
	r.job.Message, r.job.Reason, r.job.Tries, r.job.Failure = waiting[len(waiting)-1].ID, "", 0, ""
	return r.ask(model.Steering, steeringPrompt)
}

// stopSessions leaves alone a session that the user has resumed for themselves.
func (r *run) stopSessions(ctx context.Context) {
	for _, name := range []string{r.job.Name, r.reviewerName()} {
		if current, _ := r.Store.Session(name); current.Turn == r.turnID() && current.State == model.Running {
			if _, err := r.Sessions.Stop(ctx, name); err != nil {
				r.Log.Error("cannot stop a job's session", "session", name, "error", err)
			}
		}
	}
}

// conclude ends the run, unless a message has come in. Send takes the same lock, so none slips between.
func (q *Queue) conclude(ctx context.Context, r *run, failure error) (again bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case errors.Is(context.Cause(ctx), errStopped):
		r.job.Reason = ""
		if err = q.end(&r.job, model.JobStopped); err != nil && len(r.unstored) == 0 {
			r.unstored <- err
		}
	case failure == nil && r.job.Pull != 0 && r.hasMessages():
		r.job.Step, _ = r.steer()
		return true, nil
	case r.job.Watch && r.job.Pull != 0:
		r.job.State, r.job.Prompt = model.JobWatching, ""
		err = r.Store.UpdateJob(r.job, audit.Prepare(eventOf(r.job, describe(r.job))))
		q.Decided()
	default:
		err = q.end(&r.job, model.JobDone)
	}
	if err != nil {
		return false, err
	}
	delete(q.runs, r.job.ID)
	if r.job.State != model.JobStopped {
		q.announceIfLast(r.job, r.order.Notify)
	}
	q.sweepOrders()
	q.dispatch()
	return false, nil
}
