package promote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/internal/gitea"
	"forge/pkg/internal/github"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/inspect"
	"forge/pkg/internal/outtext"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/proposal"
	"forge/pkg/internal/store"
	"forge/pkg/internal/ui"
)

// plan is all that a promotion will write. Making one writes nothing.
type plan struct {
	*proposal.Proposal
	// journal is the entry to make before the first write.
	journal store.Promotion
	text    outtext.Text
	// existing is the item that an update writes over, as GitHub has it now.
	existing github.Item
	// commit is the head, moved onto the user's own history if it grew on a stand-in. lease is what the branch holds now.
	commit, lease string
	// outgoing are the commits that GitHub does not have, and reviewed marks those that belong to the PR.
	outgoing []inspect.Commit
	reviewed map[string]bool
	notes    []string
}

func kindOf(kind guestapi.ItemKind) github.Kind {
	if kind == guestapi.PullRequest {
		return github.Pull
	}
	return github.Issue
}

func (r *Run) plan(ctx context.Context, work *proposal.Proposal, basis store.Basis) (*plan, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	r.Console.Progress("comparing with " + r.dest.Base.String())
	if err := r.client.Check(ctx, r.dest, kindOf(work.Kind)); err != nil {
		return nil, err
	}
	p := &plan{Proposal: work}
	if err := r.openJournal(ctx, p); err != nil {
		return nil, err
	}
	p.journal.Content, p.journal.Basis, p.journal.Published, p.journal.Concluded = work.Content(), basis, false, false
	if work.IsPull() {
		if err := r.planPush(ctx, p); err != nil {
			return nil, err
		}
	}
	r.Console.Progress("scanning")
	if err := work.Scan(ctx, p.outgoing); err != nil {
		return nil, err
	}
	return p, r.planText(p)
}

// openJournal goes on with the item's earlier promotion, unless that made nothing here, or what it made has been closed.
func (r *Run) openJournal(ctx context.Context, p *plan) error {
	p.journal = store.Promotion{Marker: "<!-- forge:" + rand.Text() + " -->", StartedAt: time.Now(), Repo: r.dest.Base.String(), HeadRepo: r.dest.Head.String()}
	earlier := p.Review.Promotion
	if earlier == nil {
		return nil
	}
	if err := r.checkDestination(p.ID, *earlier); err != nil {
		if earlier.Number != 0 {
			return err
		}
		return nil
	}
	if earlier.Number != 0 {
		existing, err := r.client.Get(ctx, r.dest.Base.Repo, kindOf(p.Kind), earlier.Number)
		// The repository has just answered, so an item that is not found has been deleted.
		if err != nil && !errors.Is(err, github.ErrNotFound) {
			return err
		}
		if !existing.Open {
			p.notes = append(p.notes, earlier.URL+" is no longer open, so this makes a new one")
			return nil
		}
		p.existing = existing
	}
	p.journal = *earlier
	return nil
}

func (r *Run) checkDestination(id int64, journal store.Promotion) error {
	if strings.EqualFold(journal.Repo, r.dest.Base.String()) && strings.EqualFold(journal.HeadRepo, r.dest.Head.String()) {
		return nil
	}
	return problem.New(fmt.Sprintf("#%d went to %s by way of %s, and now the destination is %s by way of %s", id, journal.Repo, journal.HeadRepo, r.dest.Base, r.dest.Head),
		"Choose the same one with --remote or FORGE_GITHUB_REPO.")
}

func (r *Run) planText(p *plan) (err error) {
	title, isDraft := p.Title, false
	if p.IsPull() {
		title, isDraft = strings.CutPrefix(p.Title, guestapi.DraftPrefix)
		p.journal.Draft = isDraft || r.Draft
	}
	options := outtext.Options{
		Promoted: map[int64]int64{}, LocalHosts: []string{r.Link.Host.Review.Host}, Slug: gitea.Owner + "/" + p.Slug,
		Footer: "Written by an agent in a forge sandbox. " + p.journal.Basis.Sentence() + "\n" + p.journal.Marker,
	}
	for number, promotion := range p.Promotions {
		if strings.EqualFold(promotion.Repo, p.journal.Repo) {
			options.Promoted[number] = promotion.Number
		}
	}
	if p.text, err = outtext.Prepare(title, p.Body, options); err != nil {
		return err
	}
	p.notes = append(p.notes, p.text.Changes...)
	return nil
}

func (p *plan) fill(result *Result) {
	result.Repo, result.Branch, result.Base, result.Basis = p.journal.Repo, p.journal.Branch, p.journal.Base, p.journal.Basis
	result.HeadSHA, result.Warnings, result.Receipt = p.commit, p.Warnings, p.Review.Receipt
	for _, commit := range p.outgoing {
		result.Commits = append(result.Commits, commit.ID)
	}
}

func (p *plan) describe(style ui.Style) string {
	s := &proposal.Sheet{Style: style}
	p.Introduce(s)
	if p.IsPull() {
		s.Files("Changes", p.Files)
		s.Heading(ui.Count(len(p.outgoing), "commit") + " that GitHub does not have")
		s.Commits(p.outgoing, func(commit inspect.Commit) string {
			if p.reviewed[commit.ID] {
				return ""
			}
			return "[from the base, not this PR] "
		})
	}
	p.Receipt(s)
	s.Warnings(p.Warnings)
	s.Heading("Plan")
	for _, line := range slices.Concat(p.steps(), p.notes) {
		s.Line(line)
	}
	p.describeReplaced(s)
	return s.String()
}

// describeReplaced quotes what an update writes over, since someone may have edited it on GitHub.
func (p *plan) describeReplaced(s *proposal.Sheet) {
	if p.journal.Number == 0 {
		return
	}
	if p.existing.Base != p.journal.Base {
		s.Line(fmt.Sprintf("this replaces the base on GitHub, %s, with %s", p.existing.Base, p.journal.Base))
	}
	for _, part := range [][3]string{{"title", p.existing.Title, p.text.Title}, {"description", p.existing.Body, p.text.Body}} {
		if part[1] != part[2] {
			s.Line("this replaces the " + part[0] + " on GitHub, which is now")
			s.Quote(part[1])
		}
	}
}

func (p *plan) steps() []string {
	j := p.journal
	open, end := fmt.Sprintf("open an issue in %s: %s", j.Repo, p.text.Title), fmt.Sprintf("link and close #%d in the forge", p.ID)
	switch {
	case j.Number != 0:
		open = "update " + j.URL
	case j.Draft:
		open = fmt.Sprintf("open a draft PR into %s of %s: %s", j.Base, j.Repo, p.text.Title)
	case p.IsPull():
		open = fmt.Sprintf("open a PR into %s of %s: %s", j.Base, j.Repo, p.text.Title)
	}
	if !p.IsPull() {
		return []string{open, end}
	}
	return []string{fmt.Sprintf("push %.10s to the branch %s of %s", p.commit, j.Branch, j.HeadRepo), open, end}
}
