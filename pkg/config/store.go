package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/config/privatefile"
	"forge/pkg/text/problem"
)

var needsNoQuotes = regexp.MustCompile(`^[\w./:@+-]+$`)

// Store sets a key in a settings file, or with an empty value removes it. Every other line stays.
func Store(path, name, value string) error {
	if err := checkStorable(name, value); err != nil {
		return err
	}
	also, err := keepPairing(path, Entry{Key: name, Value: value})
	if err != nil {
		return err
	}
	// A file that is a link, as from a dotfiles folder, stays one.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	for _, change := range append(also, Entry{Key: name, Value: value}) {
		lines = setLine(lines, change.Key, change.Value)
	}
	if err := privatefile.Write(path, strings.NewReader(strings.Join(append(lines, ""), "\n"))); err != nil {
		return problem.Wrap(err, "cannot write the settings", "Check that you can write to "+filepath.Dir(path)+".")
	}
	return nil
}

func setLine(lines []string, name, value string) []string {
	sets := regexp.MustCompile(`(?i)^\s*(?:export\s+)?` + regexp.QuoteMeta(name) + `\s*[=:]`).MatchString
	at := slices.IndexFunc(lines, sets)
	if lines = slices.DeleteFunc(lines, sets); at < 0 {
		at = len(lines)
	}
	if needsNoQuotes.MatchString(value) {
		lines = slices.Insert(lines, at, name+"="+value)
	} else if value != "" {
		lines = slices.Insert(lines, at, name+"='"+value+"'")
	}
	return lines
}

func checkStorable(name, value string) error {
	if value == "" {
		return nil
	}
	keys := new(Settings).keys()
	if !slices.ContainsFunc(keys, func(k key) bool { return slices.Contains(k.names, name) }) {
		return problem.New(fmt.Sprintf("%s is not a setting that can be stored", name), fmt.Sprintf("Did you mean %s? `forge config` lists them all.", nearest(name, namesOf(keys))))
	}
	if strings.ContainsAny(value, "'\\\r\n") {
		return problem.New("a value cannot hold a quote, a backslash or a line break", "Give it bare.")
	}
	loaded, err := Load([]Entry{{Key: name, Value: value, Source: "this command"}}, nil)
	return cmp.Or(err, loaded.NoAnthropic)
}
