package registry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

var npmVariable = pattern.Lazy(`\$\{[^${}]+\}`)

func (u User) npm() (model.Registry, error) {
	settings, err := u.npmSettings()
	if err != nil {
		return model.Registry{}, err
	}
	var source model.Registry
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, cut := settings[key], strings.LastIndex(key, ":")
		place, name := key[:max(cut, 0)], key[cut+1:]
		host, path, _ := strings.Cut(strings.TrimPrefix(place, "//"), "/")
		login := model.Login{Prefix: strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host), ":443")+"/"+path, "/") + "/"}
		switch {
		case value == "" && !strings.HasPrefix(place, "@"): // A scope with no registry must not go to the public one.
		case name == "registry" && (place == "" || strings.HasPrefix(place, "@")):
			if err := addMirror(&source, value, place); err != nil {
				return source, fmt.Errorf("%s: %w", key, err)
			}
		case name == "_authToken":
			login.Authorization = "Bearer " + value
		case name == "_auth":
			login.Authorization = "Basic " + value
		case name == "_password":
			password, _ := base64.StdEncoding.DecodeString(value)
			login.Authorization = basic(settings[place+":username"], string(password))
		}
		if login.Authorization != "" && strings.HasPrefix(place, "//") {
			source.Logins = append(source.Logins, login)
		}
	}
	return source, nil
}

// npmSettings merges npm's global file, the user's, and the environment.
func (u User) npmSettings() (map[string]string, error) {
	fromEnv := map[string]string{}
	for _, variable := range u.Environ {
		name, value, _ := strings.Cut(variable, "=")
		// Under `npm run`, these variables repeat the repository's .npmrc.
		if key, isNPM := strings.CutPrefix(strings.ToLower(name), "npm_config_"); isNPM && value != "" && u.getenv("npm_lifecycle_event") == "" {
			if strings.HasPrefix(key, "//") {
				key = name[len(name)-len(key):]
			}
			fromEnv[key] = value
		}
	}
	global := cmp.Or(fromEnv["globalconfig"], filepath.Join(cmp.Or(fromEnv["prefix"], filepath.Dir(filepath.Dir(u.Node))), "etc", "npmrc"))
	expand := func(text string) string {
		return npmVariable().ReplaceAllStringFunc(text, func(variable string) string { return u.getenv(strings.Trim(variable, "${}?")) })
	}
	settings := map[string]string{}
	for _, path := range []string{filepath.Join(u.Etc, "npmrc"), global, cmp.Or(fromEnv["userconfig"], filepath.Join(u.Home, ".npmrc"))} {
		file, err := readNPMRC(path)
		if err != nil {
			return nil, err
		}
		for _, key := range file.Section("").Keys() {
			settings[expand(key.Name())] = expand(key.Value())
		}
	}
	maps.Copy(settings, fromEnv)
	return settings, nil
}

// readNPMRC does not pass on the parser's error, which quotes a line that may hold a password.
func readNPMRC(path string) (*ini.File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	file, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "=", SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}, []byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not well formed", path)
	}
	return file, nil
}
