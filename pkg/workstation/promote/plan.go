package promote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"forge/pkg/git/inspect"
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
	// existing is the item that is updated, as GitHub has it now, and edit is what changes in it.
	existing  github.Item
	edit      github.Content
	keepsBody bool
	// overwrites is true if edit replaces text that is not as forge sent it.
	overwrites bool
	// lfs uploads the content of the outgoing commits' pointers, if they have any.
	lfs   github.LFS
	notes []string

	// remote has the branch, which holds lease now and is to hold commit.
	remote        github.Remote
	commit, lease string
	move          move
	// dropped are the commits of a replaced branch that have no counterpart among the new ones.
	dropped []inspect.Commit
	// lost are those of its commits that were made outside the forge, and whose changes the PR no longer has as they were.
	lost []model.Added
	// withdrawn is a commit that the PR took from GitHub, and that someone has since taken out there.
	withdrawn *model.Added
	// lackedBase is the session's branch, if GitHub lacks it.
	lackedBase string
	// usersBranch marks a PR that forge did not make, but the user did.
	usersBranch bool

	// outgoing are the commits that GitHub does not have.
	outgoing []inspect.Commit
	// twins are the commits outside that the PR is put on, and moved has every id that changes by that, or by a signature.
	twins, moved map[string]string
	// reviewed maps each of the PR's own commits, by the id that it goes up with, to its id in the forge.
	reviewed map[string]string
	// signer is the committer of the commits toSign, and signed lists them once that is done.
	signer string
	toSign map[string]bool
	signed []Signed
}

func (r *Run) plan(ctx context.Context, work *proposal.Proposal, basis model.Basis) (*plan, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	r.Console.Progress("comparing with " + r.dest.Base.String())
	p := &plan{Proposal: work, remote: r.dest.Head}
	open := r.openJournal
	if p.Review.Onto != nil {
		open = r.openOnto
	}
	if err := open(ctx, p); err != nil {
		return nil, err
	}
	p.journal.Content, p.journal.Basis, p.journal.Published, p.journal.Concluded = work.Content(), basis, false, false
	if work.IsPull() {
		err := r.planPush(ctx, p)
		if p.move == rewritten && p.journal.Number != 0 && p.Review.Onto == nil && r.AllowNew {
			r.beginAnew(p, p.existing.URL+" was force-pushed")
			p.journal.Content, p.journal.Basis = work.Content(), basis
			err = r.planPush(ctx, p)
		}
		if err != nil {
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
	if err := r.planLFS(ctx, p); err != nil {
		return nil, err
	}
	if p.Review.Onto != nil {
		return p, nil
	}
	return p, r.planText(p)
}

// openJournal goes on with the item's earlier promotion, unless that made nothing here, or what it made has ended.
func (r *Run) openJournal(ctx context.Context, p *plan) error {
	if err := r.client.Check(ctx, r.dest, p.Kind); err != nil {
		return err
	}
	p.journal = r.newJournal()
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
		if !existing.Open() && p.IsPull() && !r.AllowNew {
			return p.errEnded(earlier.URL, existing)
		}
		if !existing.Open() {
			r.beginAnew(p, earlier.URL+" is no longer open")
			return nil
		}
		if err := r.checkServersItem(existing, earlier.Marker); err != nil {
			return err
		}
		p.existing = existing
	}
	p.journal = *earlier
	if earlier.Published {
		// An older journal does not say so.
		p.journal.PublishedText = &model.Text{Title: earlier.Content.Title, Body: earlier.Content.Body}
	}
	return nil
}

func (r *Run) newJournal() model.Promotion {
	return model.Promotion{
		Marker: model.MarkerPrefix + rand.Text() + " -->", StartedAt: time.Now(), Repo: r.dest.Base.String(), HeadRepo: r.dest.Head.String(),
	}
}

// beginAnew plans a new item in place of the earlier one. It keeps the twins, which may be in the base by now.
func (r *Run) beginAnew(p *plan, why string) {
	*p = plan{Proposal: p.Proposal, remote: p.remote, journal: r.newJournal(), notes: []string{why + ", so this makes a new one"}}
	p.journal.Twins = p.Review.Promotion.Twins
}

// errEnded refuses to update a PR that is no longer open. pull is empty if it was deleted.
func (p *plan) errEnded(url string, pull github.Item) error {
	switch {
	case pull.Merged():
		return p.errCannotUpdate(url + " has been merged")
	case pull.Number == 0:
		return p.errCannotUpdate(url + " has been deleted")
	}
	return problem.New(url+" has been closed", "Reopen it there, and promote again. "+p.takeTheWork())
}

func (p *plan) errCannotUpdate(cause string) error { return problem.New(cause, p.takeTheWork()) }

// takeTheWork is the next step for work whose PR on GitHub cannot take it.
func (p *plan) takeTheWork() string {
	if p.Review.Onto != nil {
		return fmt.Sprintf("`forge checkout %d` gives you the work as a branch.", p.ID)
	}
	return fmt.Sprintf("`forge promote %d --allow-new` opens a new PR, and `forge checkout %[1]d` gives you the work as a branch.", p.ID)
}

func (r *Run) checkDestination(id int64, journal model.Promotion) error {
	if strings.EqualFold(journal.Repo, r.dest.Base.String()) && strings.EqualFold(journal.HeadRepo, r.dest.Head.String()) {
		return nil
	}
	return problem.New(fmt.Sprintf("#%d went to %s by way of %s, and now the destination is %s by way of %s",
		id, journal.Repo, journal.HeadRepo, r.dest.Base, r.dest.Head), "Choose the same one with --remote or FORGE_GITHUB_REPO.")
}
