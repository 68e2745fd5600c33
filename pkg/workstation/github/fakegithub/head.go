package fakegithub

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"forge/pkg/text/usertext"
)

// OpenPull opens a pull request as item.Author would, and returns its number. Its branches must be there already.
// For one from a fork, add that with ForkOf, push to its RepoDir, and name it in HeadRepo. Base defaults to the default branch.
func (s *Server) OpenPull(name string, item Item) (number int, err error) {
	err = s.withRepo(name, func(repo *repository) error {
		item.Pull, item.HeadRepo, item.Base = true, cmp.Or(item.HeadRepo, repo.Name), cmp.Or(item.Base, repo.DefaultBranch)
		if detail := s.checkPull(repo, &item); detail != nil {
			return fmt.Errorf("the pull request is refused: %+v", *detail)
		}
		number = s.add(repo, item).Number
		return nil
	})
	return number, err
}

// ClosePull closes a pull request. Its head stays where it is.
func (s *Server) ClosePull(name string, number int) error {
	return s.ChangeItem(name, number, func(item *Item) { item.Closed = true })
}

// MergePull merges a pull request into its base branch, with a merge commit.
func (s *Server) MergePull(name string, number int) error {
	return s.withItem(name, number, func(repo *repository, item *Item) error {
		base, head := repo.tip(item.Base), s.headCommit(repo, item)
		tree, err := repo.git(nil, "merge-tree", "--write-tree", base, head)
		if err != nil {
			return err
		}
		merge, err := repo.git(nil, "-c", "user.name=GitHub", "-c", "user.email=noreply@github.com",
			"commit-tree", "-p", base, "-p", head, "-m", fmt.Sprintf("Merge pull request #%d", number), tree)
		if err != nil {
			return err
		}
		item.Merged = true
		_, err = repo.git(nil, "update-ref", "refs/heads/"+item.Base, merge)
		return err
	})
}

func (i *Item) pullRef() string { return fmt.Sprintf("refs/pull/%d/head", i.Number) }

// headCommit returns a pull request's head, which follows its branch while it is open.
func (s *Server) headCommit(base *repository, item *Item) string {
	head := s.repos[strings.ToLower(item.HeadRepo)]
	if !item.Pull || item.Head == "" {
		return ""
	}
	kept := base.resolve(item.pullRef())
	if head == nil || kept != "" && item.state() != "open" {
		return kept
	}
	if tip := head.tip(item.Head); tip != "" && tip != kept {
		_, _ = base.git(nil, "fetch", "--quiet", "--no-auto-gc", head.dir, "+refs/heads/"+item.Head+":"+item.pullRef())
		return tip
	}
	return kept
}

// follow keeps refs/pull/N/head up with pushes, which go straight to the disk: each leaves a line for the hook of the branch's repository.
func (s *Server) follow(base *repository, item *Item) error {
	head := s.repos[strings.ToLower(item.HeadRepo)]
	if s.headCommit(base, item) == "" || head == nil {
		return nil
	}
	key := base.Name + item.pullRef()
	delete(head.followers, key)
	delete(head.editable, key)
	if item.state() == "open" {
		branch := "refs/heads/" + item.Head
		if item.MaintainersMayPush && !base.ReadOnly {
			head.editable[key] = usertext.ShellQuote(branch)
		}
		head.followers[key] = fmt.Sprintf("[ \"$ref\" = %s ] && env -i PATH=\"$PATH\" git --git-dir=%s fetch --quiet --no-auto-gc \"$PWD\" %s\n",
			usertext.ShellQuote(branch), usertext.ShellQuote(base.dir), usertext.ShellQuote("+"+branch+":"+item.pullRef()))
	}
	lines := strings.Join(slices.Collect(maps.Values(head.followers)), "")
	return errors.Join(head.writeHook(), head.setHook("post-receive", "while read -r old new ref; do\n"+lines+":\ndone 2>/dev/null"))
}
