package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// uvName is the name that may stand before the URL of an index in uv's variables.
var uvName = pattern.Lazy(`(^|\s)[\w.-]+=`)

type uvURLs struct {
	IndexURL string   `toml:"index-url"`
	Extra    []string `toml:"extra-index-url"`
}

type uvConfig struct {
	uvURLs
	Pip   uvURLs `toml:"pip"`
	Index []struct {
		URL      string `toml:"url"`
		Default  bool   `toml:"default"`
		Explicit bool   `toml:"explicit"`
	} `toml:"index"`
}

// pypi takes pip's settings, or uv's where pip has none.
func (u User) pypi() (model.Registry, error) {
	index, extra, err := u.pipIndexes()
	if err == nil && index == "" && len(extra) == 0 {
		index, extra, err = u.uvIndexes()
	}
	if err != nil {
		return model.Registry{}, err
	}
	// The first index that has a name serves it. The extra ones come first, so that a public package cannot pose as a private one.
	var source model.Registry
	extra = slices.DeleteFunc(extra, func(address string) bool {
		return strings.HasPrefix(address, "file:") || strings.HasPrefix(address, "/")
	})
	for _, address := range append(extra, index) {
		if address == "" && len(extra) > 0 {
			source.Mirrors = append(source.Mirrors, model.Mirror{})
		} else if address != "" {
			if err := addMirror(&source, address, ""); err != nil {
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
		text, err := readText(path)
		if err == nil {
			err = readPipConfig(text, settings)
		}
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	setting := func(variable, key string) string {
		return cmp.Or(u.getenv(variable), settings["install."+key], settings["global."+key])
	}
	return strings.TrimSpace(setting("PIP_INDEX_URL", "index-url")), strings.Fields(setting("PIP_EXTRA_INDEX_URL", "extra-index-url")), nil
}

// readPipConfig follows Python's rule, which Go's readers of such files do not: a line goes on with the value above only if it is indented further.
func readPipConfig(text string, settings map[string]string) error {
	section, key, depth := "", "", 0
	for number, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		switch indent, sign := strings.Index(line, trimmed), strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case key != "" && indent > depth:
			settings[key] += " " + trimmed
		case trimmed[0] == '[' && strings.Contains(trimmed, "]"):
			section, key = trimmed[1:strings.Index(trimmed, "]")], ""
		case sign > 0 && section != "":
			key, depth = section+"."+strings.ReplaceAll(strings.ToLower(strings.TrimSpace(trimmed[:sign])), "_", "-"), indent
			settings[key] = trimmed[sign+1:]
		default:
			return fmt.Errorf("line %d is not well formed", number+1)
		}
	}
	return nil
}

func (u User) uvIndexes() (index string, extra []string, err error) {
	config, err := readTOML[uvConfig](cmp.Or(u.getenv("UV_CONFIG_FILE"), filepath.Join(u.xdgConfig(), "uv", "uv.toml")))
	unnamed := func(variable string) string { return uvName().ReplaceAllString(u.getenv(variable), "$1") }
	extra = slices.Concat(strings.Fields(unnamed("UV_INDEX")+" "+u.getenv("UV_EXTRA_INDEX_URL")), config.Pip.Extra, config.Extra)
	for _, entry := range config.Index {
		if entry.Default {
			config.IndexURL = entry.URL
		} else if !entry.Explicit {
			extra = append(extra, entry.URL)
		}
	}
	return cmp.Or(unnamed("UV_DEFAULT_INDEX"), u.getenv("UV_INDEX_URL"), config.IndexURL, config.Pip.IndexURL), extra, err
}
