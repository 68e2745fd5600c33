package promote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/inspect"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/outtext"
	"forge/pkg/workstation/proposal"
)

// plan is all that a promotion will write. Making one writes nothing.
type plan struct {
	*proposal.Proposal
	// journal is the entry to make before the first write.
	journal model.Promotion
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

func (r *Run) plan(ctx context.Context, work *proposal.Proposal, basis model.Basis) (*plan, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	r.Console.Progress("comparing with " + r.dest.Base.String())
	if err := r.client.Check(ctx, r.dest, work.Kind); err != nil {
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
	if err := r.checkFilters(ctx, p); err != nil {
		return nil, err
	}
	if err := r.checkMessages(p); err != nil {
		return nil, err
	}
	return p, r.planText(p)
}

// openJournal goes on with the item's earlier promotion, unless that made nothing here, or what it made has been closed.
func (r *Run) openJournal(ctx context.Context, p *plan) error {
	p.journal = model.Promotion{Marker: markerPrefix + rand.Text() + " -->", StartedAt: time.Now()}
	p.journal.Repo, p.journal.HeadRepo = r.dest.Base.String(), r.dest.Head.String()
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
		existing, err := r.client.Get(ctx, r.dest.Base.Repo, p.Kind, earlier.Number)
		// The repository has just answered, so an item that is not found has been deleted.
		if err != nil && !errors.Is(err, github.ErrNotFound) {
			return err
		}
		if !existing.Open() {
			p.notes = append(p.notes, earlier.URL+" is no longer open, so this makes a new one")
			return nil
		}
		if err := r.checkServersItem(existing, earlier.Marker); err != nil {
			return err
		}
		p.existing = existing
	}
	p.journal = *earlier
	return nil
}

func (r *Run) checkDestination(id int64, journal model.Promotion) error {
	if strings.EqualFold(journal.Repo, r.dest.Base.String()) && strings.EqualFold(journal.HeadRepo, r.dest.Head.String()) {
		return nil
	}
	return problem.New(fmt.Sprintf("#%d went to %s by way of %s, and now the destination is %s by way of %s",
		id, journal.Repo, journal.HeadRepo, r.dest.Base, r.dest.Head), "Choose the same one with --remote or FORGE_GITHUB_REPO.")
}

func (r *Run) planText(p *plan) (err error) {
	title, isDraft := p.Title, false
	if p.IsPull() {
		title, isDraft = guestapi.CutDraft(p.Title)
		p.journal.Draft = isDraft || r.Draft
	}
	options := outtext.Options{
		Promoted: map[int64]int64{}, Elsewhere: map[int64]string{}, LocalHosts: []string{r.Link.Host.Review.Host}, Slug: gitea.Owner + "/" + p.Slug,
		Footer: "Written by an agent in a forge sandbox. " + p.journal.Basis.Sentence() + "\n" + p.journal.Marker,
	}
	for number, promotion := range p.Promotions {
		if strings.EqualFold(promotion.Repo, p.journal.Repo) {
			options.Promoted[number] = promotion.Number
		}
	}
	for number, origin := range p.Origins {
		if base := r.dest.Base; strings.EqualFold(origin.Host, base.Host) {
			options.Promoted[number] = origin.Number
			if !strings.EqualFold(origin.Repo, base.FullName()) {
				options.Elsewhere[number] = origin.Repo
			}
		}
	}
	if p.text, err = outtext.Prepare(title, p.Body, options); err != nil {
		return err
	}
	p.notes = append(p.notes, p.text.Changes...)
	return nil
}
