package model

import (
	"fmt"
	"strings"
)

const outsidePrefix = "github-pr-"

// BaseName names the base that holds the PR's head in the forge.
func (o OutsidePull) BaseName() string { return fmt.Sprint(outsidePrefix, o.Number) }

// IsOutside reports whether the base holds the head of a PR on GitHub, which anyone may have written.
func (b Branch) IsOutside() bool { return strings.HasPrefix(b.Local, outsidePrefix) }

// OnGitHub returns the PR that an item goes onto or was promoted to, and false if there is none.
func (r Review) OnGitHub() (OutsidePull, bool) {
	if r.Onto != nil {
		return *r.Onto, true
	}
	if r.Promotion == nil || r.Promotion.Number == 0 || r.Promotion.Branch == "" {
		return OutsidePull{}, false
	}
	// A promotion names the host only if it is not github.com.
	origin := Origin{Host: "github.com", Repo: strings.ToLower(r.Promotion.Repo), Number: r.Promotion.Number}
	if strings.Count(origin.Repo, "/") > 1 {
		origin.Host, origin.Repo, _ = strings.Cut(origin.Repo, "/")
	}
	return OutsidePull{Origin: origin}, true
}

// MarkerPrefix begins each Promotion.Marker.
const MarkerPrefix = "<!-- forge:"

// Marks reports whether a description on GitHub has the promotion's marker.
func (p Promotion) Marks(description string) bool {
	return strings.HasPrefix(p.Marker, MarkerPrefix) && strings.Contains(description, p.Marker)
}
