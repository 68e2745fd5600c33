package fakegithub

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Item is an issue or a pull request. The two share one run of numbers.
type Item struct {
	Number      int
	Pull        bool
	Title, Body string
	Author      string
	Closed      bool
	Created     time.Time
	Labels      []string
	Remarks     []Remark

	// The rest is for pull requests. HeadRepo is owner/name; Head and Base are branches.
	HeadRepo, Head, Base string
	Draft, Merged        bool
	Checks               []Check
	// MaintainersMayPush is the box "Allow edits by maintainers".
	MaintainersMayPush bool
	// Undecided is how many more reads will find that GitHub has not worked out whether it conflicts.
	Undecided int
}

// Seed adds items unchecked and numbers them. Author defaults to Login, Created to now, and HeadRepo to name.
func (s *Server) Seed(name string, items ...Item) error {
	return s.withRepo(name, func(repo *repository) error {
		for _, item := range items {
			s.add(repo, item)
		}
		return nil
	})
}

// Items returns the issues and pull requests of owner/name, oldest first.
func (s *Server) Items(name string) []Item {
	s.mu.Lock()
	defer s.mu.Unlock()
	var items []Item
	if repo := s.repos[strings.ToLower(name)]; repo != nil {
		for _, item := range repo.items {
			items = append(items, *item)
		}
	}
	return items
}

// ChangeItem alters an item as a person on GitHub might. change must not call the Server.
func (s *Server) ChangeItem(name string, number int, change func(*Item)) error {
	return s.withItem(name, number, func(_ *repository, item *Item) error {
		change(item)
		return nil
	})
}

func (s *Server) withItem(name string, number int, use func(*repository, *Item) error) error {
	return s.withRepo(name, func(repo *repository) error {
		if number < 1 || number > len(repo.items) {
			return fmt.Errorf("no item %s#%d", name, number)
		}
		item := repo.items[number-1]
		s.headCommit(repo, item)
		return errors.Join(use(repo, item), s.follow(repo, item))
	})
}

func (s *Server) add(repo *repository, item Item) *Item {
	item.Number = len(repo.items) + 1
	item.Author = cmp.Or(item.Author, Login)
	if item.Created.IsZero() {
		item.Created = s.now()
	}
	if item.Pull {
		item.HeadRepo = cmp.Or(item.HeadRepo, repo.Name)
	}
	repo.items = append(repo.items, &item)
	// Without the hook, the head still follows at each request.
	_ = s.follow(repo, &item)
	return &item
}

func (i *Item) state() string {
	if i.Closed || i.Merged {
		return "closed"
	}
	return "open"
}

type inputJSON struct {
	Title    string `json:"title"`
	Body     string `json:"body"`
	Base     string `json:"base"`
	Head     string `json:"head"`
	HeadRepo string `json:"head_repo"`
	Draft    bool   `json:"draft"`
}

// read decodes a request over input, and answers it if that fails or the text is not acceptable.
func read(w http.ResponseWriter, r *http.Request, input *inputJSON) bool {
	switch err := json.NewDecoder(r.Body).Decode(input); {
	case err != nil:
		fail(w, http.StatusBadRequest, "Problems parsing JSON")
	case strings.TrimSpace(input.Title) == "":
		invalid(w, &detailJSON{Resource: "Issue", Code: "missing_field", Field: "title"})
	case utf8.RuneCountInString(input.Title) > 256:
		invalid(w, &detailJSON{Resource: "Issue", Code: "custom", Field: "title", Message: "title is too long (maximum is 256 characters)"})
	case utf8.RuneCountInString(input.Body) > 65536:
		invalid(w, &detailJSON{Resource: "Issue", Code: "custom", Field: "body", Message: "body is too long (maximum is 65536 characters)"})
	default:
		return true
	}
	return false
}

func (s *Server) createIssue(w http.ResponseWriter, r *http.Request, repo *repository) {
	var input inputJSON
	if repo.IssuesDisabled {
		fail(w, http.StatusGone, "Issues are disabled for this repo")
	} else if read(w, r, &input) {
		reply(w, http.StatusCreated, s.render(r, repo, s.add(repo, Item{Title: input.Title, Body: input.Body})))
	}
}

