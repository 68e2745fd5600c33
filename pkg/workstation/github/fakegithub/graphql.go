package fakegithub

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

type queryJSON struct {
	Query     string `json:"query"`
	Variables struct {
		Owner  string `json:"owner"`
		Name   string `json:"name"`
		Number int    `json:"number"`
		Before string `json:"before"`
	} `json:"variables"`
}

type answerJSON struct {
	Data struct {
		Repository *repositoryNode `json:"repository"`
	} `json:"data"`
	Errors []queryErrorJSON `json:"errors,omitempty"`
}

type repositoryNode struct {
	PullRequest struct {
		List listJSON `json:"list"`
	} `json:"pullRequest"`
}

type queryErrorJSON struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

type listJSON struct {
	PageInfo struct {
		HasPreviousPage bool   `json:"hasPreviousPage"`
		StartCursor     string `json:"startCursor"`
	} `json:"pageInfo"`
	Nodes []nodeJSON `json:"nodes"`
}

// nodeJSON is a thread, or a remark of any kind.
type nodeJSON struct {
	*threadNode
	*remarkNode
}

type threadNode struct {
	IsResolved   bool   `json:"isResolved"`
	IsOutdated   bool   `json:"isOutdated"`
	Path         string `json:"path"`
	Line         *int   `json:"line"`
	OriginalLine *int   `json:"originalLine"`
	DiffSide     string `json:"diffSide"`
	Comments     struct {
		TotalCount int          `json:"totalCount"`
		Nodes      []remarkNode `json:"nodes"`
	} `json:"comments"`
}

type remarkNode struct {
	Author       *actorNode `json:"author"`
	Body         string     `json:"body"`
	PublishedAt  time.Time  `json:"publishedAt"`
	LastEditedAt *time.Time `json:"lastEditedAt"`
	IsMinimized  bool       `json:"isMinimized"`
	State        string     `json:"state,omitempty"`
	DiffHunk     *string    `json:"diffHunk,omitempty"`
	CanPush      *bool      `json:"authorCanPushToRepository,omitempty"`
}

type actorNode struct {
	Type  string `json:"__typename"`
	Login string `json:"login"`
}

// query answers forge's three queries, which it tells apart by name. It does not read what they select.
func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	var input queryJSON
	if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
		fail(w, http.StatusBadRequest, "Problems parsing JSON")
		return
	}
	var answer answerJSON
	repo, number := s.repos[strings.ToLower(input.Variables.Owner+"/"+input.Variables.Name)], input.Variables.Number
	if repo == nil || number < 1 || number > len(repo.items) || !repo.items[number-1].Pull {
		answer.Errors = []queryErrorJSON{{Type: "NOT_FOUND", Message: "Could not resolve to a PullRequest."}}
		reply(w, http.StatusOK, answer)
		return
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(input.Query, "query "), "(")
	nodes, known := repo.nodes(repo.items[number-1])[name]
	if !known {
		fail(w, http.StatusNotImplemented, "The stand-in does not know this query.")
		return
	}
	end := min(positive(input.Variables.Before, len(nodes)), len(nodes))
	start := max(0, end-100)
	answer.Data.Repository = new(repositoryNode)
	list := &answer.Data.Repository.PullRequest.List
	list.Nodes = nodes[start:end]
	list.PageInfo.HasPreviousPage, list.PageInfo.StartCursor = start > 0, strconv.Itoa(start)
	reply(w, http.StatusOK, answer)
}

// nodes returns an item's lists, by the name of the query that reads each.
func (r *repository) nodes(item *Item) map[string][]nodeJSON {
	threads, reviews, comments := []nodeJSON{}, []nodeJSON{}, []nodeJSON{}
	pending := false
	for i, remark := range item.Remarks {
		node := remarkNode{Author: actor(remark.Author), Body: remark.Body, PublishedAt: item.remarkTime(i), IsMinimized: remark.Hidden}
		if !remark.Edited.IsZero() {
			node.LastEditedAt = new(remark.Edited.UTC().Truncate(time.Second))
		}
		switch {
		case remark.Review != "":
			node.State, node.CanPush = remark.Review, new(r.permission(remark.Author) != "read")
			pending = remark.Review == "PENDING"
			reviews = append(reviews, nodeJSON{remarkNode: &node})
		case remark.Path == "":
			comments = append(comments, nodeJSON{remarkNode: &node})
		default:
			node.State, node.DiffHunk = "SUBMITTED", &remark.Hunk
			if pending {
				node.State = "PENDING"
			}
			if !remark.Reply {
				threads = append(threads, nodeJSON{threadNode: newThread(remark)})
			}
			replies := &threads[len(threads)-1].Comments
			if replies.TotalCount++; replies.TotalCount <= 100 {
				replies.Nodes = append(replies.Nodes, node)
			}
		}
	}
	return map[string][]nodeJSON{"Threads": threads, "Reviews": reviews, "Comments": comments}
}

func newThread(first Remark) *threadNode {
	thread := &threadNode{IsResolved: first.Resolved, IsOutdated: first.Outdated, Path: first.Path, DiffSide: first.side()}
	if first.Line > 0 {
		thread.OriginalLine = &first.Line
	}
	if !first.Outdated {
		thread.Line = thread.OriginalLine
	}
	return thread
}

func actor(login string) *actorNode {
	if login == "" {
		return nil
	}
	if name, isApp := strings.CutSuffix(login, "[bot]"); isApp {
		return &actorNode{Type: "Bot", Login: name}
	}
	return &actorNode{Type: "User", Login: login}
}
