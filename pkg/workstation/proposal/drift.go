package proposal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// driftTimeout keeps a huge PR or a slow link from holding up a command that only mentions drift.
const driftTimeout = 10 * time.Second

// Drift is how an open PR stands to the user's branch as it is now, which the forge may not have seen.
type Drift struct {
	workspace.Drift
	// Branch is the user's. It is empty if the drift is not known.
	Branch string
}

// CanDrift reports whether an item is an open PR.
func CanDrift(item api.Item) bool {
	return item.Kind == model.PullRequest && item.State == model.Open && !item.LacksCommits()
}

// MeasureDrift returns the drift of the open PRs among items, by ID. It leaves out those for which it cannot tell.
func MeasureDrift(ctx context.Context, link control.Link, scratch *workspace.Scratch, items ...api.Item) map[int64]Drift {
	type base struct{ slug, name string }
	groups := map[base][]api.Item{}
	for _, item := range items {
		if CanDrift(item) {
			groups[base{item.Slug, item.Base}] = append(groups[base{item.Slug, item.Base}], item)
		}
	}
	if len(groups) == 0 {
		return nil
	}
	link.Reporter.Progress("comparing with your branch")
	ctx, cancel := context.WithTimeout(ctx, driftTimeout)
	defer cancel()
	bases, _ := control.Call(ctx, link, api.ListBases, wire.None{})
	drifts := map[int64]Drift{}
	for on, pulls := range groups {
		branch, forks := bases[on.slug].Local[on.name], map[string]string{}
		for _, pull := range pulls {
			forks[pull.HeadID] = pull.MergeBase
		}
		found, _ := scratch.Drifts(ctx, link.HeadsFrom(on.slug), branch, forks, bases[on.slug].StandIns)
		for _, pull := range pulls {
			if drift, known := found[pull.HeadID]; known {
				drifts[pull.ID] = Drift{drift, branch}
			}
		}
	}
	return drifts
}

// Advice says in lines what has happened to a PR, and what to do. It has none for one that is up to date.
func (d Drift) Advice(id int64) []string {
	if d.Behind == 0 {
		return nil
	}
	return append([]string{d.Fact()}, NextSteps(map[int64]Drift{id: d})...)
}

// Fact says how far behind a PR is, and where it conflicts.
func (d Drift) Fact() string {
	const maxNamed = 5
	fact := fmt.Sprintf("%s behind your %s", ui.Count(d.Behind, "commit"), d.Branch)
	if len(d.Conflicts) > 0 {
		fact += ", and conflicts with it in " + ui.Some(d.Conflicts, maxNamed)
	}
	return fact
}

// NextSteps gives the commands for PRs that have drifted, a line for each kind of drift.
func NextSteps(drifts map[int64]Drift) (lines []string) {
	var conflicting, behind, stuck []string
	for _, id := range slices.Sorted(maps.Keys(drifts)) {
		switch drift := drifts[id]; {
		case len(drift.Conflicts) > 0 && drift.Stuck:
			stuck = append(stuck, fmt.Sprint(id))
		case len(drift.Conflicts) > 0:
			conflicting = append(conflicting, fmt.Sprint(id))
		case drift.Behind > 0 && !drift.Stuck:
			behind = append(behind, fmt.Sprint(id))
		}
	}
	if len(conflicting) > 0 {
		lines = append(lines, "to have the conflicts resolved: forge auto "+strings.Join(conflicting, " "))
	}
	if len(behind) > 0 {
		lines = append(lines, "to catch up, if you want to: forge auto "+strings.Join(behind, " ")+` -m "take in the newest base"`)
	}
	if len(stuck) > 0 {
		lines = append(lines, "no agent can resolve the conflicts of #"+strings.Join(stuck, ", #")+
			", whose base was rewritten or has no history. To rebase one yourself: forge checkout "+stuck[0])
	}
	return lines
}