func (s *Server) getItem(w http.ResponseWriter, r *http.Request, repo *repository) {
	item := lookUp(w, r, repo)
	if item == nil {
		return
	}
	if format, isText := textFormat(r); isText && asPull(r) {
		s.sendChanges(w, repo, item, format)
		return
	}
	out := s.render(r, repo, item)
	if asPull(r) {
		out.MaintainersMayPush = &item.MaintainersMayPush
		if item.Undecided > 0 {
			item.Undecided--
		} else {
			out.Mergeable = s.mergeable(repo, item)
		}
	}
	reply(w, http.StatusOK, out)
}

func (s *Server) updateItem(w http.ResponseWriter, r *http.Request, repo *repository) {
	item := lookUp(w, r, repo)
	if item == nil {
		return
	}
	if repo.ReadOnly && item.Author != Login {
		fail(w, http.StatusForbidden, "Must have admin rights to Repository.")
		return
	}
	input := inputJSON{Title: item.Title, Body: item.Body, Base: item.Base}
	if !read(w, r, &input) {
		return
	}
	changed := *item
	changed.Title, changed.Body = input.Title, input.Body
	if asPull(r) && input.Base != item.Base {
		changed.Base = input.Base
		if detail := s.checkPull(repo, &changed); detail != nil {
			invalid(w, detail)
			return
		}
	}
	*item = changed
	reply(w, http.StatusOK, s.render(r, repo, item))
}

func lookUp(w http.ResponseWriter, r *http.Request, repo *repository) *Item {
	number, _ := strconv.Atoi(r.PathValue("number"))
	switch {
	case number < 1 || number > len(repo.items) || asPull(r) && !repo.items[number-1].Pull:
		fail(w, http.StatusNotFound, "Not Found")
	case repo.IssuesDisabled && !repo.items[number-1].Pull:
		fail(w, http.StatusGone, "Issues are disabled for this repo")
	default:
		return repo.items[number-1]
	}
	return nil
}

// asPull reports whether r came by a pulls route. The issues routes show pull requests too, in less detail.
func asPull(r *http.Request) bool { return strings.Contains(r.Pattern, "/pulls") }

type itemJSON struct {
	Number      int         `json:"number"`
	URL         string      `json:"html_url"`
	Title       string      `json:"title"`
	Body        string      `json:"body"`
	State       string      `json:"state"`
	User        userJSON    `json:"user"`
	Created     time.Time   `json:"created_at"`
	Updated     time.Time   `json:"updated_at"`
	Labels      []labelJSON `json:"labels"`
	PullRequest *struct{}   `json:"pull_request,omitempty"`
	Head        *branchJSON `json:"head,omitempty"`
	Base        *branchJSON `json:"base,omitempty"`
	Draft       bool        `json:"draft,omitempty"`
	MergedAt    *time.Time  `json:"merged_at,omitempty"`
	Mergeable   *bool       `json:"mergeable,omitempty"`

	MaintainersMayPush *bool `json:"maintainer_can_modify,omitempty"`
}

type branchJSON struct {
	Ref  string   `json:"ref"`
	SHA  string   `json:"sha"`
	User userJSON `json:"user"`
	Repo struct {
		FullName string `json:"full_name"`
	} `json:"repo"`
}

func branchIn(repo, name string) *branchJSON {
	branch := &branchJSON{Ref: name}
	branch.User.Login, _, _ = strings.Cut(repo, "/")
	branch.Repo.FullName = repo
	return branch
}

type labelJSON struct {
	Name string `json:"name"`
}

func (s *Server) render(r *http.Request, repo *repository, item *Item) itemJSON {
	out := itemJSON{
		Number: item.Number, Title: item.Title, Body: item.Body, State: item.state(),
		User: userJSON{item.Author}, Created: item.Created.UTC().Truncate(time.Second),
	}
	out.Updated, out.Labels = out.Created, []labelJSON{}
	for _, name := range item.Labels {
		out.Labels = append(out.Labels, labelJSON{name})
	}
	page := "issues"
	if item.Pull {
		page = "pull"
	}
	out.URL = fmt.Sprintf("https://%s/%s/%s/%d", strings.TrimPrefix(r.Host, "api."), repo.Name, page, item.Number)
	switch {
	case asPull(r):
		out.Head, out.Base, out.Draft = branchIn(item.HeadRepo, item.Head), branchIn(repo.Name, item.Base), item.Draft
		// Items seeded in bulk have no branches, and so cost no git process.
		if item.Head != "" {
			out.Head.SHA, out.Base.SHA = s.headCommit(repo, item), repo.tip(item.Base)
		}
		if item.Merged {
			out.MergedAt = &out.Created
		}
	case item.Pull:
		out.PullRequest = &struct{}{}
	}
	return out
}
