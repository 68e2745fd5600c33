package promote

import (
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/outtext"
)

// planText adapts the title and the description for GitHub, and picks what an update writes.
func (r *Run) planText(p *plan) (err error) {
	if p.IsPull() {
		_, isDraft := guestapi.CutDraft(p.Title)
		p.journal.Draft = isDraft || r.Draft
	}
	if p.text, err = r.adapt(p, model.Text{Title: p.Title, Body: p.Body}); err != nil {
		return err
	}
	p.notes = append(p.notes, p.text.Changes...)
	if p.journal.Number == 0 {
		return nil
	}
	var sent outtext.Text
	if was := p.journal.PublishedText; was != nil {
		// A text that no longer fits counts as changed.
		sent, _ = r.adapt(p, *was)
	}
	p.edit, p.keepsBody = edit(p.existing, sent, p.text, p.footer()), sent.Body == p.text.Body
	p.overwrites = (p.edit.Title != "" && !sameWords(p.existing.Title, sent.Title)) ||
		(p.edit.Body != "" && !p.keepsBody && !sameWords(p.footer().within(p.existing.Body), sent.Body))
	if p.journal.Base != p.existing.Base.Branch {
		p.edit.Base = p.journal.Base
	}
	return nil
}

// edit returns the parts to write over an item. One that is as it was sent stays as people have left it on GitHub,
// but for the footer, which must not claim a review or a proof that these commits lack.
func edit(existing github.Item, sent, now outtext.Text, foot footer) (changed github.Content) {
	if now.Title != sent.Title && now.Title != existing.Title {
		changed.Title = now.Title
	}
	body := now.Body
	if body == sent.Body {
		body = foot.within(existing.Body)
	}
	if body != existing.Body {
		changed.Body = body
	}
	return changed
}

// sameWords reports whether two texts have the same words. GitHub's editor changes line ends, and its API trims.
func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

func (r *Run) adapt(p *plan, text model.Text) (outtext.Text, error) {
	if p.IsPull() {
		text.Title, _ = guestapi.CutDraft(text.Title)
	}
	options := outtext.Options{
		Promoted: map[int64]int64{}, Elsewhere: map[int64]string{}, LocalHosts: []string{r.Link.Host.Review.Host}, Slug: gitea.Owner + "/" + p.Slug,
		Footer: p.footer().String() + "\n" + p.journal.Marker,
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
	return outtext.Prepare(text.Title, text.Body, options)
}
