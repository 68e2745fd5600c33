package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

type uvConfig struct {
	IndexURL string `toml:"index-url"`
	Index    []struct {
		URL      string `toml:"url"`
		Default  bool   `toml:"default"`
		Explicit bool   `toml:"explicit"`
	} `toml:"index"`
}

// pypi takes pip's settings, or uv's where pip has none.
func (u User) pypi() (Source, error) {
	index, extra, err := u.pipIndexes()
	if err == nil && index == "" && len(extra) == 0 {
		index, extra, err = u.uvIndexes()
	}
	if err != nil {
		return Source{}, err
	}
	// The first index that has a name serves it. The extra ones come first, so that a public package cannot pose as a private one.
	var source Source
	for _, address := range append(extra, index) {
		if address == "" && len(extra) > 0 {
			source.Mirrors = append(source.Mirrors, Mirror{})
		} else if address != "" {
			if err := source.add(address, ""); err != nil {
				return source, fmt.Errorf("index-url: %w", err)
			}
		}
	}
	return u.withNetrc(source)
}

func (u User) xdgConfig() string {
	return cmp.Or(u.getenv("XDG_CONFIG_HOME"), filepath.Join(u.Home, ".config"))
}

func (u User) pipIndexes() (index string, extra []string, err error) {
	settings := map[string]string{}
	for _, path := range []string{
		filepath.Join(u.Etc, "xdg", "pip", "pip.conf"), filepath.Join(u.Etc, "pip.conf"), filepath.Join(u.Home, ".pip", "pip.conf"),
		filepath.Join(u.xdgConfig(), "pip", "pip.conf"), filepath.Join(u.ConfigDir, "pip", "pip.conf"), u.getenv("PIP_CONFIG_FILE"),
	} {
		file, err := readINI(path, ini.LoadOptions{InsensitiveKeys: true, AllowPythonMultilineValues: true, IgnoreInlineComment: true})
		if err != nil {
			return "", nil, err
		}
		for _, key := range append(file.Section("global").Keys(), file.Section("install").Keys()...) {
			settings[strings.ReplaceAll(key.Name(), "_", "-")] = strings.TrimSpace(key.Value())
		}
	}
	return cmp.Or(u.getenv("PIP_INDEX_URL"), settings["index-url"]), strings.Fields(cmp.Or(u.getenv("PIP_EXTRA_INDEX_URL"), settings["extra-index-url"])), nil
}

func (u User) uvIndexes() (index string, extra []string, err error) {
	config, err := readTOML[uvConfig](cmp.Or(u.getenv("UV_CONFIG_FILE"), filepath.Join(u.xdgConfig(), "uv", "uv.toml")))
	extra = strings.Fields(u.getenv("UV_EXTRA_INDEX_URL"))
	for _, entry := range config.Index {
		if entry.Default {
			config.IndexURL = entry.URL
		} else if !entry.Explicit {
			extra = append(extra, entry.URL)
		}
	}
	return cmp.Or(u.getenv("UV_DEFAULT_INDEX"), u.getenv("UV_INDEX_URL"), config.IndexURL), extra, err
}
