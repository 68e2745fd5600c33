// Package inspect describes hostile commits to the person who must accept them.
//
// It reads a bare repository that forge owns, made without a template. Nothing in the commits or in the
// user's git configuration changes an answer. Names and messages come back raw: escape them for a terminal.
package inspect

import (
	"context"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
)

// Commit is one commit, as its author wrote it.
type Commit struct {
	ID string `json:"id"`
	// Author is "Name <address>".
	Author string `json:"author"`
	// Subject is the first line of Message that is not blank.
	Subject string   `json:"subject"`
	Message string   `json:"message"`
	Parents []string `json:"parents"`
}

// Commits lists what head reaches and exclude does not, parents before children.
// An excluded id that the repository lacks excludes nothing.
func Commits(ctx context.Context, repo git.Runner, head string, exclude []string) ([]Commit, error) {
	revisions := append([]string{head}, exclude...)
	if err := gitwire.CheckIDs(revisions...); err != nil {
		return nil, err
	}
	var commits []Commit
	err := withObjects(ctx, repo, func(store objects) error {
		// With --ignore-missing, a missing head would pass for "nothing new".
		if _, _, err := store.commit(head); err != nil {
			return err
		}
		list, err := isolated(repo).Feed(ctx, strings.Join(revisions, "\n^")+"\n",
			"rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin")
		if err != nil {
			return err
		}
		for _, line := range git.Lines(list) {
			ids := strings.Fields(line)
			header, message, err := store.commit(ids[0])
			if err != nil {
				return err
			}
			subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
			commits = append(commits, Commit{
				ID: ids[0], Parents: ids[1:], Author: author(header), Subject: strings.TrimSpace(subject), Message: message,
			})
		}
		return nil
	})
	return commits, err
}

func author(header string) string {
	_, rest, _ := strings.Cut(header, "\nauthor ")
	line, _, _ := strings.Cut(rest, "\n")
	if end := strings.LastIndexByte(line, '>'); end >= 0 {
		return line[:end+1]
	}
	return line
}
