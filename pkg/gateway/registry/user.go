// Package registry knows the package tools: where their configuration says packages come from,
// and which of a registry's paths name a package.
package registry

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
	"forge/pkg/text/usertext"
)

// User is where the user's own configuration is found. No file of a repository is among it.
type User struct {
	Environ []string
	// ConfigDir is the system's folder for it, and Node the program, below whose prefix npm keeps a global file.
	Home, ConfigDir, Node string
	// Etc is the folder of the machine's own settings.
	Etc string
	// StockGo is what `go env GOPROXY GOSUMDB` prints with no settings at all.
	StockGo string
}

// ReadOwn reads the user's own settings for the package doors among grants.
func ReadOwn(ctx context.Context, grants []grant.Grant) (model.Registries, error) {
	user := User{Environ: os.Environ(), Etc: "/etc"}
	user.Home, _ = os.UserHomeDir()
	user.ConfigDir, _ = os.UserConfigDir()
	if slices.Contains(grants, grant.Grant{Kind: grant.NPM}) {
		user.Node, _ = exec.LookPath("node")
	}
	if slices.Contains(grants, grant.Grant{Kind: grant.Go}) {
		stock := exec.CommandContext(ctx, "go", "env", "GOPROXY", "GOSUMDB")
		stock.Dir, stock.Env = "/", append(os.Environ(), "GOENV=off", "GOTOOLCHAIN=local", "GOPROXY=", "GOSUMDB=")
		printed, _ := stock.Output()
		user.StockGo = string(printed)
	}
	return user.Read(grants)
}

// Read returns what the user's configuration says about the doors among grants.
// Settings that cannot be read close their own door, which the project may never use. If that leaves none, it fails.
func (u User) Read(grants []grant.Grant) (model.Registries, error) {
	readers := map[grant.Kind]func() (model.Registry, error){
		grant.NPM: u.npm, grant.Go: u.golang, grant.PyPI: u.pypi, grant.Cargo: u.cargo,
		grant.Maven: u.maven, grant.RubyGems: u.rubyGems,
	}
	sources := model.Registries{}
	var failures []error
	for _, door := range grant.Doors() {
		if !slices.Contains(grants, grant.Grant{Kind: door}) {
			continue
		}
		source, err := readers[door]()
		if err != nil {
			source = model.Registry{Closed: fmt.Sprintf("the user's settings for %s cannot be read: %v", door, err)}
			failures = append(failures, problem.Wrap(err, "cannot read your settings for "+string(door),
				"Correct them, or start without that grant."))
		}
		sources[door] = source
	}
	if len(failures) > 0 && len(failures) == len(sources) {
		return nil, failures[0]
	}
	return sources, nil
}

func (u User) getenv(name string) string {
	for _, variable := range slices.Backward(u.Environ) {
		if value, isIt := strings.CutPrefix(variable, name+"="); isIt {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// readText returns nothing for a missing file, and for a relative path, which would lie in the repository.
func readText(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", nil
	}
	raw, err := os.ReadFile(path) // #nosec G304 -- the user's own settings
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return usertext.Decode(raw)
}

// addMirror takes a mirror, and the password in its URL if it has one.
func addMirror(s *model.Registry, text, scope string) error {
	base, user, err := parseBase(text)
	if err != nil {
		return err
	}
	if s.Mirrors = append(s.Mirrors, model.Mirror{URL: base, Scope: scope}); user != nil {
		password, _ := user.Password()
		addLogin(s, base, basic(user.Username(), password))
	}
	return nil
}

// addLogin sets the credential for a mirror, and for the rest of its host unless another mirror there has its own.
func addLogin(s *model.Registry, base, authorization string) {
	if address, err := url.Parse(base); err == nil {
		for _, relative := range []string{".", "..", "/"} {
			s.Logins = append(s.Logins, model.Login{Prefix: model.LoginPrefix(address.ResolveReference(&url.URL{Path: relative})), Authorization: authorization})
		}
	}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// parseBase reads a registry's URL. Its error does not quote the text, which may hold a password.
func parseBase(text string) (base string, user *url.Userinfo, err error) {
	address, err := url.Parse(text)
	var target grant.Target
	if err == nil {
		target, err = grant.TargetOf(address)
	}
	if err != nil || address.RawQuery != "" {
		return "", nil, errors.New("the registry is no http or https address")
	}
	return strings.TrimRight(target.URL(address).String(), "/") + "/", address.User, nil
}
