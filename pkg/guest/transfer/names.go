package transfer

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// NameOf returns the name that a copy of source gets in an existing folder.
// It is "." for a path such as dist/., which means what a folder holds, as it does to cp.
func NameOf(source string) string {
	name := path.Base(source)
	if name == ".." || name == "/" || source == "~" || source == "~/" {
		return "."
	}
	return name
}

// InGit reports whether a part of a path is .git on any file system.
// That of macOS may pass over invisible characters, and that of Windows has short names, streams and trailing dots.
func InGit(name string) bool {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	parts := strings.FieldsFunc(visible, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.ContainsFunc(parts, func(part string) bool {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, ". ")
		return strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1")
	})
}

// isRepository reports whether git would take a folder with all that dirs hold, and with one more name, for a
// bare repository. Whatever it is called, git obeys the settings of one, which can run programs.
func isRepository(added string, dirs ...string) bool {
	has := func(name string) bool {
		return strings.EqualFold(name, added) || slices.ContainsFunc(dirs, func(dir string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		})
	}
	return has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}

// staysInside reports whether the link at name climbs no higher than the top, and only before it descends.
// A ".." after another link would climb from wherever that leads.
func staysInside(name, target string) bool {
	climbs, descending := 0, false
	for part := range strings.SplitSeq(target, "/") {
		switch {
		case part == ".." && descending:
			return false
		case part == "..":
			climbs++
		case part != ".":
			descending = true
		}
	}
	return target != "" && !path.IsAbs(target) && climbs <= strings.Count(name, "/")
}
