package gh

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"forge/pkg/git/prtemplate"
)

// listTemplates returns the PR templates of HEAD, the default one first.
func listTemplates() []string {
	listed, _ := runGit("ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")
	return prtemplate.Sorted(strings.Split(listed, "\x00"))
}

func readTemplate(file string) (string, error) {
	text, err := runGit("cat-file", "blob", "HEAD:"+file)
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), err
}

// namedTemplate returns the text of the template with a file name or a path.
func namedTemplate(name string) (string, error) {
	templates := listTemplates()
	for _, file := range templates {
		if strings.EqualFold(file, path.Clean(name)) || strings.EqualFold(path.Base(file), name) {
			return readTemplate(file)
		}
	}
	if len(templates) == 0 {
		return "", errors.New("gh: this repository has no pull request template. Give a --body")
	}
	return "", fmt.Errorf("gh: there is no template %q. Give one of:%s", name, listed(templates))
}

// adviceOnTemplate returns what to say about a body that has no heading of any template, or "".
func adviceOnTemplate(body string) string {
	templates := listTemplates()
	follows := func(file string) bool {
		text, _ := readTemplate(file)
		headings := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.HasPrefix(line, "#") })
		return len(headings) == 0 || slices.ContainsFunc(headings, func(heading string) bool {
			return strings.Contains(body, strings.TrimSpace(heading))
		})
	}
	if len(templates) == 0 || slices.ContainsFunc(templates, follows) {
		return ""
	}
	return inert("gh: the description does not follow this repository's template:" + listed(templates) +
		"\nFill in the one that fits, and give it to `gh pr edit --body-file`.\n")
}
