package review

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/docker/go-units"

	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// Past these, a package counts as new although a lockfile has it.
const (
	maxLockfiles = 30
	maxLockfile  = 16 * units.MiB
)

// doorOfLockfile returns the registry whose packages a file pins, or nothing.
func doorOfLockfile(file string) grant.Kind {
	switch name := path.Base(file); name {
	case "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock":
		return grant.NPM
	case "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml":
		return grant.PyPI
	case "go.sum", "go.work.sum":
		return grant.Go
	case "Cargo.lock":
		return grant.Cargo
	case "gradle.lockfile", "versions.lock":
		return grant.Maven
	case "Gemfile.lock":
		return grant.RubyGems
	default:
		if strings.Contains(file, "requirements") && path.Ext(name) == ".txt" {
			return grant.PyPI
		}
		return ""
	}
}

// newPackages compares what a session has fetched with the lockfiles of the commit that it began from, which its agent cannot change.
func (s *Service) newPackages(ctx context.Context, repo *gitea.Repository, session model.Session) (*model.NewPackages, error) {
	packages, err := s.Audit.Packages(session.Name)
	if err != nil {
		return nil, err
	}
	lockfiles, err := repo.AsOwner().Paths(ctx, session.Commit, func(file string) bool {
		door := string(doorOfLockfile(file)) + " "
		return door != " " && slices.ContainsFunc(packages, func(name string) bool { return strings.HasPrefix(name, door) })
	})
	if err != nil {
		return nil, err
	}
	for _, file := range lockfiles[:min(len(lockfiles), maxLockfiles)] {
		content, _, err := repo.AsOwner().File(ctx, session.Commit, file, maxLockfile)
		if err != nil {
			return nil, err
		}
		packages = notPinned(packages, doorOfLockfile(file), content)
	}
	return &model.NewPackages{Names: packages[:min(len(packages), model.MaxNewPackages)], Count: len(packages)}, nil
}

// notPinned returns the packages that a lockfile lacks. It parses no format: in each, a version follows its package's name,
// with at most a range or a keyword between them.
func notPinned(packages []string, door grant.Kind, lockfile string) []string {
	keyOf := func(entry string) string {
		name, isSameDoor := strings.CutPrefix(entry, string(door)+" ")
		if !isSameDoor {
			return ""
		}
		return strings.Join(lockfileWords(door, name), " ")
	}
	pinned := map[string]bool{}
	for _, entry := range packages {
		pinned[keyOf(entry)] = false
	}
	words := slices.DeleteFunc(lockfileWords(door, lockfile), func(word string) bool {
		return word == "version" || word == "npm" || strings.IndexAny(word, "^~<>*") == 0
	})
	for i := range words {
		// A Maven package's name is two words.
		for end := i + 2; end <= min(i+3, len(words)); end++ {
			key := strings.Join(words[i:end], " ")
			if _, wanted := pinned[key]; wanted {
				pinned[key] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(packages), func(entry string) bool { return pinned[keyOf(entry)] })
}

func lockfileWords(door grant.Kind, text string) []string {
	if door == grant.PyPI {
		text = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(text))
	}
	// A range is one word with its operator.
	text = strings.NewReplacer(">= ", ">", "<= ", "<", "~= ", "~", "> ", ">", "< ", "<", ">=", ">", "<=", "<", "~=", "~").Replace(text)
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+!^~<>*", r)
	})
	for i, word := range words {
		const folder = "node_modules/"
		if at := strings.LastIndex(word, folder); at >= 0 {
			word = word[at+len(folder):]
		}
		words[i] = strings.TrimPrefix(word, "/")
	}
	return words
}
