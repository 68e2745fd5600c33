package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/checkout"
)

// maxListed is how many of a session's items are named in a line or a summary.
const maxListed = 8

// summary tells how a session ended, where its work is, and what to type next.
func summary(outcome api.Outcome) string {
	session := outcome.Session
	var out strings.Builder
	row := func(label, text string) { fmt.Fprintf(&out, "  %-9s %s\n", label, ui.Line(text)) }
	for _, ended := range outcome.Jobs {
		fmt.Fprintf(&out, "forge: job %s: %s\n", ended.Name, ui.Line(ended.Status))
	}
	if session.Name == "" && len(outcome.Jobs) > 0 {
		return out.String()
	}
	fmt.Fprintf(&out, "forge: session %s %s\n", session.Name, ending(session))
	if len(session.Pushed) > 0 {
		row("branch", strings.Join(session.Pushed, ", "))
	} else {
		row("branch", session.Branch+" (not pushed)")
	}
	var next []string
	for i, item := range outcome.Items {
		if i < maxListed {
			row(itemName(item), item.Title)
		} else if i == maxListed {
			row("and", fmt.Sprintf("%d more; see forge list", len(outcome.Items)-maxListed))
		}
		if item.State == model.Open && next == nil {
			next = []string{fmt.Sprintf("forge review %d, or in the browser: forge open %[1]d", item.ID)}
		}
	}
	if work := unpushed(session.Checkpoint); work != "" {
		row("saved", work)
	}
	if session.Checkpoint.Discarded {
		row("note", "the agent undid uncommitted changes of yours in its copy. Your own files are as they were")
	}
	if session.Checkpoint.Note != "" {
		row("note", session.Checkpoint.Note)
	}
	if session.ServicesDown != "" {
		row("warning", session.ServicesDown)
	}
	for _, line := range checkout.EarlierWork(session) {
		row("earlier", line)
	}
	if len(session.Ignored) > 0 && session.Workspace != model.WorkspaceUnsaved {
		row("ignored", ui.Some(session.Ignored, maxNamed)+": not saved, because git ignores it")
		row("", "to keep it next time, while the session runs: forge cp "+exampleOf(session.Ignored)+" .")
	}
	if outcome.Unread > 0 {
		row("unread", ui.Count(outcome.Unread, "message")+" of yours, which the agent gets with forge resume "+session.Name)
	}
	if len(session.Wanted) > 0 {
		row("refused", "requests that needed --allow "+grant.Join(session.Wanted))
	}
	private := slices.DeleteFunc(slices.Clone(session.Wanted), func(g grant.Grant) bool { return !g.IsPrivate() })
	if len(private) > 0 {
		row("warning", "the agent tried to reach your own machine or network, at "+grant.Join(private))
	}
	switch {
	case session.Workspace == model.WorkspaceUnsaved:
		row("NOT SAVED", session.SaveError)
		next = append(next, fmt.Sprintf("the workspace is kept: forge stop %s saves it again, and forge resume %[1]s opens it",
			session.Name))
	case session.Checkpoint.Unpushed() || (next == nil && len(session.Pushed) > 0):
		next = append(next, "forge checkout "+session.Name)
	case next == nil && len(session.Dropped) > 0:
		newest := session.Dropped[len(session.Dropped)-1]
		next = []string{"forge resume " + session.Name + " --at " + model.CheckpointID(newest.Commit) + " goes on from there"}
	case next == nil:
		next = []string{"nothing changed; forge resume " + session.Name + " goes on"}
	}
	if session.Workspace != model.WorkspaceUnsaved && session.SaveError != "" {
		row("warning", session.SaveError)
	}
	for _, command := range next {
		row("next", command)
	}
	return out.String()
}

// exampleOf names no session, because the next one has another name. The agent chose the paths, so it takes
// none that is hidden, as those that a shell or an editor obeys are, nor one outside the checkout.
func exampleOf(ignored []string) string {
	for _, path := range ignored {
		if !strings.Contains("/"+path, "/.") && filepath.IsLocal(path) && path[0] != '~' {
			return ui.ShellWord(":" + path)
		}
	}
	return ":PATH"
}

func ending(session api.Session) string {
	switch {
	case session.Limit != "":
		return "reached " + session.Limit
	case session.State == model.Stopped:
		return "was stopped"
	case session.ExitCode == nil:
		return "was lost: its sandbox was killed, or ran out of memory (see --memory)"
	case *session.ExitCode == exitLost:
		return "was killed, perhaps for want of memory (see --memory)"
	case *session.ExitCode != 0:
		return fmt.Sprintf("exited with %d", *session.ExitCode)
	}
	return "ended"
}

func itemName(item api.Item) string {
	if item.Kind == model.PullRequest {
		return fmt.Sprintf("PR #%d", item.ID)
	}
	return fmt.Sprintf("issue #%d", item.ID)
}

// unpushed describes what a checkpoint holds.
func unpushed(saved model.Saved) string {
	var parts []string
	add := func(present bool, part string) {
		if present {
			parts = append(parts, part)
		}
	}
	add(saved.Commits > 0, ui.Count(saved.Commits, "unpushed commit"))
	add(saved.Stashes > 0, ui.Count(saved.Stashes, "stash"))
	add(saved.Loose, "uncommitted files")
	add(saved.Tags > 0, ui.Count(saved.Tags, "tag"))
	add(saved.Operation != "", "an unfinished "+saved.Operation)
	return strings.Join(parts, ", ")
}
