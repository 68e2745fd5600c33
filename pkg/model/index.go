package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"
)

// Indexed is an item as the state's index has it: enough to say where it stands, with a digest for each long text.
type Indexed struct {
	Item
	Updated time.Time `json:"updated"`
	// Review is Brief. Like Session, which opened the item, it comes from the state and not from the forge.
	Review  Review `json:"-"`
	Session string `json:"-"`
}

// IndexedOf returns the forge's part of an Indexed.
func IndexedOf(item Item) Indexed {
	indexed := Indexed{Item: item, Updated: item.Facts.Updated.UTC()}
	// The forge finds a merge base late, and without a sign that the item has changed.
	indexed.Body, indexed.MergeBase, indexed.Facts = digest(item.Body), "", Facts{}
	return indexed
}

// Brief keeps what decides where an item stands. Its contents compare with an Indexed's as the whole ones do with the item's.
func (r Review) Brief() Review {
	brief := Review{Earlier: r.Earlier, Origin: r.Origin, Fixes: r.Fixes}
	if r.Verdict != nil {
		brief.Verdict = new(*r.Verdict)
		brief.Verdict.On.Body = digest(r.Verdict.On.Body)
	}
	if c := r.Check; c != nil {
		brief.Check = &Check{State: c.State, Commit: c.Commit, Detail: c.Detail, Evidence: c.WordOnly()}
	}
	if p := r.Promotion; p != nil {
		brief.Promotion = &Promotion{Content: p.Content, Published: p.Published, Concluded: p.Concluded, ConcludedAt: cmp.Or(p.ConcludedAt, p.StartedAt)}
		brief.Promotion.Content.Body = digest(p.Content.Body)
	}
	return brief
}

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }
