package gh

import (
	"errors"
	"math"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
)

type statusJSON struct {
	CreatedBy     []object `json:"createdBy"`
	CurrentBranch object   `json:"currentBranch"`
	// NeedsReview is always empty, because only the user reviews.
	NeedsReview [0]object `json:"needsReview"`
}

func status(c *call) func() error {
	conflicts := c.flags.BoolP("conflict-status", "c", false, "say whether each PR conflicts with its base")
	export := c.exportFlags(itemFields(c.kind))
	return func() error {
		s, err := open(c.repo)
		if err != nil {
			return err
		}
		if s.remote != "" {
			return errors.New("gh: this session has no PRs on GitHub. Use `gh pr list -R`, or leave out -R")
		}
		pulls, _, err := s.items(filter{kind: c.kind, state: all}, math.MaxInt)
		if err != nil {
			return err
		}
		branch, _ := currentBranch() // With none, the rest is still worth showing.
		current := slices.DeleteFunc(slices.Clone(pulls), func(pull guestapi.Item) bool { return pull.Head != branch })
		if len(current) > 0 {
			current = current[max(slices.IndexFunc(current, func(pull guestapi.Item) bool { return pull.State == opened }), 0):][:1]
		}
		own := slices.DeleteFunc(pulls, func(pull guestapi.Item) bool { return pull.Author != s.Login || pull.State != opened })
		if export.wanted() {
			if *conflicts && !export.has("mergeable") {
				export.fields = append(export.fields, "mergeable")
			}
			return exportStatus(export, s, current, own)
		}
		c.out.linef("\nRelevant pull requests in %s\n", s.name())
		return errors.Join(c.showSection(s, "Current branch", current, *conflicts), c.showSection(s, "Created by you", own, *conflicts))
	}
}

func exportStatus(export *exporter, s source, current, own []guestapi.Item) error {
	objects, err := export.listed(s, slices.Concat(own, current))
	if err != nil {
		return err
	}
	shown := statusJSON{CreatedBy: objects[:len(own)]}
	if len(current) > 0 {
		shown.CurrentBranch = objects[len(own)]
	}
	return emit(export, shown)
}

func (c *call) showSection(s source, heading string, pulls []guestapi.Item, conflicts bool) error {
	c.out.linef("%s", heading)
	if len(pulls) == 0 {
		c.out.linef("  There is no pull request")
	}
	for _, listed := range pulls {
		pull, err := s.item(listed.Number, guestapi.Checks)
		if err != nil {
			return err
		}
		notes := []string{capital(inWords(stateWord(pull)))}
		if pull.State == opened {
			switch counts := tally(pull); {
			case counts[fail]+counts[cancelled] > 0:
				notes = append(notes, "Checks failing")
			case counts[pending] > 0:
				notes = append(notes, "Checks pending")
			case counts[pass] > 0:
				notes = append(notes, "Checks passing")
			}
			notes = append(notes, capital(inWords(decision(pull))))
			if conflicts {
				notes = append(notes, map[string]string{clean: "No merge conflicts",
					conflicting: "Merge conflicts", unknown: "Conflicts unknown"}[s.mergeability(pull)])
			}
		}
		c.out.linef("  #%d  %s [%s]\n  - %s", pull.Number, oneLine(pull.Title), pull.Head, strings.Join(notes, " - "))
	}
	c.out.linef("")
	return nil
}

// Whether a PR can be merged.
const (
	clean       = "MERGEABLE"
	conflicting = "CONFLICTING"
	unknown     = "UNKNOWN"
)

// mergeability tries the merge here. The forge's own "no" also covers a draft, and a PR that it has yet to check.
func (s source) mergeability(pull guestapi.Item) string {
	switch {
	case pull.Mergeable != nil && *pull.Mergeable:
		return clean
	case pull.Mergeable != nil:
		return conflicting
	case s.remote != "" || pull.State != opened:
		return unknown
	}
	base, baseErr := fetchBranch(pull.Base)
	head, headErr := fetchBranch(pull.Head)
	if baseErr != nil || headErr != nil {
		return unknown
	}
	switch _, err := runGit("merge-tree", "--write-tree", base, head); {
	case err == nil:
		return clean
	case git.Exited(err, 1):
		return conflicting
	}
	return unknown // Git before 2.38 cannot tell.
}
