package fakegithub

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// list serves both lists, newest first unless direction=asc. It knows the filters state and creator.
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
	if pulls {
		return item.Pull
	}
	return !query.Has("creator") || strings.EqualFold(query.Get("creator"), item.Author)
}

func positive(text string, fallback int) int {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}

// textFormat returns diff or patch, if a request asks for one in place of JSON.
func textFormat(r *http.Request) (format string, isText bool) {
	format = strings.TrimPrefix(r.Header.Get("Accept"), "application/vnd.github.")
	return format, format == "diff" || format == "patch"
}

// compare runs git on a pull request's base and head, with dots between them.
func (s *Server) compare(repo *repository, item *Item, dots string, args ...string) (string, error) {
	return repo.git(nil, append(args, repo.tip(item.Base)+dots+s.headCommit(repo, item))...)
}

func (s *Server) sendChanges(w http.ResponseWriter, repo *repository, item *Item, format string) {
	dots, args := "...", []string{"diff"}
	if format == "patch" {
		dots, args = "..", []string{"format-patch", "--stdout"}
	}
	text, err := s.compare(repo, item, dots, args...)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	_, _ = io.WriteString(w, text+"\n") // #nosec G705 -- a diff, for a test
}

type commitJSON struct {
	SHA    string `json:"sha"`
	Commit struct {
		Message string `json:"message"`
	} `json:"commit"`
}

func (s *Server) listCommits(w http.ResponseWriter, r *http.Request, repo *repository) {
	item := lookUp(w, r, repo)
	if item == nil {
		return
	}
	log, err := s.compare(repo, item, "..", "log", "--reverse", "-z", "--format=%H %B")
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	commits := []commitJSON{}
	for entry := range strings.FieldsFuncSeq(log, func(r rune) bool { return r == 0 }) {
		var commit commitJSON
		commit.SHA, commit.Commit.Message, _ = strings.Cut(strings.TrimSpace(entry), " ")
		commits = append(commits, commit)
	}
	reply(w, http.StatusOK, onePage(w, r, commits))
}
