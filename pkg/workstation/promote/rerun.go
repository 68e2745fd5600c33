package promote

import (
	"context"
	"fmt"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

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
		found, exists, err := r.client.Find(ctx, r.dest.Base.Repo, kindOf(item.Kind), journal.Marker, journal.StartedAt)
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
