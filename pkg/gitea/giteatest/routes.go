package giteatest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
)

// route's pattern is a method and a path, which starts after the repository's name if the request has one.
type route struct {
	pattern string
	handle  func(*call) reply
}

var routes = []route{
	{"GET user", fixed(http.StatusOK, "{}")},
	{"POST admin/users", fixed(http.StatusCreated, "{}")},
	{"PATCH admin/users/*", fixed(http.StatusOK, "{}")},
	{"POST users/*/tokens", func(c *call) reply { return asJSON(sdk.AccessToken{Token: c.account}) }},
	{"POST user/repos", (*call).createRepository},
	{"GET repository", func(c *call) reply { return asJSON(c.repo.Repository) }},
	{"DELETE repository", (*call).deleteRepository},
	{"PUT collaborators/*", fixed(http.StatusNoContent, "")},
	{"POST tag_protections", fixed(http.StatusCreated, "{}")},
	{"POST branch_protections", fixed(http.StatusCreated, "{}")},
	{"GET info/refs", (*call).advertise},
	{"POST git-upload-pack", (*call).uploadPack},
	{"POST git-receive-pack", (*call).receivePack},
	{"GET commits", (*call).listCommits},
	{"GET git/trees/*", (*call).listTree},
	{"GET commits/*/status", func(c *call) reply { return asJSON(sdk.CombinedStatus{Statuses: c.repo.statuses[c.id]}) }},
	{"POST statuses/*", (*call).setStatus},
	{"GET pulls", (*call).listItems},
	{"GET issues", (*call).listItems},
	{"POST pulls", (*call).createItem},
	{"POST issues", (*call).createItem},
	{"GET pulls/*.diff", fixed(http.StatusOK, "")},
	{"GET pulls/*", (*call).getOrEditItem},
	{"GET issues/*", (*call).getOrEditItem},
	{"PATCH issues/*", (*call).getOrEditItem},
	{"GET pulls/*/reviews", fixed(http.StatusOK, "[]")},
	{"GET issues/*/assets", fixed(http.StatusOK, "[]")},
	{"GET issues/*/comments", func(c *call) reply { return asJSON(c.repo.comments[number(c.id)]) }},
	{"POST issues/*/comments", (*call).addComment},
	{"PATCH issues/comments/*", (*call).editComment},
}

// call is one request. id is what stood for the star in its route.
type call struct {
	server            *Server
	account, slug, id string
	aboutPulls        bool
	query             url.Values
	body              []byte
	repo              *repository
}

type reply struct {
	status int
	body   []byte
}

var notFound = reply{status: http.StatusNotFound}

func (c *call) route(request *http.Request) (route, bool) {
	rest := strings.TrimPrefix(request.URL.Path, "/api/v1")
	if inside, found := strings.CutPrefix(strings.TrimPrefix(rest, "/repos"), gitea.PagePath("")); found {
		c.slug, rest, _ = strings.Cut(inside, "/")
		c.slug = strings.TrimSuffix(c.slug, ".git")
	}
	line := request.Method + " " + cmp.Or(strings.TrimPrefix(rest, "/"), "repository")
	for _, r := range routes {
		if matches, _ := path.Match(r.pattern, line); matches {
			before, after, _ := strings.Cut(r.pattern, "*")
			c.id, c.aboutPulls = line[len(before):len(line)-len(after)], strings.HasPrefix(rest, "pulls")
			return r, true
		}
	}
	return route{}, false
}

func (c *call) serve(r route) reply {
	if c.repo = c.server.repositories[c.slug]; c.repo == nil && c.slug != "" {
		return notFound
	}
	return r.handle(c)
}

func fixed(status int, body string) func(*call) reply {
	return func(*call) reply { return reply{status, []byte(body)} }
}

func asJSON[T any](value T) reply {
	body, _ := json.Marshal(value)
	return reply{http.StatusOK, body}
}

// decode trusts the body, which the SDK wrote.
func decode[T any](c *call) (value T) {
	_ = json.Unmarshal(c.body, &value)
	return value
}

func page[T any](c *call, all []T) reply {
	size := cmp.Or(number(c.query.Get("limit")), 50)
	start := min((max(number(c.query.Get("page")), 1)-1)*size, int64(len(all)))
	return asJSON(all[start:min(start+size, int64(len(all)))])
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func packets(lines ...string) reply {
	var body []byte
	for _, line := range lines {
		body = fmt.Appendf(body, "%04x%s\n", len(line)+5, line)
	}
	return reply{http.StatusOK, append(body, "0000"...)}
}

func (c *call) createRepository() reply {
	c.server.serial++
	made := sdk.Repository{Private: true, Empty: true, Created: time.Unix(c.server.serial, 0)}
	c.server.repositories[decode[sdk.CreateRepoOption](c).Name] = &repository{
		Repository: made, refs: map[string]string{}, parents: map[string]string{},
		comments: map[int64][]*sdk.Comment{}, statuses: map[string][]*sdk.Status{},
	}
	return asJSON(made)
}

func (c *call) deleteRepository() reply {
	delete(c.server.repositories, c.slug)
	return reply{status: http.StatusNoContent}
}

func (c *call) refs() (refs []gitwire.Ref) {
	for _, name := range slices.Sorted(maps.Keys(c.repo.refs)) {
		refs = append(refs, gitwire.Ref{Name: name, ID: c.repo.refs[name]})
	}
	for _, item := range c.repo.items {
		if item.Head != nil {
			refs = append(refs, gitwire.Ref{Name: fmt.Sprintf("refs/pull/%d/head", item.Index), ID: item.Head.Sha})
		}
	}
	return refs
}

func (c *call) advertise() reply {
	return reply{http.StatusOK, gitwire.Advertisement{Refs: c.refs()}.Encode(gitwire.Service(c.query.Get("service")))}
}

func (c *call) uploadPack() reply {
	if !bytes.Contains(c.body, []byte("command=ls-refs")) {
		return packets("packfile", "\x01PACK")
	}
	var prefixes, lines []string
	for line := range strings.Lines(string(c.body)) {
		if _, prefix, found := strings.Cut(strings.TrimSpace(line), "ref-prefix "); found {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, ref := range c.refs() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(ref.Name, prefix) }) {
			lines = append(lines, ref.ID+" "+ref.Name)
		}
	}
	return packets(lines...)
}

