package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"forge/pkg/model"
)

// maxReplacements ends a chain of sources that goes round in a circle.
const maxReplacements = 8

type cargoSettings struct {
	Source map[string]struct {
		ReplaceWith string `toml:"replace-with"`
		Registry    string `toml:"registry"`
	} `toml:"source"`
	Registries map[string]struct {
		Index string `toml:"index"`
		Token string `toml:"token"`
	} `toml:"registries"`
}

// cargo follows the replacement of crates.io.
func (u User) cargo() (source model.Registry, err error) {
	home := cmp.Or(u.getenv("CARGO_HOME"), filepath.Join(u.Home, ".cargo"))
	config, err := readTOML[cargoSettings](filepath.Join(home, "config"), filepath.Join(home, "config.toml"))
	if err != nil || config.Source["crates-io"].ReplaceWith == "" {
		return source, err
	}
	name := "crates-io"
	for range maxReplacements {
		name = cmp.Or(config.Source[name].ReplaceWith, name)
	}
	variable := func(suffix string) string {
		return u.getenv("CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + suffix)
	}
	index, isSparse := strings.CutPrefix(cmp.Or(config.Source[name].Registry, variable("_INDEX"), config.Registries[name].Index), "sparse+")
	if !isSparse {
		return model.Registry{Closed: "the user's cargo settings replace crates.io with something other than a sparse registry"}, nil
	}
	if err := addMirror(&source, index, ""); err != nil {
		return source, fmt.Errorf("%s: %w", name, err)
	}
	// Cargo finds a source's token under the registry that has the same index.
	for other, registry := range config.Registries {
		if registry.Index == "sparse+"+index {
			name = other
		}
	}
	credentials, err := readTOML[cargoSettings](filepath.Join(home, "credentials"), filepath.Join(home, "credentials.toml"))
	if token := cmp.Or(variable("_TOKEN"), credentials.Registries[name].Token, config.Registries[name].Token); token != "" {
		addLogin(&source, source.Mirrors[0].URL, token)
	}
	return source, err
}

// readTOML reads the first of paths that has anything in it.
func readTOML[T any](paths ...string) (settings T, err error) {
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return settings, err
		}
		if text == "" {
			continue
		}
		if err := toml.Unmarshal([]byte(text), &settings); err != nil {
			return settings, fmt.Errorf("%s is not well formed: %w", path, err)
		}
		break
	}
	return settings, nil
}
