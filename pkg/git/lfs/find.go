package lfs

import (
	"context"
	"fmt"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/worktree"
)

// File is a pointer that a commit has at a path. As for git-lfs and GitHub, the path's attributes do not matter.
type File struct {
	filter.File
	Pointer
}

// In lists the pointers of a tree.
func In(ctx context.Context, repo git.Runner, tree string) ([]File, error) {
	entries, err := worktree.ListTree(ctx, repo, "-r", tree)
	if err != nil {
		return nil, err
	}
	var files []filter.File
	for _, entry := range entries {
		if entry.IsBlob() {
			files = append(files, filter.File{Commit: tree, Path: entry.Path, Blob: entry.ID})
		}
	}
	return Among(ctx, repo, files)
}

// Among returns those of files that are pointers to some content.
func Among(ctx context.Context, repo git.Runner, files []filter.File) ([]File, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var all, small strings.Builder
	for _, file := range files {
		all.WriteString(file.Blob + "\n")
	}
	sizes, err := repo.Feed(ctx, all.String(), "cat-file", "--buffer", "--batch-check")
	if err != nil {
		return nil, err
	}
	for _, line := range git.Lines(sizes) {
		if id, size := readHeader(line); size > len(version) && size < MaxPointer {
			small.WriteString(id + "\n")
		}
	}
	rest, err := repo.Feed(ctx, small.String(), "cat-file", "--buffer", "--batch")
	if err != nil {
		return nil, err
	}
	pointers := map[string]Pointer{}
	for rest != "" {
		header, after, _ := strings.Cut(rest, "\n")
		id, size := readHeader(header)
		pointers[id], _ = Parse(after[:size])
		rest = strings.TrimPrefix(after[size:], "\n")
	}
	var found []File
	for _, file := range files {
		if p := pointers[file.Blob]; p.Size > 0 {
			found = append(found, File{file, p})
		}
	}
	return found, nil
}

// readHeader reads what cat-file says of a blob. The size of anything else is 0.
func readHeader(line string) (id string, size int) {
	_, _ = fmt.Sscanf(line, "%s blob %d", &id, &size)
	return id, size
}
