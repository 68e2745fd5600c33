package gh

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

type nameJSON struct {
	Name string `json:"name"`
}

type repositoryJSON struct {
	DefaultBranchRef nameJSON `json:"defaultBranchRef"`
	Description      string   `json:"description"`
	Name             string   `json:"name"`
	NameWithOwner    string   `json:"nameWithOwner"`
	Owner            userJSON `json:"owner"`
	URL              string   `json:"url"`
	// The rest is the same for every repository that the supervisor makes.
	HasIssuesEnabled bool   `json:"hasIssuesEnabled"`
	IsFork           bool   `json:"isFork"`
	IsPrivate        bool   `json:"isPrivate"`
	Visibility       string `json:"visibility"`
}

func viewRepository(c *call) func() error {
	branch := c.flags.StringP("branch", "b", "", "show the README of this `BRANCH`")
	export := c.exportFlags(fieldsOf[repositoryJSON]())
	c.refuse(noBrowser, "web,w")
	return func() error {
		if err := c.atMostOne("branch", "json"); err != nil {
			return err
		}
		s, err := open(c.flags.Arg(0))
		if err != nil {
			return err
		}
		if s.remote != "" {
			return errors.New("gh: only issues and PRs can be read from GitHub. Leave out the name to see the session's repository")
		}
		owner, name := path.Split(s.Repository)
		repository := repositoryJSON{
			DefaultBranchRef: nameJSON{s.Base}, Description: "The session's copy of the user's repository", Name: name, NameWithOwner: s.Repository,
			Owner: userJSON{path.Clean(owner)}, URL: s.URL, HasIssuesEnabled: true, IsPrivate: true, Visibility: "PRIVATE",
		}
		if export.wanted() {
			return emit(export, pick(repository, export.fields))
		}
		if *branch == "" || *branch == s.Local {
			*branch = s.Base
		}
		text, err := readme(*branch)
		if err != nil {
			return err
		}
		if c.out.isTerminal {
			c.out.linef("%s\n%s\n\n%s\n\n%s", s.Repository, repository.Description, indented(cmp.Or(text, "(no README)")), s.URL)
			return nil
		}
		c.out.properties([][2]string{{"name", s.Repository}, {"description", repository.Description}})
		if text != "" {
			c.out.linef("--\n%s", text)
		}
		return nil
	}
}

// readme returns that of a branch of the forge, or nothing if it has none.
func readme(branch string) (string, error) {
	ref, err := fetchBranch(branch)
	if err != nil {
		return "", err
	}
	entries, err := worktree.ListTree(context.Background(), git.Runner{}, ref)
	for _, entry := range entries {
		if entry.IsBlob() && strings.EqualFold(strings.TrimSuffix(entry.Path, path.Ext(entry.Path)), "readme") {
			return runGit("cat-file", "blob", entry.ID)
		}
	}
	return "", err
}
