package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/inbox"
)

// entryJSON is one object of `forge inbox --json`.
type entryJSON struct {
	// Change is only for --watch.
	Change  string        `json:"change,omitempty"`
	Repo    string        `json:"repo"`
	Kind    api.InboxKind `json:"kind"`
	Title   string        `json:"title"`
	Number  int64         `json:"number"`
	Session string        `json:"session"`
	Why     string        `json:"why"`
	Next    string        `json:"next"`
}

func describeEntry(entry api.InboxEntry, change string) entryJSON {
	return entryJSON{
		Change: change, Repo: entry.Path, Kind: entry.Kind, Title: entry.Title, Number: entry.ID, Session: entry.Session,
		Why: entry.Why, Next: inbox.Next(entry),
	}
}

type inboxOptions struct{ json, watch bool }

func newInboxCommand(l *loader) *cobra.Command {
	var o inboxOptions
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "List what waits for you in every repository, each with its next command",
		Long: "List what waits for you in every repository, each with its next command: unsaved work, grants that are asked for, " +
			"agents that wait, failed checks and jobs, PRs to review, and approved ones to promote.\n" +
			"With --watch on a terminal, the arrow keys choose, Enter attaches or reviews, and q quits. " +
			"Piped or with --json, it prints a line for each change.",
		Args: cobra.NoArgs,
		RunE: runE(l, needs{}, &o, runInbox),
	}
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "stay, and show each change")
	addJSONFlag(cmd, &o.json)
	return cmd
}

func runInbox(ctx context.Context, e *env, o inboxOptions) (err error) {
	if o.watch {
		if !o.json && e.console.Interactive() && ui.Terminal(e.console.Out) != nil && os.Getenv("TERM") != "dumb" {
			return browseInbox(ctx, e)
		}
		return printInboxChanges(ctx, e, o.json)
	}
	var overview api.Overview
	if e.hasState() {
		if overview, err = control.Call(ctx, e.link, api.Inbox, wire.None{}); err != nil {
			return err
		}
	}
	inbox.Locate(e.link.Paths, &overview)
	if overview.Doubt != "" {
		e.console.Notice(overview.Doubt)
	}
	if o.json {
		var objects []entryJSON
		for _, entry := range overview.Entries {
			objects = append(objects, describeEntry(entry, ""))
		}
		return printJSON(e.console, objects)
	}
	if len(overview.Entries) == 0 {
		e.console.Done()
		e.console.Notice("nothing waits for you")
		return nil
	}
	return e.console.Print(inbox.Text(overview, time.Now()))
}

func printInboxChanges(ctx context.Context, e *env, asJSON bool) error {
	var shown api.Overview
	return watchInbox(ctx, e.link, func(overview api.Overview) (err error) {
		e.console.Done()
		if overview.Doubt != shown.Doubt {
			e.console.Notice(cmp.Or(overview.Doubt, "the inbox is up to date again"))
		}
		labels := inbox.Labels(overview.Repositories)
		for _, change := range inbox.Changes(shown.Entries, overview.Entries) {
			entry := change.InboxEntry
			line := fmt.Sprintf("%s %-7s %-7s %s %s: %s", time.Now().Format(time.TimeOnly), change.How, entry.Kind,
				cmp.Or(labels[entry.Slug], entry.Slug), inbox.Subject(entry), entry.Title)
			if change.How != inbox.Removed {
				line += " (" + entry.Why + "). Next: " + cmp.Or(inbox.Next(entry), "none")
			}
			if asJSON {
				encoded, _ := json.Marshal(describeEntry(entry, change.How))
				err = printEncoded(e.console, encoded)
			} else {
				err = e.console.Print(ui.Line(line) + "\n")
			}
			if err != nil {
				return err
			}
		}
		shown = overview
		return nil
	})
}

var errWatchOver = problem.New("forge has stopped, so the watch has ended",
	"It stops at `forge down`, and after half an hour with no session or command. `forge inbox --watch` starts it again.")

// watchInbox calls show with each overview. It goes on with a supervisor that takes the last one's place, and starts none.
func watchInbox(ctx context.Context, link control.Link, show func(api.Overview) error) error {
	receive := func(frame wire.Frame) error {
		overview, err := wire.Value[api.Overview](frame)
		if err != nil {
			return err
		}
		inbox.Locate(link.Paths, &overview)
		return show(overview)
	}
	for {
		_, err := control.Converse(ctx, link, api.WatchInbox, wire.None{}, nil, receive)
		// On a server, asking for the supervisor would start one.
		if !control.IsDisconnected(err) || (link.Server != nil && link.Server.Dropped()) {
			return err
		}
		if link.Server != nil || !awaitSuccessor(ctx, link.Client) {
			return cmp.Or(ctx.Err(), errWatchOver)
		}
	}
}

// awaitSuccessor reports whether a supervisor answers soon after the last has gone, as one does after an upgrade.
func awaitSuccessor(ctx context.Context, client control.Client) bool {
	const pause, tries = 100 * time.Millisecond, 20
	for range tries {
		if !sleep.For(ctx, pause) {
			return false
		}
		if answers, _ := client.AwaitExit(ctx); answers {
			return true
		}
	}
	return false
}
