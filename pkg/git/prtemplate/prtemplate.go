// Package prtemplate knows where GitHub looks for a repository's pull request templates.
package prtemplate

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

const name = "pull_request_template"

// folders are in GitHub's order of preference.
var folders = []string{".github", ".", "docs"}

// Is reports whether the file at a path from the top of the repository is a template.
func Is(file string) bool { return rank(file) >= 0 }

// Sorted returns the templates among files. The one that GitHub would fill in by itself is first.
func Sorted(files []string) []string {
	templates := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !Is(file) })
	slices.SortFunc(templates, func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	return templates
}

// rank is -1 for a file that is no template.
func rank(file string) int {
	// Every file of a commit is asked about, so most must be turned away cheaply.
	if strings.Count(file, "_") < 2 {
		return -1
	}
	file = strings.ToLower(file)
	extension, folder := path.Ext(file), path.Dir(file)
	switch {
	case !slices.Contains([]string{"", ".md", ".markdown", ".txt"}, extension):
		return -1
	case path.Base(file) == name+extension:
		return slices.Index(folders, folder)
	case path.Base(folder) == name && slices.Contains(folders, path.Dir(folder)):
		return len(folders)
	}
	return -1
}
