package fakegithub

import (
	"fmt"
	"net/http"
	"strings"
)

func (s *Server) createPull(w http.ResponseWriter, r *http.Request, repo *repository) {
	var input inputJSON
	if !read(w, r, &input) {
		return
	}
	item := Item{Pull: true, Title: input.Title, Body: input.Body, Draft: input.Draft, Base: input.Base, Head: input.Head, HeadRepo: repo.Name}
	if owner, branch, qualified := strings.Cut(input.Head, ":"); qualified {
		item.Head, item.HeadRepo = branch, s.headRepo(repo, owner, input.HeadRepo)
	}
	if detail := s.checkPull(repo, &item); detail != nil {
		invalid(w, detail)
		return
	}
	if item.Draft && repo.NoDrafts {
		invalid(w, custom("Draft pull requests are not supported in this repository."))
		return
	}
	reply(w, http.StatusCreated, s.render(r, repo, s.add(repo, item)))
}

// headRepo finds owner's repository in base's fork network. A fork that shares base's owner must be named.
func (s *Server) headRepo(base *repository, owner, name string) string {
	if name == "" && strings.EqualFold(owner, base.owner()) {
		return base.Name
	}
	for _, repo := range s.repos {
		if repo.source == base.source && strings.EqualFold(repo.owner(), owner) && (name == "" || strings.EqualFold(repo.Name, name)) {
			return repo.Name
		}
	}
	return ""
}

func (s *Server) checkPull(base *repository, item *Item) *detailJSON {
	if item.state() != "open" {
		return custom("Cannot change the base branch of a closed pull request.")
	}
	head := s.repos[strings.ToLower(item.HeadRepo)]
	baseTip := base.tip(item.Base)
	if baseTip == "" {
		return &detailJSON{Resource: "PullRequest", Field: "base", Code: "invalid"}
	}
	if head == nil || head.tip(item.Head) == "" {
		return &detailJSON{Resource: "PullRequest", Field: "head", Code: "invalid"}
	}
	for _, other := range base.items {
		if other.Number != item.Number && other.state() == "open" &&
			other.HeadRepo == item.HeadRepo && other.Head == item.Head && other.Base == item.Base {
			return custom(fmt.Sprintf("A pull request already exists for %s:%s.", head.owner(), item.Head))
		}
	}
	headTip := head.tip(item.Head)
	switch common, _ := base.git(head, "merge-base", baseTip, headTip); common {
	case "":
		return custom(fmt.Sprintf("The %s branch has no history in common with %s", item.Head, item.Base))
	case headTip:
		return custom(fmt.Sprintf("No commits between %s and %s", item.Base, item.Head))
	}
	return nil
}

func custom(message string) *detailJSON {
	return &detailJSON{Resource: "PullRequest", Code: "custom", Message: message}
}

// mergeable is nil, as on GitHub, for a pull request that is closed or has lost a branch.
func (s *Server) mergeable(base *repository, item *Item) *bool {
	head := s.repos[strings.ToLower(item.HeadRepo)]
	if head == nil || item.state() != "open" {
		return nil
	}
	baseTip, headTip := base.tip(item.Base), head.tip(item.Head)
	if baseTip == "" || headTip == "" {
		return nil
	}
	_, err := base.git(head, "merge-tree", "--write-tree", baseTip, headTip)
	return new(err == nil)
}
