package control

import (
	"strings"

	"forge/pkg/text/issueref"
)

// Numbers tells the forge's numbers from GitHub's in the item's commit messages.
// destination is the repository on GitHub, as a promotion names it, or empty if it is not known yet.
func (d Dossier) Numbers(destination string) issueref.Forge {
	isThere := func(repo string) bool { return destination == "" || strings.EqualFold(repo, destination) }
	numbers := issueref.Forge{Last: d.LastNumber, Slug: d.Slug}
	for number, origin := range d.Origins {
		repo := strings.TrimPrefix(origin.Host+"/"+origin.Repo, "github.com/")
		// The agent that worked on a copy has read the original's number.
		if isThere(repo) && (origin.Number == number || number == d.Review.Fixes) {
			numbers.Shared = append(numbers.Shared, origin.Number)
		}
	}
	for number, promotion := range d.Promotions {
		if isThere(promotion.Repo) && promotion.Number == number {
			numbers.Shared = append(numbers.Shared, number)
		}
	}
	return numbers
}
