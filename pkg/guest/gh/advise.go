package gh

import (
	"context"
	"net/url"
	"path"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/advice"
	"forge/pkg/text/issueref"
)

// AdviceOnPush returns what an agent should hear when it pushes tip, or "". A failure to find out holds up no push.
func AdviceOnPush(ctx context.Context, tip string) string {
	adviser, err := advice.Load(guestapi.Home)
	if err != nil {
		return ""
	}
	text, _ := adviser.OnPush(ctx, tip, forgesNumbers)
	return inert(text)
}

// forgesNumbers counts the next number too, which the PR is about to get.
func forgesNumbers() (issueref.Forge, error) {
	about, err := get[guestapi.About](guestapi.AboutPath)
	if err != nil {
		return issueref.Forge{}, err
	}
	items, err := get[[]guestapi.Item](source{}.route("", url.Values{}))
	numbers := issueref.Forge{Last: 1, Slug: path.Base(about.Repository)}
	for _, item := range items {
		numbers.Last = max(numbers.Last, item.Number+1)
	}
	return numbers, err
}
