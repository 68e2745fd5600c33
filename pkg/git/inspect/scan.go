package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
)

// scanner folds warnings, in the order that they first arose.
type scanner struct {
	warnings []Warning
	index    map[topic]int
	// secrets were reported, or were there before.
	secrets map[string]bool
	rules   *ruleSet
	store   objects
	// blobs and learned spare a second search of content that recurs.
	blobs   map[version]blob
	learned map[version]bool
}

func newScanner() (*scanner, error) {
	rules, err := loadRules()
	return &scanner{index: map[topic]int{}, secrets: map[string]bool{}, rules: rules,
		blobs: map[version]blob{}, learned: map[version]bool{}}, err
}

// Scan warns about every commit's changes, file names, message and headers. It takes commits as Commits returns them.
// There is one warning per distinct secret, at its first commit, and one per other kind and path, at its last.
func Scan(ctx context.Context, repo git.Runner, commits []Commit) ([]Warning, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	ids := make([]string, len(commits))
	for i, commit := range commits {
		if err := gitwire.CheckIDs(append([]string{commit.ID}, commit.Parents...)...); err != nil {
			return nil, err
		}
		ids[i] = commit.ID
	}
	s, err := newScanner()
	if err != nil {
		return nil, err
	}
	err = withObjects(ctx, repo, func(store objects) error {
		s.store = store
		err := eachDiff(ctx, repo, ids, func(i int, changes []change) error { return s.commit(ctx, ids[i], changes) })
		if err != nil {
			return err
		}
		return s.merges(ctx, repo, commits)
	})
	return s.warnings, err
}

// ScanText warns about secrets and invisible characters in a title or body. The warnings have label as their Path.
func ScanText(label, text string) ([]Warning, error) {
	s, err := newScanner()
	if err != nil {
		return nil, err
	}
	err = s.text(context.Background(), Warning{Path: label, Line: 1}, text)
	return s.warnings, err
}

func (s *scanner) commit(ctx context.Context, id string, changes []change) error {
	header, message, err := s.store.commit(id)
	if err != nil {
		return err
	}
	if err := s.text(ctx, Warning{Commit: id, Detail: " in the commit's author or headers"}, header); err != nil {
		return err
	}
	if err := s.text(ctx, Warning{Commit: id, Line: 1, Detail: " in the commit message"}, message); err != nil {
		return err
	}
	for _, c := range changes {
		if c.isNew() {
			// The slash keeps a byte order mark at the start of a name from passing as a file's.
			if err := s.text(ctx, Warning{Commit: id, Path: c.path, Detail: " in the name"}, "/"+c.path); err != nil {
				return err
			}
		}
		for _, w := range s.entryWarnings(id, c) {
			s.add(w)
		}
	}
	return s.contents(ctx, id, changes)
}

// merges adds what merges did to the excluded commits' files. That content is not new, so only names count.
func (s *scanner) merges(ctx context.Context, repo git.Runner, commits []Commit) error {
	changes, err := changedByMerges(ctx, repo, commits)
	for _, c := range changes {
		for _, w := range s.entryWarnings(commits[len(commits)-1].ID, c) {
			if _, warned := s.index[topic{w.Kind, w.Path}]; w.Kind != Secret && !warned {
				w.Detail += ", by way of a merge"
				s.add(w)
			}
		}
	}
	return err
}

// text searches a whole text. Its warnings copy where, whose Detail ends theirs; they have a line only if where has.
func (s *scanner) text(ctx context.Context, where Warning, text string) error {
	found, err := s.rules.search(ctx, "", strings.NewReader(text), func([]byte) bool { return true })
	s.record(where, found)
	return err
}

func (s *scanner) record(where Warning, found findings) {
	warning := func(kind Kind, line int, detail string) Warning {
		if where.Line == 0 {
			line = 0
		}
		return Warning{Kind: kind, Commit: where.Commit, Path: where.Path, Line: line, Detail: detail + where.Detail}
	}
	for _, secret := range found.secrets {
		s.addSecret(secret.value, warning(Secret, secret.line, secret.describe()))
	}
	if found.hidden != 0 {
		s.add(warning(Invisible, found.hiddenLine, fmt.Sprintf("invisible character %U", found.hidden)))
	}
}

// entryWarnings are those that a path and mode give without reading the file.
func (s *scanner) entryWarnings(commit string, c change) []Warning {
	if c.isDirectory() {
		return nil
	}
	var warnings []Warning
	warn := func(kind Kind, detail string) {
		warnings = append(warnings, Warning{Kind: kind, Commit: commit, Path: c.path, Detail: detail})
	}
	for _, class := range classify(c.path) {
		warn(class.kind, class.what+" "+c.verb())
	}
	if c.after.Mode == worktree.Gitlink {
		warn(Submodule, "submodule at commit "+c.after.ID)
	}
	if rule, ok := s.rules.secretFile(c.path); ok && c.after.IsBlob() {
		warn(Secret, rule)
	}
	return warnings
}

// changedByMerges lists where the last commit departs from the newest excluded commits that it builds on.
// A merge can bring an old workflow back by taking it whole from an old parent, which no commit's own changes show.
func changedByMerges(ctx context.Context, repo git.Runner, commits []Commit) ([]change, error) {
	if !slices.ContainsFunc(commits, func(c Commit) bool { return len(c.Parents) > 1 }) {
		return nil, nil
	}
	bases, err := newestBases(ctx, repo, commits)
	if err != nil || len(bases) == 0 {
		return nil, err
	}
	// Where bases diverge, each answers only for what it changed since they forked. The rest is another base's own work.
	var fork string
	if len(bases) > 1 {
		fork, err = isolated(repo).Output(ctx, append([]string{"merge-base", "--octopus"}, bases...)...)
		if err != nil && !git.Exited(err, 1) {
			return nil, err
		}
	}
	var queries []string
	for _, base := range bases {
		if fork != "" {
			queries = append(queries, base+" "+fork)
		}
		queries = append(queries, commits[len(commits)-1].ID+" "+base)
	}
	var found []change
	own := map[string]bool{}
	err = eachDiff(ctx, repo, queries, func(i int, changes []change) error {
		if fork != "" && i%2 == 0 {
			clear(own)
			for _, c := range changes {
				own[c.path] = true
			}
			return nil
		}
		found = append(found, slices.DeleteFunc(changes, func(c change) bool { return fork != "" && !own[c.path] })...)
		return nil
	})
	return found, err
}

// newestBases returns the parents outside commits, less those that another of them reaches.
func newestBases(ctx context.Context, repo git.Runner, commits []Commit) ([]string, error) {
	seen := map[string]bool{}
	for _, commit := range commits {
		seen[commit.ID] = true
	}
	var revisions strings.Builder
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			if !seen[parent] {
				seen[parent] = true
				revisions.WriteString(parent + "^!\n")
			}
		}
	}
	if revisions.Len() == 0 {
		return nil, nil
	}
	list, err := isolated(repo).Feed(ctx, revisions.String(), "rev-list", "--stdin")
	return git.Lines(list), err
}