func (c *call) receivePack() reply {
	push, err := gitwire.ReadPush(bytes.NewReader(c.body))
	if err != nil {
		return reply{http.StatusBadRequest, []byte(err.Error())}
	}
	report := []string{"unpack ok"}
	for _, update := range push.Updates {
		if cmp.Or(c.repo.refs[update.Ref], gitwire.ZeroID) != update.Old {
			report = append(report, "ng "+update.Ref+" failed to update ref")
			continue
		}
		c.repo.setRef(update.Ref, update.New)
		report = append(report, "ok "+update.Ref)
	}
	return packets(report...)
}

func (c *call) listCommits() reply {
	base := c.query.Get("not")
	ids, fork := c.repo.ahead(c.query.Get("sha"), cmp.Or(c.repo.refs[base], base))
	var commits []sdk.Commit
	for _, id := range ids {
		parent := &sdk.CommitMeta{SHA: cmp.Or(c.repo.parents[id], fork)}
		commits = append(commits, sdk.Commit{CommitMeta: &sdk.CommitMeta{SHA: id}, Parents: []*sdk.CommitMeta{parent}})
	}
	return page(c, commits)
}

func (c *call) listTree() reply {
	if c.query.Get("page") != "1" {
		return asJSON(sdk.GitTreeResponse{})
	}
	return asJSON(sdk.GitTreeResponse{Entries: []sdk.GitEntry{{Path: "file", SHA: c.id}}})
}

// setStatus keeps one status for a commit, because forge posts under one name.
func (c *call) setStatus() reply {
	posted := decode[sdk.CreateStatusOption](c)
	status := &sdk.Status{State: posted.State, Context: posted.Context, Description: posted.Description}
	c.repo.statuses[c.id] = []*sdk.Status{status}
	return asJSON(status)
}

func (c *call) listItems() reply {
	items := slices.DeleteFunc(slices.Clone(c.repo.items), func(item *sdk.PullRequest) bool {
		return (c.query.Get("state") == "open" && item.State != sdk.StateOpen) ||
			(c.aboutPulls && item.Head == nil) || (c.query.Get("type") == "issues" && item.Head != nil)
	})
	if c.query.Get("sort") != "oldest" {
		slices.Reverse(items)
	}
	return page(c, items)
}

func (c *call) createItem() reply {
	draft := decode[sdk.CreatePullRequestOption](c)
	item := &sdk.PullRequest{
		Index: int64(len(c.repo.items) + 1), State: sdk.StateOpen,
		Title: draft.Title, Body: draft.Body, Poster: &sdk.User{UserName: c.account},
	}
	if c.aboutPulls {
		if c.repo.refs[gitwire.BranchPrefix+draft.Head] == "" || c.repo.refs[gitwire.BranchPrefix+draft.Base] == "" {
			return notFound
		}
		if slices.ContainsFunc(c.repo.items, func(p *sdk.PullRequest) bool {
			return p.State == sdk.StateOpen && p.Head != nil && p.Head.Name == draft.Head && p.Base.Name == draft.Base
		}) {
			return reply{status: http.StatusConflict}
		}
		item.Head = &sdk.PRBranchInfo{Name: draft.Head, Ref: draft.Head}
		item.Base = &sdk.PRBranchInfo{Name: draft.Base, Ref: draft.Base}
	}
	c.repo.items = append(c.repo.items, item)
	c.repo.updatePulls()
	return asJSON(item)
}

// getOrEditItem takes a request with no body as an edit that changes nothing.
func (c *call) getOrEditItem() reply {
	i := int(number(c.id)) - 1
	if i < 0 || i >= len(c.repo.items) || (c.aboutPulls && c.repo.items[i].Head == nil) {
		return notFound
	}
	item, edit := c.repo.items[i], decode[sdk.EditIssueOption](c)
	item.Title = cmp.Or(edit.Title, item.Title)
	item.Body = *cmp.Or(edit.Body, &item.Body)
	item.State = *cmp.Or(edit.State, &item.State)
	return asJSON(item)
}

func (c *call) addComment() reply {
	c.server.serial++
	comment := &sdk.Comment{
		ID: c.server.serial, HTMLURL: fmt.Sprintf("#issuecomment-%d", c.server.serial),
		Body: decode[sdk.CreateIssueCommentOption](c).Body, Poster: &sdk.User{UserName: c.account},
		Created: time.Unix(c.server.serial, 0),
	}
	c.repo.comments[number(c.id)] = append(c.repo.comments[number(c.id)], comment)
	return asJSON(comment)
}

func (c *call) editComment() reply {
	for _, comments := range c.repo.comments {
		if i := slices.IndexFunc(comments, func(comment *sdk.Comment) bool { return comment.ID == number(c.id) }); i >= 0 {
			comments[i].Body = decode[sdk.EditIssueCommentOption](c).Body
			return asJSON(comments[i])
		}
	}
	return notFound
}
