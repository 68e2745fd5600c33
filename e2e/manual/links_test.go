package manual

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf follows GitHub's rule.
func anchorOf(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	for _, p := range pages {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor := p.resolve(link)
			if _, err := fs.Stat(project, file); err != nil {
				t.Errorf("%s links to %s: %v", p.name, link, err)
			} else if anchor != "" && !slices.ContainsFunc(pages[file].headings, func(heading string) bool { return anchorOf(heading) == anchor }) {
				t.Errorf("%s links to %s, and %s has no such heading", p.name, link, file)
			}
		}
	}
}

func TestTheContentsListEveryPage(t *testing.T) {
	const contents = "docs/README.md"
	pages := readPages(t)
	if !slices.Contains(pages["README.md"].links, contents) {
		t.Errorf("README.md does not link to %s", contents)
	}
	for name := range pages {
		if path.Dir(name) == "docs" && name != contents && !slices.Contains(pages[contents].links, path.Base(name)) {
			t.Errorf("%s does not list %s", contents, name)
		}
	}
}
