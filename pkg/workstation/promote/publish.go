package promote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
)

func (r *Run) writeJournal(ctx context.Context, id int64, journal model.Promotion) error {
	_, err := control.Call(ctx, r.Link, api.Journal, api.JournalRequest{ID: id, Promotion: journal})
	return err
}

// publish carries out a plan. The journal is ahead of every write, so that a rerun knows what may have happened.
func (r *Run) publish(ctx context.Context, p *plan, result *Result) error {
	if p.IsPull() {
		p.enterPush()
	}
	if err := r.writeJournal(ctx, p.ID, p.journal); err != nil {
		return err
	}
	if p.IsPull() {
		if err := r.push(ctx, p); err != nil {
			return err
		}
	}
	r.Console.Progress("writing to " + p.journal.Repo)
	var err error
	made := p.existing
	result.Status = Updated
	switch {
	case !p.existing.Open():
		result.Status = Promoted
		made, err = r.create(ctx, p, github.Content{Title: p.text.Title, Body: p.text.Body, Base: p.journal.Base})
	case p.edit != github.Content{}:
		made, err = r.client.Update(ctx, r.dest.Base.Repo, p.Kind, p.journal.Number, p.edit)
	}
	if err != nil {
		return err
	}
	return r.conclude(ctx, p.ID, published(p.journal, made), result)
}

func published(journal model.Promotion, made github.Item) model.Promotion {
	journal.Number, journal.URL, journal.Published, journal.CreatingAt = made.Number, made.URL, true, time.Time{}
	journal.PublishedAs, journal.PublishedBase = journal.Basis, journal.Content.Base
	journal.PublishedText = &model.Text{Title: journal.Content.Title, Body: journal.Content.Body}
	journal.Pushes = journal.Pushes[max(len(journal.Pushes)-1, 0):]
	return journal
}

func (r *Run) create(ctx context.Context, p *plan, content github.Content) (made github.Item, err error) {
	creating := p.journal
	creating.CreatingAt = time.Now()
	if err := r.writeJournal(ctx, p.ID, creating); err != nil {
		return made, err
	}
	if p.IsPull() {
		made, err = r.client.CreatePull(ctx, r.dest, p.journal.Branch, content, p.journal.Draft)
	} else {
		made, err = r.client.CreateIssue(ctx, r.dest.Base.Repo, content)
	}
	switch {
	case err == nil, ctx.Err() != nil:
		return made, err
	case !errors.Is(err, github.ErrUnknownOutcome) && !errors.Is(err, github.ErrPullExists):
		// A plain refusal made nothing, so a rerun need not look.
		return made, errors.Join(err, r.writeJournal(ctx, p.ID, p.journal))
	}
	if found, exists, _ := r.client.Find(ctx, r.dest.Base.Repo, p.Kind, p.journal.Marker, p.journal.StartedAt); exists {
		return found, nil
	}
	return made, err
}

// conclude records a published item, links and closes it in the forge, and says whether it merges.
func (r *Run) conclude(ctx context.Context, id int64, journal model.Promotion, result *Result) error {
	result.URL, result.Basis, result.Repo, result.Branch, result.Base = journal.URL, journal.Basis, journal.Repo, journal.Branch, journal.Base
	if len(journal.Pushes) > 0 {
		result.HeadSHA, result.ReviewedSHA = journal.Pushes[len(journal.Pushes)-1], journal.Content.Head
	}
	var item api.Item
	err := r.writeJournal(ctx, id, journal)
	if err == nil {
		item, err = control.Call(ctx, r.Link, api.Conclude, id)
	}
	if err != nil {
		return problem.Wrap(err, fmt.Sprintf("#%d is on GitHub as %s, but the forge does not say so yet", id, journal.URL),
			"Run the same command again. It makes no second one.")
	}
	r.Console.Notice(fmt.Sprintf("#%d is on GitHub. %s", id, journal.Basis.Sentence()))
	if result.HeadSHA != result.ReviewedSHA {
		r.Console.Notice(fmt.Sprintf("its head, %.10s in the forge, is %.10s there", result.ReviewedSHA, result.HeadSHA))
	}
	if item.State == model.Open {
		r.Console.Notice(fmt.Sprintf("#%d stays open, because it has changed since. GitHub has only what you accepted", id))
	}
	err = r.Console.Print(journal.URL + "\n")
	// A rerun that had only the link left to make needs no GitHub, so it does not fail for want of one.
	if journal.Branch != "" && r.connect(ctx) == nil && strings.EqualFold(journal.Repo, r.dest.Base.String()) {
		r.reportConflicts(ctx, journal.Number, result)
	}
	return err
}

func (r *Run) reportConflicts(ctx context.Context, number int64, result *Result) {
	r.Console.Progress("asking whether it merges")
	switch pull, err := r.client.Get(ctx, r.dest.Base.Repo, model.PullRequest, number); {
	case err != nil || pull.Mergeable == nil:
		r.Console.Notice("GitHub has not yet said whether it merges cleanly")
	case !*pull.Mergeable:
		result.Conflicts = true
		r.Console.Notice(fmt.Sprintf("it conflicts with %s, which has moved on GitHub. "+
			"The commits went up unchanged. `forge auto %d` has the agent resolve the conflict", result.Base, result.Number))
	}
}

// creationTimeout is how long GitHub may go on with a request whose sender has died.
const creationTimeout = 10 * time.Second

// finishEarlier completes what an earlier run left on GitHub, and reports whether that was all there is to do.
func (r *Run) finishEarlier(ctx context.Context, details *api.ItemDetails, result *Result) (done bool, err error) {
	journal := details.Review.Promotion
	if journal == nil {
		return false, nil
	}
	if !journal.CreatingAt.IsZero() {
		if err := r.findLost(ctx, details.Item, journal); err != nil {
			return false, err
		}
	}
	done = journal.Published && journal.Content == details.Content()
	if journal.Published && !journal.Concluded && !r.DryRun {
		result.Status = Promoted
		return done, r.conclude(ctx, details.ID, *journal, result)
	}
	// An item that was reopened may be meant to take the place of one that GitHub has closed.
	done = done && (!r.AllowNew || details.State != model.Open)
	if done {
		result.Status, result.URL, result.Basis = AlreadyPromoted, journal.URL, journal.Basis
		r.Console.Notice(fmt.Sprintf("#%d is already on GitHub", details.ID))
		err = r.Console.Print(journal.URL + "\n")
	}
	return done, err
}

// findLost looks on GitHub for an item whose creation was never answered, and records in journal whether it is there.
func (r *Run) findLost(ctx context.Context, item api.Item, journal *model.Promotion) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	if err := r.checkDestination(item.ID, *journal); err != nil {
		return err
	}
	r.Console.Progress("looking for what an earlier run made")
	for deadline := journal.CreatingAt.Add(creationTimeout); ; time.Sleep(time.Second) {
		isLast := time.Now().After(deadline) || time.Now().Before(journal.CreatingAt)
		found, exists, err := r.client.Find(ctx, r.dest.Base.Repo, item.Kind, journal.Marker, journal.StartedAt)
		switch {
		case err != nil:
			return err
		case exists:
			*journal = published(*journal, found)
			return nil
		case isLast:
			journal.CreatingAt = time.Time{}
			return nil
		}
	}
}
