// Package registry knows the package tools: where their configuration says packages come from,
// and which of a registry's paths name a package.
package registry

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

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
