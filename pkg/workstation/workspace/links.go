package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
)

// maxLinks is more than any system follows in one path.
const maxLinks = 255

// RefuseLinkOut fails if a path goes through a link that may have come with a repository, and that leaves it.
func RefuseLinkOut(ctx context.Context, typed string) error {
	at := Resolved(".")
	for rest, links := typed, 0; rest != "" && links < maxLinks; {
		if filepath.IsAbs(rest) {
			at = "/"
		}
		var name string
		name, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		at, rest = filepath.Join(at, name), strings.TrimLeft(rest, "/")
		target, err := os.Readlink(at)
		if err != nil {
			continue
		}
		if linksOut(ctx, at) {
			return problem.New(fmt.Sprintf("a link of a repository's leads outside it, from %q to %q", typed, Resolved(typed)),
				"Name that path if you mean it.")
		}
		at, rest, links = filepath.Dir(at), target+"/"+rest, links+1
	}
	return nil
}

// linksOut asks the nearest repository, because one further out may ignore all of that one.
// A link that git ignores and does not track is the user's own.
func linksOut(ctx context.Context, link string) bool {
	top := TopAround(filepath.Dir(link))
	target, err := filepath.EvalSymlinks(link)
	if inside, _ := filepath.Rel(top, target); top == "" || err != nil || filepath.IsLocal(inside) {
		return false
	}
	repo := git.Runner{Dir: top}
	name, _ := filepath.Rel(top, link)
	// A repository of dotfiles is around everything else that the user has, and need not ignore that.
	if home, err := os.UserHomeDir(); err == nil && Resolved(home) == top {
		tracked, err := repo.With("GIT_LITERAL_PATHSPECS=1").Output(ctx, "ls-files", "--", name)
		return tracked != "" || err != nil
	}
	own, _ := unpack.Ignored(ctx, repo, []string{name})
	return len(own) == 0
}

// TopAround returns the nearest folder with a .git, at or above a resolved path, or "". Unlike Open, it finds one that git refuses.
func TopAround(path string) string {
	for dir := path; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// Resolved returns an absolute path, without links if it exists.
func Resolved(path string) string {
	if !filepath.IsAbs(path) {
		// Cleaning it first would misread a ".." that follows a link.
		here, _ := os.Getwd()
		path = here + "/" + path
	}
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	return filepath.Clean(path)
}
