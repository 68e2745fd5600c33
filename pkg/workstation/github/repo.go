// Package github is everything that touches GitHub: where a promotion goes, git transport, and the API.
package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/ssh"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

// Repo names a repository on a GitHub host.
type Repo struct {
	Host, Owner, Name string
}

// String is owner/name, after the host unless that is github.com.
func (r Repo) String() string {
	if r.Host == dotCom {
		return r.FullName()
	}
	return r.Host + "/" + r.FullName()
}

// Is reports whether both name one repository. GitHub ignores letter case.
func (r Repo) Is(other Repo) bool { return strings.EqualFold(r.String(), other.String()) }

// API is the base URL of the host's REST API.
func (r Repo) API() string {
	if auth.IsEnterprise(r.Host) {
		return "https://" + r.Host + "/api/v3"
	}
	return "https://api." + r.Host
}

// FullName is owner/name, on any host.
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

const dotCom = "github.com"

var (
	scpForm  = pattern.Lazy(`^(?:[^/:]*@)?([^/:@]+):(.*)$`)
	hostName = pattern.Lazy(`^\w[\w.-]*$`)
	repoPath = pattern.Lazy(`^(\w[\w-]*)/([\w.-]+?)(?i:\.git)?$`)
	userinfo = pattern.Lazy(`://[^/?#\s]*@`)
)

// parseURL reads a git URL. It reports false unless that names a repository on a GitHub host.
func parseURL(address string) (Repo, bool) {
	var host, path string
	overSSH := true
	if strings.Contains(address, "://") {
		// Git accepts passwords that url.Parse does not.
		u, err := url.Parse(redact(address))
		if err != nil || !slices.Contains([]string{"https", "http", "git", "ssh", "git+ssh", "ssh+git"}, u.Scheme) {
			return Repo{}, false
		}
		host, path, overSSH = u.Hostname(), u.Path, strings.Contains(u.Scheme, "ssh")
	} else if match := scpForm().FindStringSubmatch(address); match != nil {
		host, path = match[1], match[2]
	}
	if !hostName().MatchString(host) {
		return Repo{}, false
	}
	if overSSH && githubHost(host) == "" {
		host = ssh.NewTranslator().Translate(&url.URL{Scheme: "ssh", Host: host}).Hostname()
	}
	return parsePath(githubHost(host), path)
}

// parseName reads owner/name, host/owner/name or a URL.
func parseName(name, defaultHost string) (Repo, bool) {
	if strings.Contains(name, ":") {
		return parseURL(name)
	}
	if strings.Count(strings.Trim(name, "/"), "/") == 2 {
		return parseURL("https://" + name)
	}
	return parsePath(defaultHost, name)
}

func parsePath(host, path string) (Repo, bool) {
	match := repoPath().FindStringSubmatch(strings.Trim(path, "/"))
	if host == "" || match == nil || match[2] == "." || match[2] == ".." {
		return Repo{}, false
	}
	return Repo{Host: host, Owner: match[1], Name: match[2]}, true
}

// githubHost returns gh's name for host, or nothing if host is neither GitHub's nor known to gh.
func githubHost(host string) string {
	host = strings.ToLower(host)
	switch {
	case host == dotCom, host == "www."+dotCom, host == "ssh."+dotCom:
		return dotCom
	case auth.IsTenancy(host), slices.ContainsFunc(auth.KnownHosts(), func(known string) bool { return strings.EqualFold(known, host) }):
		return auth.NormalizeHostname(host)
	}
	return ""
}

// redact removes the user and password from each URL in text. Either can be a token.
func redact(text string) string { return userinfo().ReplaceAllString(text, "://") }

// Facts is what GitHub says about a repository, for this login.
type Facts struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	HasIssues     bool   `json:"has_issues"`
	Archived      bool   `json:"archived"`
	Permissions   struct {
		Push bool `json:"push"`
	} `json:"permissions"`
	// Source is the repository that a fork descends from.
	Source struct {
		FullName string `json:"full_name"`
	} `json:"source"`
}

func (f Facts) owner() string {
	owner, _, _ := strings.Cut(f.FullName, "/")
	return owner
}

// Facts reads a repository.
func (c *Client) Facts(ctx context.Context, repo Repo) (Facts, error) {
	c.mu.Lock()
	facts, known := c.facts[repo]
	c.mu.Unlock()
	if known {
		return facts, nil
	}
	facts, err := call[Facts](ctx, c, request{method: http.MethodGet, path: "repos/" + repo.FullName(), subject: repo.String()})
	if err == nil && c.opts.KeepFacts {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.facts[repo] = facts
	}
	return facts, err
}

// Check finds, without writing, what would stop an item of this kind from being created at dest.
func (c *Client) Check(ctx context.Context, dest Destination, kind model.ItemKind) error {
	base, err := c.Facts(ctx, dest.Base.Repo)
	if err != nil {
		return err
	}
	head := base
	if !dest.Head.Is(dest.Base.Repo) {
		if head, err = c.Facts(ctx, dest.Head.Repo); err != nil {
			return err
		}
	}
	switch {
	// This holds for issues too: a private copy often keeps a public project as its upstream.
	case cmp.Or(head.Source.FullName, head.FullName) != cmp.Or(base.Source.FullName, base.FullName):
		return problem.New(fmt.Sprintf("%s is not a fork of %s, so forge cannot tell which of them is meant", dest.Head.Repo, dest.Base.Repo),
			"Choose one with --remote, and check that git's remote.pushDefault does not name the other.")
	case base.Archived:
		return archived(dest.Base.Repo)
	case kind == model.Issue && !base.HasIssues:
		return problem.New(fmt.Sprintf("issues are disabled in %s", dest.Base.Repo),
			fmt.Sprintf("Run `gh repo edit %s --enable-issues`, or choose another repository with --remote.", dest.Base.Repo))
	case kind == model.PullRequest && head.Archived:
		return archived(dest.Head.Repo)
	case kind == model.PullRequest && !head.Permissions.Push:
		return problem.New(fmt.Sprintf("%s may not push to %s", c.login, dest.Head.Repo), forkRemedy(dest.Head.Repo))
	}
	return nil
}

func archived(repo Repo) error {
	return problem.New(fmt.Sprintf("%s is archived", repo),
		fmt.Sprintf("Run `gh repo unarchive %s`, or choose another repository with --remote.", repo))
}
