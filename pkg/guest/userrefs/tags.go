package userrefs

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/model"
)

// tagsFile, in the git folder, lists the tags that came from the user.
const tagsFile = "forge-tags"

// Tags has the id of each tag by its full name.
type Tags map[string]string

// Given returns the tags that the user has given to the repository in gitDir. Any other is the agent's work.
func Given(gitDir string) Tags {
	list, _ := os.ReadFile(filepath.Join(gitDir, tagsFile)) // #nosec G304 -- in the sandbox
	return parseTags(string(list))
}

func parseTags(list string) Tags {
	tags := Tags{}
	for line := range strings.Lines(list) {
		if id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); strings.HasPrefix(name, "refs/tags/") {
			tags[name] = id
		}
	}
	return tags
}

func (t Tags) names() []string { return slices.Sorted(maps.Keys(t)) }

// list is in the format of packed-refs.
func (t Tags) list() string {
	var list strings.Builder
	for _, name := range t.names() {
		list.WriteString(t[name] + " " + name + "\n")
	}
	return list.String()
}

// receive stores the annotated tags, and returns the tags whose commits are here, as `git fetch` would choose them.
func receive(ctx context.Context, repo git.Runner, sent *model.Tags) (Tags, error) {
	if sent == nil || len(sent.List) == 0 {
		return Tags{}, nil
	}
	if len(sent.Pack) > 0 {
		if err := repo.Stream(ctx, bytes.NewReader(sent.Pack), nil, "index-pack", "--stdin"); err != nil {
			return nil, err
		}
	}
	tags := parseTags(string(sent.List))
	names := tags.names()
	var questions strings.Builder
	for _, name := range names {
		questions.WriteString(tags[name] + "^{commit}\n")
	}
	answers, err := repo.Feed(ctx, questions.String(), "cat-file", "--buffer", "--batch-check=%(objecttype)")
	for i, answer := range git.Lines(answers) {
		if answer != "commit" {
			delete(tags, names[i])
		}
	}
	return tags, err
}

// createTags writes packed-refs itself, because git would write a file for each of thousands.
func createTags(ctx context.Context, repo git.Runner, sent *model.Tags) error {
	tags, err := receive(ctx, repo, sent)
	if err != nil || len(tags) == 0 {
		return err
	}
	gitDir, list := filepath.Join(repo.Dir, ".git"), tags.list()
	if err := git.WriteFile(gitDir, tagsFile, list); err != nil {
		return err
	}
	return git.WriteFile(gitDir, "packed-refs", list)
}

// updateTags leaves alone a tag that the agent has made or moved.
func updateTags(ctx context.Context, repo git.Runner, sent *model.Tags) error {
	gitDir := filepath.Join(repo.Dir, ".git")
	given := Given(gitDir)
	tags, err := receive(ctx, repo, sent)
	if err != nil || len(given)+len(tags) == 0 {
		return err
	}
	listed, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	present := parseTags(listed)
	// Git cannot delete v1 and create v1/final in one step.
	var deletions, changes updates
	for name, id := range given {
		if present[name] == id && tags[name] == "" {
			deletions.set(name, "", id)
			delete(present, name)
		}
	}
	taken := present.names()
	for name, id := range tags {
		old := present[name]
		if old != id && ((old == "" && !clashes(taken, name)) || (old != "" && old == given[name])) {
			changes.set(name, id, old)
		}
	}
	if err := deletions.apply(ctx, repo); err != nil {
		return err
	}
	if err := changes.apply(ctx, repo); err != nil {
		return err
	}
	return git.WriteFile(gitDir, tagsFile, tags.list())
}

// MakeRoom deletes the user's tags that git cannot hold beside the agent's, as v1 beside v1/rc. list has an `ID NAME` line for each of those.
func MakeRoom(ctx context.Context, repo git.Runner, gitDir, list string) error {
	agents := parseTags(list).names()
	var deletions updates
	for name := range Given(gitDir) {
		if clashes(agents, name) {
			deletions.set(name, "", "")
		}
	}
	return deletions.apply(ctx, repo)
}

// clashes reports whether one of the sorted names is a folder of name, or lies below it.
func clashes(sorted []string, name string) bool {
	if i, _ := slices.BinarySearch(sorted, name+"/"); i < len(sorted) && strings.HasPrefix(sorted[i], name+"/") {
		return true
	}
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if _, found := slices.BinarySearch(sorted, name[:end]); found {
			return true
		}
	}
	return false
}
