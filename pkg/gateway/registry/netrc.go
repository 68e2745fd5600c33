package registry

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

var (
	// netrcEntry is a keyword with its value, or a comment. The libraries for this misread comments and quotes.
	netrcEntry   = pattern.Lazy(`#.*|\bdefault\b|(\S+)\s+(?:"((?:\\.|[^"\\])*)"|(\S+))`)
	netrcEscaped = pattern.Lazy(`\\(.)`)
)

// withNetrc adds the logins that the user's .netrc has for the mirrors. Its default entry is ignored.
func (u User) withNetrc(source model.Registry) (model.Registry, error) {
	if len(source.Mirrors) == 0 {
		return source, nil
	}
	text, err := readText(cmp.Or(u.getenv("NETRC"), filepath.Join(u.Home, ".netrc")))
	machine, values := "", map[[2]string]string{}
	for _, entry := range netrcEntry().FindAllStringSubmatch(text, -1) {
		switch value := entry[3] + netrcEscaped().ReplaceAllString(entry[2], "$1"); {
		case entry[0] == "default", entry[1] == "machine":
			machine = strings.ToLower(value)
		case machine != "":
			values[[2]string{machine, entry[1]}] = cmp.Or(values[[2]string{machine, entry[1]}], value)
		}
	}
	for _, mirror := range source.Mirrors {
		address, _ := url.Parse(mirror.URL)
		for _, name := range []string{address.Host, address.Hostname()} {
			if login, password := values[[2]string{name, "login"}], values[[2]string{name, "password"}]; login+password != "" {
				addLogin(&source, mirror.URL, basic(login, password))
				break
			}
		}
	}
	return source, err
}
