package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/gitwire"
)

const (
	remotesPrefix = "refs/remotes/"
	tagsPrefix    = "refs/tags/"
)

// Refs are the user's branches and tags at one moment.
type Refs struct {
	// Current is the branch that is checked out, and Default the default one. Each may be empty.
	Current, Default string

	repo *Repository
	// branches has the local and the remote-tracking ones, by their full names.
	branches map[string]branchRef
	// remote is the one whose HEAD names Default, or else origin.
	remote string
	tags   string
}

type branchRef struct{ id, target, upstream string }

// Fetched is where GitHub has a branch. Its commits are in Scratch, and the user's repository may lack them.
type Fetched struct {
	Branch, Commit string
	Scratch        *Scratch
}

// ReadRefs reads no object, because every start waits for it.
func (r *Repository) ReadRefs(ctx context.Context) (*Refs, error) {
	listed, err := r.Git.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref) %(upstream) %(HEAD)",
		gitwire.BranchPrefix, remotesPrefix, tagsPrefix)
	if err != nil {
		return nil, err
	}
	refs := &Refs{repo: r, branches: map[string]branchRef{}, remote: "origin"}
	// Git sorts by name, so the tags come last.
	listed, tags, hasTags := strings.Cut("\n"+listed, "\n"+tagsPrefix)
	if hasTags {
		refs.tags = fmt.Sprintf("%x", sha256.Sum256([]byte(tags)))
	}
	for _, line := range git.Lines(listed) {
		fields := strings.SplitN(line, " ", 5)
		if len(fields) < 5 {
			continue
		}
		refs.branches[fields[0]] = branchRef{id: fields[1], target: fields[2], upstream: fields[3]}
		if fields[4] == "*" {
			refs.Current = strings.TrimPrefix(fields[0], gitwire.BranchPrefix)
		}
	}
	refs.findDefault(ctx)
	return refs, nil
}

// findDefault goes by a remote's HEAD, origin's first, and then by the usual names.
func (r *Refs) findDefault(ctx context.Context) {
	preferred := []string{remotesPrefix + "origin/HEAD", remotesPrefix + "upstream/HEAD"}
	for _, name := range slices.Concat(preferred, slices.Sorted(maps.Keys(r.branches))) {
		remote, isHead := strings.CutSuffix(strings.TrimPrefix(name, remotesPrefix), "/HEAD")
		branch, isRemotes := strings.CutPrefix(r.branches[name].target, remotesPrefix+remote+"/")
		if isHead && isRemotes {
			r.remote, r.Default = remote, branch
			return
		}
	}
	for _, name := range []string{"main", "master"} {
		if r.Has(name) {
			r.Default = name
			return
		}
	}
	if name, _ := r.repo.Git.Output(ctx, "config", "--get", "init.defaultBranch"); r.Has(name) {
		r.Default = name
	}
}

// Has reports whether the user or their remote has a branch.
func (r *Refs) Has(branch string) bool { return r.local(branch) != "" || r.tracked(branch) != "" }

func (r *Refs) local(branch string) string { return r.branches[gitwire.BranchPrefix+branch].id }

// tracked returns the commit of a branch's remote-tracking ref. An upstream of another name is only where the branch began.
func (r *Refs) tracked(branch string) string {
	upstream := r.branches[gitwire.BranchPrefix+branch].upstream
	onRemote, isRemote := strings.CutPrefix(upstream, remotesPrefix)
	if _, name, _ := strings.Cut(onRemote, "/"); !isRemote || name != branch {
		upstream = ""
	}
	return cmp.Or(r.branches[upstream].id, r.branches[remotesPrefix+r.remote+"/"+branch].id)
}

// Describe says where a branch is, with the default branch and the tags.
func (r *Refs) Describe(ctx context.Context, branch string, fetched []Fetched) api.UserRefs {
	described := api.UserRefs{Branch: r.tips(ctx, branch, fetched, r.local(branch), r.tracked(branch)), Tags: r.tags}
	if described.Default = described.Branch; branch != r.Default {
		// Other branches are compared with the default one as the team has it.
		described.Default = r.tips(ctx, r.Default, fetched, r.tracked(r.Default), r.local(r.Default))
	}
	return described
}

// tips keeps those of a branch's commits that no other of them contains.
func (r *Refs) tips(ctx context.Context, branch string, fetched []Fetched, own ...string) api.BranchTips {
	var all []api.Tip
	for _, f := range fetched {
		if f.Branch == branch && !slices.Contains(own, f.Commit) {
			all = append(all, api.Tip{Commit: f.Commit, Fetched: true})
		}
	}
	for _, commit := range slices.Compact(own) {
		if commit != "" {
			all = append(all, api.Tip{Commit: commit})
		}
	}
	found := api.BranchTips{Name: branch}
	for _, tip := range all {
		contains := func(other api.Tip) bool {
			return other.Commit != tip.Commit && r.repo.Contains(ctx, api.Ancestry{Commit: other.Commit, Ancestor: tip.Commit}, fetched)
		}
		if !slices.ContainsFunc(all, contains) {
			found.Tips = append(found.Tips, tip)
		}
	}
	return found
}

// Contains is Descends that also knows the commits of fetched.
func (r *Repository) Contains(ctx context.Context, ask api.Ancestry, fetched []Fetched) bool {
	if checkIDs(ask.Commit, ask.Ancestor) != nil {
		return false
	}
	return r.Descends(ctx, ask.Commit, ask.Ancestor) ||
		slices.ContainsFunc(fetched, func(f Fetched) bool { return f.Scratch.Descends(ctx, ask.Commit, ask.Ancestor) })
}

// WritePack writes the objects that Commit reaches and haves do not, or nothing if some of those are not here.
func (f Fetched) WritePack(ctx context.Context, haves []string, w io.Writer) error {
	if err := checkIDs(append([]string{f.Commit}, haves...)...); err != nil {
		return err
	}
	// Where a shallow clone's history ends, the forge's does not.
	s := source{git: f.Scratch.Git.With("GIT_SHALLOW_FILE=" + os.DevNull)}
	if !s.canSend(ctx, f.Commit, api.LostCommit{Haves: haves}) {
		return nil
	}
	return (&Snapshot{Head: f.Commit, Commit: f.Commit, source: s}).WritePack(ctx, haves, w)
}
