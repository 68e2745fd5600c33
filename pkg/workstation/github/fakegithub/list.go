package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// list serves both lists, newest first unless direction=asc. It knows the filters state, creator and head.
func (s *Server) list(w http.ResponseWriter, r *http.Request, repo *repository) {
	query := r.URL.Query()
	items := slices.DeleteFunc(slices.Clone(repo.items), func(item *Item) bool {
		return repo.IssuesDisabled && !item.Pull || !listed(item, query, asPull(r))
	})
	slices.SortStableFunc(items, func(a, b *Item) int { return a.Created.Compare(b.Created) })
	if query.Get("direction") != "asc" {
		slices.Reverse(items)
	}
	out := []itemJSON{}
	for _, item := range onePage(w, r, items) {
		out = append(out, s.render(r, repo, item))
	}
	reply(w, http.StatusOK, out)
}

// onePage returns the entries that a request asks for, and links to the rest.
func onePage[T any](w http.ResponseWriter, r *http.Request, items []T) []T {
	query := r.URL.Query()
	size, page := min(positive(query.Get("per_page"), 30), 100), positive(query.Get("page"), 1)
	if last := (len(items) + size - 1) / size; page < last {
		link := func(page int, relation string) string {
			query.Set("page", strconv.Itoa(page))
			return fmt.Sprintf("<https://%s%s?%s>; rel=%q", r.Host, strings.Split(r.RequestURI, "?")[0], query.Encode(), relation)
		}
		w.Header().Set("Link", link(page+1, "next")+", "+link(last, "last"))
	}
	return items[min((page-1)*size, len(items)):min(page*size, len(items))]
}

func listed(item *Item, query url.Values, pulls bool) bool {
	if state := cmp.Or(query.Get("state"), "open"); state != "all" && state != item.state() {
		return false
	}
	if !pulls {
		return !query.Has("creator") || strings.EqualFold(query.Get("creator"), item.Author)
	}
	headOwner, _, _ := strings.Cut(item.HeadRepo, "/")
	owner, branch, filtered := strings.Cut(query.Get("head"), ":")
	return item.Pull && (!filtered || strings.EqualFold(owner, headOwner) && branch == item.Head)
}

func positive(text string, fallback int) int {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}
