// Package userrefs keeps the user's branches and tags in a sandbox's checkout. It never moves a ref that is the agent's.
package userrefs

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const (
	heads   = "refs/heads/"
	remotes = "refs/remotes/origin/"
)

// updates is the input of `git update-ref --stdin -z`.
type updates struct{ input strings.Builder }

// set deletes the ref if id is empty. It fails if the ref has left old, unless that is empty.
func (u *updates) set(ref, id, old string) {
	if id == "" {
		u.input.WriteString("delete " + ref + "\x00" + old + "\x00")
		return
	}
	u.input.WriteString("update " + ref + "\x00" + id + "\x00" + old + "\x00")
}

func (u *updates) apply(ctx context.Context, repo git.Runner) error {
	if u.input.Len() == 0 {
		return nil
	}
	_, err := repo.Feed(ctx, u.input.String(), "update-ref", "--stdin", "-z")
	return err
}

// Create makes the refs of a new repository that has their commits, and the agent's own branch with them.
func Create(ctx context.Context, repo git.Runner, refs guestapi.UserRefs, own, commit string) error {
	if err := createTags(ctx, repo, refs.Tags); err != nil {
		return err
	}
	var changes updates
	changes.set(heads+own, commit, "")
	for _, branch := range usable(refs.Branches) {
		if branch.Commit == "" {
			continue
		}
		changes.set(remotes+branch.Name, branch.Commit, "")
		if !worktree.Clash(branch.Name, own) {
			changes.set(heads+branch.Name, branch.Commit, "")
		}
	}
	if err := changes.apply(ctx, repo); err != nil || !canBeDefault(refs.Default) {
		return err
	}
	// Nobody else is here yet, so this needs no lock, and spares every start a process.
	return git.WriteFile(filepath.Join(repo.Dir, ".git"), remotes+"HEAD", "ref: "+remotes+refs.Default+"\n")
}

// usable leaves out a branch that origin/HEAD would clash with.
func usable(branches []model.UserBranch) []model.UserBranch {
	return slices.DeleteFunc(slices.Clone(branches), func(b model.UserBranch) bool { return worktree.Clash(b.Name, "HEAD") })
}

func canBeDefault(name string) bool { return name != "" && !worktree.Clash(name, "HEAD") }

// Update fetches the commits that a checkout lacks from url, and moves the refs. The agent may be at work meanwhile.
func Update(ctx context.Context, request guestapi.RefsRequest, url string) error {
	repo := worktree.Configured(git.Runner{Dir: request.Dir, Env: []string{"GIT_DIR=.git"}})
	err := updateBranches(ctx, repo, request.Refs, url)
	if err == nil && request.Refs.Tags != nil {
		err = updateTags(ctx, repo, request.Refs.Tags)
	}
	if err != nil {
		return problem.Wrap(err, "cannot update your branches and tags in the sandbox", "Try `forge sync` again in a moment.")
	}
	return nil
}

func updateBranches(ctx context.Context, repo git.Runner, refs guestapi.UserRefs, url string) error {
	present, err := listBranches(ctx, repo)
	if err != nil {
		return err
	}
	var changes updates
	var wanted []string
	for _, branch := range usable(refs.Branches) {
		if present[remotes+branch.Name].id == branch.Commit {
			continue
		}
		changes.set(remotes+branch.Name, branch.Commit, "")
		if branch.Commit != "" {
			wanted = append(wanted, heads+branch.Name)
		}
	}
	if len(wanted) > 0 {
		fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--", url}
		if err := repo.Run(ctx, append(fetch, wanted...)...); err != nil {
			return err
		}
	}
	for _, branch := range usable(refs.Branches) {
		if present.follows(ctx, repo, branch) {
			changes.set(heads+branch.Name, branch.Commit, present[heads+branch.Name].id)
		}
	}
	if err := changes.apply(ctx, repo); err != nil || !canBeDefault(refs.Default) {
		return err
	}
	return repo.Run(ctx, "symbolic-ref", remotes+"HEAD", remotes+refs.Default)
}

type branchState struct {
	id         string
	checkedOut bool
}

// branchStates is by full name.
type branchStates map[string]branchState

func listBranches(ctx context.Context, repo git.Runner) (branchStates, error) {
	const format = "--format=%(refname) %(objectname)%(if)%(worktreepath)%(then) *%(end)"
	listed, err := repo.Output(ctx, "for-each-ref", format, heads, remotes)
	states := branchStates{}
	for _, line := range git.Lines(listed) {
		name, rest, _ := strings.Cut(line, " ")
		id, checkedOut := strings.CutSuffix(rest, " *")
		states[name] = branchState{id, checkedOut}
	}
	return states, err
}

// follows reports whether the local branch goes with the user's. It stays if the agent is on it, or has committed to it.
func (s branchStates) follows(ctx context.Context, repo git.Runner, branch model.UserBranch) bool {
	local, exists := s[heads+branch.Name]
	switch {
	case local.checkedOut || local.id == branch.Commit:
		return false
	case !exists:
		clashes := func(ref string) bool { return worktree.Clash(ref, heads+branch.Name) }
		return branch.Was != branch.Commit && !slices.ContainsFunc(slices.Collect(maps.Keys(s)), clashes)
	case local.id == branch.Was:
		return true
	}
	return branch.Commit != "" && repo.Run(ctx, "merge-base", "--is-ancestor", local.id, branch.Commit) == nil
}
