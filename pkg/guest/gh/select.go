package gh

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// selector is what an argument names: a number, perhaps in a repository, or else a branch.
type selector struct {
	repo   string
	number int64
	branch string
}

func parseSelector(arg string) (selector, error) {
	if !strings.Contains(arg, "://") {
		if number, err := strconv.ParseUint(strings.TrimPrefix(arg, "#"), 10, 63); err == nil && number > 0 {
			return selector{number: int64(number)}, nil
		}
		return selector{branch: arg}, nil
	}
	if link, err := url.Parse(arg); err == nil {
		if parts := regexp.MustCompile(`^(/[^/]+/[^/]+)/(?:pulls?|issues)/([1-9]\d{0,17})(?:/|$)`).FindStringSubmatch(link.Path); parts != nil {
			number, err := strconv.ParseInt(parts[2], 10, 64)
			return selector{repo: link.Host + parts[1], number: number}, err
		}
	}
	return selector{}, fmt.Errorf("gh: %q is not the URL of a PR or an issue. Give its number", arg)
}

// parseRepository turns a name or a clone URL into [HOST/]OWNER/NAME.
func parseRepository(text string) (string, error) {
	name := text
	if link, err := url.Parse(text); err == nil && link.Host != "" {
		name = link.Host + link.Path
	} else if _, rest, isSSH := strings.Cut(text, "@"); isSSH {
		name = strings.Replace(rest, ":", "/", 1)
	}
	name = strings.TrimSuffix(strings.TrimSuffix(name, "/"), ".git")
	if parts := strings.Split(name, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return "", fmt.Errorf("gh: %q is not a repository. Give OWNER/REPO", text)
	}
	return name, nil
}

// open finds the source that repo names. Empty means the forge.
func open(repo string) (s source, err error) {
	if repo != "" {
		if s.remote, err = parseRepository(repo); err != nil {
			return s, err
		}
	}
	if s.About, err = get[guestapi.About](guestapi.AboutPath); err != nil {
		return s, err
	}
	// An agent may take the forge's name from `gh repo view`, or from git's remote.
	if name := s.name(); strings.EqualFold(name, s.Repository) || "/"+name+".git" == guestapi.RepositoryPath {
		s.remote = ""
	}
	return s, nil
}

func (s source) writable() error {
	if s.remote != "" {
		return errors.New("gh: a session cannot write to GitHub. Leave out -R, GH_REPO and GitHub's URLs to write to the forge, whose numbers are its own")
	}
	return nil
}

// locate returns the number that arg names. With none, that is the PR of the current branch.
func (c *call) locate(arg string) (source, int64, error) {
	named, err := parseSelector(arg)
	if err != nil {
		return source{}, 0, err
	}
	s, err := open(cmp.Or(named.repo, c.repo))
	switch {
	case err != nil || named.number != 0:
		return s, named.number, err
	case c.kind == model.Issue:
		return s, 0, errors.New("gh: give the issue's number or URL. `gh issue list` shows them")
	case arg == "" && s.remote != "":
		return s, 0, errors.New("gh: with -R, give the PR's number, URL or branch")
	case arg == "":
		if named.branch, err = currentBranch(); err != nil {
			return s, 0, err
		}
	}
	// A branch may have had several. The open one is meant, or failing that the newest.
	for _, state := range []string{opened, all} {
		found, _, err := s.items(filter{kind: model.PullRequest, state: state, head: s.ownBranch(named.branch)}, 1)
		if err != nil {
			return s, 0, err
		}
		if len(found) > 0 {
			return s, found[0].Number, nil
		}
	}
	return s, 0, fmt.Errorf("gh: no pull requests found for branch %q. See `gh pr list`, or open one with `gh pr create`", named.branch)
}

// ownBranch drops the owner from OWNER:BRANCH, if that is this repository's.
func (s source) ownBranch(name string) string {
	owner, _, _ := strings.Cut(s.name(), "/")
	return strings.TrimPrefix(name, owner+":")
}

// find returns the item that arg names. As on GitHub, a PR can be read and commented on as an issue.
func (c *call) find(arg string, parts ...guestapi.Part) (source, guestapi.Item, error) {
	s, number, err := c.locate(arg)
	if err != nil {
		return s, guestapi.Item{}, err
	}
	item, err := s.item(number, parts...)
	if err == nil && c.kind == model.PullRequest && item.Kind != c.kind {
		err = c.wrongKind(item)
	}
	return s, item, err
}

// findToChange is find for an item that is to be edited or closed.
func (c *call) findToChange(arg string) (source, guestapi.Item, error) {
	s, item, err := c.find(arg)
	switch {
	case s.remote != "":
		err = s.writable()
	case err == nil && item.Kind != c.kind:
		err = c.wrongKind(item)
	}
	return s, item, err
}

func (c *call) wrongKind(item guestapi.Item) error {
	return fmt.Errorf("gh: #%d is no %s. See `gh %s view %[1]d`", item.Number, noun(c.kind), item.Kind)
}

func noun(kind model.ItemKind) string {
	if kind == model.PullRequest {
		return "pull request"
	}
	return "issue"
}
