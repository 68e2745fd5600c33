// Package github is everything that touches GitHub: where a promotion goes, git transport, and the REST API.
package github

import (
	"net/url"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/ssh"

	"forge/pkg/text/pattern"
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
