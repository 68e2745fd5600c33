package fakegithub

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Repo describes a repository. Apart from its name, the zero value is an empty one that Login can write to.
type Repo struct {
	// Name is owner/name.
	Name string
	// DefaultBranch is main if empty.
	DefaultBranch string
	// ForkOf names a repository added earlier, whose branches this one starts with.
	ForkOf string
	// ReadOnly takes away Login's right to push, in the API and in git.
	ReadOnly       bool
	Archived       bool
	IssuesDisabled bool
	NoDrafts       bool
	// NoWorkflowScope refuses a push that brings a change to .github/workflows.
	NoWorkflowScope bool
}

type repository struct {
	Repo
	dir string
	// source is the root of the fork network, which may be this repository.
	source *repository
	items  []*Item
	roles  map[string]string
	// followers has a line of shell for each open pull request from one of its branches.
	followers map[string]string
	// editable has the refs that such a pull request opens to its base's maintainers, by the same key.
	editable map[string]string
}

// RepoDir returns the bare repository behind owner/name.
func (s *Server) RepoDir(name string) string {
	if name != "" {
		name += ".git"
	}
	return filepath.Join(s.dir, "repos", name)
}

// AddRepo creates a repository. Fill it by pushing to RepoDir.
func (s *Server) AddRepo(spec Repo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec.DefaultBranch = cmp.Or(spec.DefaultBranch, "main")
	repo := &repository{Repo: spec, dir: s.RepoDir(spec.Name)}
	repo.roles, repo.followers, repo.editable = map[string]string{}, map[string]string{}, map[string]string{}
	repo.source = repo
	if err := os.MkdirAll(filepath.Join(repo.dir, "hooks"), 0o700); err != nil {
		return err
	}
	if _, err := repo.git(nil, "init", "--bare", "--template=", "--initial-branch="+spec.DefaultBranch); err != nil {
		return err
	}
	if spec.ForkOf != "" {
		parent := s.repos[strings.ToLower(spec.ForkOf)]
		if parent == nil {
			return fmt.Errorf("no repository %s to fork", spec.ForkOf)
		}
		repo.source = parent.source
		if _, err := repo.git(nil, "fetch", parent.dir, "refs/heads/*:refs/heads/*"); err != nil {
			return err
		}
	}
	s.repos[strings.ToLower(spec.Name)] = repo
	return repo.writeHook()
}

// ChangeRepo alters a repository's flags, for example to make it read-only once it has been filled.
// change must not call the Server.
func (s *Server) ChangeRepo(name string, change func(*Repo)) error {
	return s.withRepo(name, func(repo *repository) error {
		change(&repo.Repo)
		return repo.writeHook()
	})
}

// RenameRepo gives a repository a new owner or name. The old one still leads to it in a path of the API, and for git.
func (s *Server) RenameRepo(name, to string) error {
	return s.withRepo(name, func(repo *repository) error {
		repo.Name, s.repos[strings.ToLower(to)] = to, repo
		return nil
	})
}

func (s *Server) withRepo(name string, use func(*repository) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if repo := s.repos[strings.ToLower(name)]; repo != nil {
		return use(repo)
	}
	return fmt.Errorf("no repository %s", name)
}

const workflowCheck = `while read -r old new ref; do
	file=$(git log --format= --name-only "$new" --not --all -- .github/workflows | head -n 1)
	if [ -n "$file" ]; then
		echo "refusing to allow an OAuth App to create or update workflow \` + "`$file\\` without \\`workflow\\`" + ` scope" >&2
		exit 1
	fi
done`

// writeHook makes git refuse the pushes that GitHub would, in GitHub's words.
func (r *repository) writeHook() error {
	var script string
	switch {
	case r.Archived:
		script = "echo 'This repository was archived so it is read-only.' >&2; exit 1"
	case r.ReadOnly:
		allowed := strings.Join(slices.AppendSeq([]string{"''"}, maps.Values(r.editable)), "|")
		script = fmt.Sprintf("while read -r old new ref; do case $ref in %s) ;; *) echo 'Permission to %s.git denied to %s.' >&2; exit 1; esac; done",
			allowed, r.Name, Login)
	case r.NoWorkflowScope:
		script = workflowCheck
	}
	return r.setHook("pre-receive", script)
}

func (r *repository) setHook(name, script string) error {
	path := filepath.Join(r.dir, "hooks", name)
	if script == "" {
		return os.RemoveAll(path)
	}
	// A push may be running the old one.
	if err := os.WriteFile(path+".new", []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil { // #nosec G306 -- a hook is a program
		return err
	}
	return os.Rename(path+".new", path)
}

func (r *repository) owner() string {
	owner, _, _ := strings.Cut(r.Name, "/")
	return owner
}

// git runs in r, and can also read the objects of other if that is not nil.
func (r *repository) git(other *repository, args ...string) (string, error) {
	cmd := exec.Command("git", args...) // #nosec G204 G702 -- always git, and never through a shell
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + r.dir}
	if other != nil {
		cmd.Env = append(cmd.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(other.dir, "objects"))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// tip returns the commit of a branch, or nothing if there is no such branch.
func (r *repository) tip(branch string) string { return r.resolve("refs/heads/" + branch) }

// resolve reads a ref's file if it can, since a list would otherwise start hundreds of processes.
func (r *repository) resolve(ref string) string {
	if id, err := os.ReadFile(filepath.Join(r.dir, ref)); err == nil { // #nosec G304 G703 -- a test's own repository
		return strings.TrimSpace(string(id))
	}
	id, _ := r.git(nil, "show-ref", "--verify", "--hash", ref)
	return id
}

type repoJSON struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Fork          bool   `json:"fork"`
	Archived      bool   `json:"archived"`
	HasIssues     bool   `json:"has_issues"`
	Permissions   struct {
		Push bool `json:"push"`
	} `json:"permissions"`
	Source *repoJSON `json:"source,omitempty"`
}

func (r *repository) render() *repoJSON {
	out := &repoJSON{FullName: r.Name, DefaultBranch: r.DefaultBranch, Fork: r.source != r, Archived: r.Archived, HasIssues: !r.IssuesDisabled}
	out.Permissions.Push = !r.ReadOnly
	if out.Fork {
		out.Source = r.source.render()
	}
	return out
}

func (s *Server) getRepo(w http.ResponseWriter, _ *http.Request, repo *repository) {
	reply(w, http.StatusOK, *repo.render())
}
