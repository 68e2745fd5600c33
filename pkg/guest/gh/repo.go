package gh

import (
	"cmp"
	"errors"
	"path"
	"strings"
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
		if err := cmp.Or(export.check(), c.atMostOne("branch", "json")); err != nil {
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
			object, err := pick(repository, export.fields)
			if err != nil {
				return err
			}
			return emit(export, object)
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
		} else if c.out.properties([][2]string{{"name", s.Repository}, {"description", repository.Description}}); text != "" {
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
	entries, err := runGit("ls-tree", "--full-tree", "-z", ref)
	for entry := range strings.SplitSeq(entries, "\x00") {
		facts, name, _ := strings.Cut(entry, "\t")
		if strings.Contains(facts, " blob ") && strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), "readme") {
			return runGit("cat-file", "blob", ref+":"+name)
		}
	}
	return "", err
}
