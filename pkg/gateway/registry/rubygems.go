package registry

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

const gemName = `\w[\w.-]*?`

var (
	gemIndex   = pattern.Lazy(`^(?:versions|(?:latest_|prerelease_)?specs\.4\.8\.gz|info/(` + gemName + `))$`)
	gemRelease = pattern.Lazy(`^(?:gems/(` + gemName + `)-(\d+\.[\w.-]*|\d+)\.gem|quick/Marshal\.4\.8/` + gemName + `\.gemspec\.rz)$`)
	gemFolder  = pattern.Lazy(`^\w[\w-]*/`)

	// Bundler reads its own file by lines, and not as YAML.
	bundlerSetting = pattern.Lazy(`(?m)^["']?(BUNDLE_\S+?)["']?: +["']?(.*?)["']?(?: +#.*)?\s*$`)
	gemSources     = pattern.Lazy(`(?m)^["']?:?sources["']?:(.*(?:\n(?:[-\s#].*)?)*)`)
	gemSource      = pattern.Lazy(`#.*|https?://[^\s"',\]]+`)
)

func gemCoordinates(path string) (Coordinates, bool) {
	if match := gemIndex().FindStringSubmatch(path); match != nil {
		return Coordinates{Name: match[1], Path: path}, true
	}
	if match := gemRelease().FindStringSubmatch(path); match != nil {
		found := Coordinates{Name: match[1], Version: match[2], Path: path}
		if found.Name != "" {
			found.Part = Archive
		}
		return found, true
	}
	// That API takes its names in a query. Tools that do not find it use the indexes.
	return Coordinates{Part: Absent}, path == "api/v1/dependencies"
}

// gemInFolder is for a host that keeps a source for each of its customers.
func gemInFolder(path string) (Coordinates, bool) {
	found, valid := gemCoordinates(strings.TrimPrefix(path, gemFolder().FindString(path)))
	found.Path = path
	return found, valid
}

// rubyGems takes Bundler's mirror, or gem's sources where it has none, and each source that Bundler has a login for.
func (u User) rubyGems() (source model.Registry, err error) {
	settings, err := u.bundlerSettings()
	if err != nil {
		return source, err
	}
	addresses := strings.Fields(cmp.Or(settings["mirror.all"], settings["mirror."+strings.TrimSuffix(rubyGems, "/")], settings["mirror.rubygems.org"]))
	if len(addresses) == 0 {
		if addresses, err = u.gemSources(); err != nil {
			return source, err
		}
	}
	for _, address := range addresses {
		if err := addMirror(&source, address, ""); err != nil {
			return source, fmt.Errorf("the source of gems: %w", err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		addGemLogin(&source, key, settings[key])
	}
	return source, nil
}

var (
	// bundlerOption matches the keys that have a dot, and name no host.
	bundlerOption = pattern.Lazy(`^(?:gem\.(?:bundle|changelog|ci|coc|ext|git|linter|mit|rubocop|test|\w*_\w*)|github\.https|path\.system|` +
		`(?:build|local|mirror|override)\.[^.]*|mirror\..*(?:://.*|\.fallback_timeout))$`)
	// bundlerChoice matches KEY=VALUE where the key could be a host's, but the value is flags, a path or a URL.
	bundlerChoice = pattern.Lazy(`^(?:(?:build|local|override)\.[^=]*=[-/~.]|mirror\.[^=]*=\w+://)`)
)

// addGemLogin takes a setting whose key is a source's host or URL.
func addGemLogin(source *model.Registry, key, login string) {
	isHost := strings.Contains(key, ".") && !bundlerOption().MatchString(key) && !bundlerChoice().MatchString(key+"="+login)
	// A login for a code host is for git.
	if !isHost || slices.Contains(codeHosts, key) {
		return
	}
	if !strings.Contains(key, "://") {
		key = "https://" + key
	}
	base, _, err := parseBase(key)
	if err != nil {
		return
	}
	user, password, _ := strings.Cut(login, ":")
	user, _ = url.PathUnescape(user)
	password, _ = url.PathUnescape(password)
	addLogin(source, base, basic(user, password))
	source.Mirrors = append(source.Mirrors, model.Mirror{URL: base, Aside: true})
}

// bundlerSettings merges the user's file and the environment, with keys as `bundle config` takes them.
func (u User) bundlerSettings() (map[string]string, error) {
	home := cmp.Or(u.getenv("BUNDLE_USER_HOME"), filepath.Join(u.Home, ".bundle"))
	text, err := readText(cmp.Or(u.getenv("BUNDLE_USER_CONFIG"), filepath.Join(home, "config")))
	settings := map[string]string{}
	set := func(name, value string) {
		if key, isBundlers := strings.CutPrefix(name, "BUNDLE_"); isBundlers && value != "" {
			key = strings.NewReplacer("___", "-", "__", ".").Replace(strings.ToLower(key))
			settings[strings.TrimSuffix(key, "/")] = value
		}
	}
	for _, match := range bundlerSetting().FindAllStringSubmatch(text, -1) {
		set(match[1], match[2])
	}
	for _, variable := range u.Environ {
		name, value, _ := strings.Cut(variable, "=")
		set(name, value)
	}
	return settings, err
}

// gemSources puts the public source last, so that a public gem cannot pose as a private one.
func (u User) gemSources() ([]string, error) {
	text, err := readText(filepath.Join(u.Home, ".gemrc"))
	if err == nil && text == "" {
		text, err = readText(filepath.Join(u.xdgConfig(), "gem", "gemrc"))
	}
	var own, public []string
	for _, address := range gemSource().FindAllString(gemSources().FindString(text), -1) {
		switch {
		case strings.HasPrefix(address, "#"):
		case strings.TrimSuffix(address, "/")+"/" == rubyGems:
			public = []string{address}
		default:
			own = append(own, address)
		}
	}
	return append(own, public...), err
}
