package workspace

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/model"
)

// MaxTagBytes bounds the names and the texts of the tags that go in. That is about 30,000 annotated tags.
const MaxTagBytes = 8 << 20

// Tags returns those in the history of request's tips, so that a tag never brings a commit with it.
// It returns nil if there is none beyond request.Covered. left counts the oldest, which are over the limit.
func (r *Repository) Tags(ctx context.Context, request api.TagsRequest) (tags *model.Tags, left int, err error) {
	if err := checkIDs(slices.Concat(request.Tips, request.Covered)...); err != nil {
		return nil, 0, err
	}
	repo := offline(r.Git)
	tagged, err := taggedCommits(ctx, repo)
	if err != nil {
		return nil, 0, err
	}
	if len(request.Covered) > 0 {
		if beyond, err := tagsBetween(ctx, repo, tagged, request.Tips, request.Covered); err != nil || len(beyond) == 0 {
			return nil, 0, err
		}
	}
	chosen, err := tagsBetween(ctx, repo, tagged, request.Tips, nil)
	if err != nil {
		return nil, 0, err
	}
	return packTags(ctx, repo, chosen, MaxTagBytes)
}

// taggedCommits returns the names of the tags on each object.
func taggedCommits(ctx context.Context, repo git.Runner) (map[string][]string, error) {
	listed, err := repo.Output(ctx, "show-ref", "--tags", "--dereference")
	if err != nil && !git.Exited(err, 1) {
		return nil, err
	}
	targets := map[string]string{}
	// An annotated tag has a second line, with what it points at.
	for _, line := range git.Lines(listed) {
		id, name, _ := strings.Cut(line, " ")
		targets[strings.TrimSuffix(name, "^{}")] = id
	}
	tagged := map[string][]string{}
	for name, id := range targets {
		tagged[id] = append(tagged[id], name)
	}
	return tagged, nil
}

// tagsBetween returns the tags that tips reach and limits do not. Commits that the repository lacks count for nothing.
func tagsBetween(ctx context.Context, repo git.Runner, tagged map[string][]string, tips, limits []string) (map[string]bool, error) {
	var input strings.Builder
	for _, id := range tips {
		input.WriteString(id + "\n")
	}
	for _, id := range limits {
		input.WriteString("^" + id + "\n")
	}
	commits, err := repo.Feed(ctx, input.String(), "rev-list", "--ignore-missing", "--stdin")
	found := map[string]bool{}
	for commit := range strings.SplitSeq(commits, "\n") {
		for _, name := range tagged[commit] {
			found[name] = true
		}
	}
	return found, err
}

// packTags takes the newest of the chosen tags that fit in room.
func packTags(ctx context.Context, repo git.Runner, chosen map[string]bool, room int) (_ *model.Tags, left int, err error) {
	listed, err := repo.Output(ctx, "for-each-ref", "--sort=-creatordate",
		"--format=%(objectname) %(refname) %(objectsize) %(type) %(object)", tagsPrefix)
	if err != nil {
		return nil, 0, err
	}
	var list, pack bytes.Buffer
	var objects strings.Builder
	for _, line := range git.Lines(listed) {
		fields := strings.Split(line, " ")
		id, name, targetType, target := fields[0], fields[1], fields[3], fields[4]
		if !chosen[name] {
			continue
		}
		entry, annotated := id+" "+name+"\n", target != ""
		size, _ := strconv.Atoi(fields[2])
		if !annotated {
			size = 0
		}
		if size += len(entry); size > room {
			left++
			continue
		}
		room -= size
		list.WriteString(entry)
		if annotated {
			objects.WriteString(id + "\n")
		}
		if targetType == "tag" {
			objects.WriteString(target + "\n")
		}
	}
	if objects.Len() > 0 {
		err = source{git: repo}.pack(ctx, &pack, objects.String(), "--window=0")
	}
	return &model.Tags{List: list.Bytes(), Pack: pack.Bytes()}, left, err
}
