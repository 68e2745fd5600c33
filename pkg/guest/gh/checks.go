package gh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/text/usertext"
)

// The buckets that the states of checks fall into.
const (
	pass      = "pass"
	fail      = "fail"
	pending   = "pending"
	skipping  = "skipping"
	cancelled = "cancel"
)

type checkJSON struct {
	Bucket      string    `json:"bucket"`
	CompletedAt time.Time `json:"completedAt"`
	Description string    `json:"description"`
	Link        string    `json:"link"`
	Name        string    `json:"name"`
	StartedAt   time.Time `json:"startedAt"`
	State       string    `json:"state"`
}

func checks(c *call) func() error {
	watch := c.flags.Bool("watch", false, "wait until no check is pending")
	failFast := c.flags.Bool("fail-fast", false, "with --watch, stop once one has failed")
	interval := c.flags.IntP("interval", "i", 10, "with --watch, look again after this many `SECONDS`")
	export := c.exportFlags(fieldsOf[checkJSON]())
	c.refuse(noBrowser, "web,w")
	c.refuse("No check is marked as required. Leave it out to see them all.", "required")
	return func() error {
		switch {
		case !*watch && (*failFast || c.flags.Changed("interval")):
			return errors.New("gh: --fail-fast and --interval need --watch")
		case *interval < 1:
			return fmt.Errorf("gh: --interval cannot be %d. Give 1 or more", *interval)
		}
		s, pull, err := c.find(c.flags.Arg(0), guestapi.Checks)
		for err == nil && *watch && tally(pull)[pending] > 0 && (!*failFast || tally(pull)[fail] == 0) {
			c.err.linef("Waiting for %s…", usertext.Count(tally(pull)[pending], "check"))
			time.Sleep(time.Duration(*interval) * time.Second)
			pull, err = s.item(pull.Number, guestapi.Checks)
		}
		if err != nil {
			return err
		}
		if len(pull.Checks) == 0 {
			return fmt.Errorf("gh: no checks reported on the '%s' branch. Run the tests yourself", pull.Head)
		}
		// Failures come first.
		rank := func(check guestapi.Check) int { return slices.Index([]string{pending, fail}, bucket(check)) }
		slices.SortStableFunc(pull.Checks, func(a, b guestapi.Check) int { return cmp.Or(rank(b)-rank(a), cmp.Compare(a.Name, b.Name)) })
		if export.wanted() {
			return emit(export, each(pull.Checks, export.check))
		}
		return c.showChecks(pull)
	}
}

func (e *exporter) check(c guestapi.Check) object {
	return pick(checkJSON{bucket(c), c.Completed.UTC(), c.Description, c.URL, c.Name, c.Started.UTC(), c.State}, e.fields)
}

func (c *call) showChecks(pull guestapi.Item) error {
	counts := tally(pull)
	if c.out.isTerminal {
		c.out.linef("%d failing, %d pending, %d successful, %d skipped, %d cancelled\n",
			counts[fail], counts[pending], counts[pass], counts[skipping], counts[cancelled])
		marks := map[string]string{pass: "✓", fail: "X", pending: "*", skipping: "-", cancelled: "-"}
		c.out.table(append([][]string{{"", "NAME", "DESCRIPTION", "ELAPSED", "URL"}}, each(pull.Checks, func(check guestapi.Check) []string {
			return []string{marks[bucket(check)], check.Name, check.Description, elapsed(check), check.URL}
		})...))
	} else {
		c.out.table(each(pull.Checks, func(check guestapi.Check) []string {
			word := bucket(check)
			if word == cancelled {
				word = fail
			}
			return []string{check.Name, word, cmp.Or(elapsed(check), "0"), check.URL, check.Description}
		}))
	}
	switch {
	case counts[fail] > 0:
		return exitFailure
	case counts[pending] > 0:
		return exitPending
	}
	return nil
}

func bucket(check guestapi.Check) string {
	switch check.State {
	case "SUCCESS":
		return pass
	case "FAILURE", "ERROR", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE", "WARNING": // The last is Gitea's, and blocks a merge there.
		return fail
	case "SKIPPED", "NEUTRAL":
		return skipping
	case "CANCELLED":
		return cancelled
	}
	return pending
}

func tally(pull guestapi.Item) map[string]int {
	counts := map[string]int{}
	for _, check := range pull.Checks {
		counts[bucket(check)]++
	}
	return counts
}

func elapsed(check guestapi.Check) string {
	if check.Started.IsZero() || !check.Completed.After(check.Started) {
		return ""
	}
	return check.Completed.Sub(check.Started).String()
}
