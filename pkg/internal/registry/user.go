package registry

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"forge/pkg/internal/grant"
	"forge/pkg/internal/problem"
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

// Read returns what the user's configuration says about the doors among grants.
func (u User) Read(grants []grant.Grant) (Sources, error) {
	sources := Sources{}
	for door, read := range map[grant.Kind]func() (Source, error){grant.NPM: u.npm, grant.Go: u.golang, grant.PyPI: u.pypi, grant.Cargo: u.cargo} {
		if !slices.Contains(grants, grant.Grant{Kind: door}) {
			continue
		}
		source, err := read()
		if err != nil {
			return nil, problem.Wrap(err, "cannot read your settings for "+string(door), "Correct them, or start without that grant.")
		}
		sources[door] = source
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
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	}
	return strings.ReplaceAll(string(raw), "\r\n", "\n"), err
}
