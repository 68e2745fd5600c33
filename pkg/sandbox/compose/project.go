// Package compose reads a repository's Compose file as hostile data, and makes services of what a sandbox can have.
//
// It uses compose-go's rules for variables, short forms and merging, but not its loader. That opens any file that
// the Compose file names, and compiles schemas at the start of every command.
package compose

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

const (
	maxFileSize    = 512 << 10
	maxFiles       = 32
	maxQuestions   = 256
	mergeCost      = 8
	maxExtends     = 16
	maxDefined     = 200
	maxPorts       = 64
	maxServiceSize = 256 << 10
	maxHealthWait  = 10 * time.Minute
)

// Project is what a Compose file defines.
type Project struct {
	// File is the main file's path in the repository. Opened are those of all that were read.
	File   string
	Opened []string
	// LeftOut names what is ignored beyond any one service.
	LeftOut []string

	entries map[string]*entry
}

// entry is one service of the file.
type entry struct {
	definition definition
	service    model.Service
	// volumes are the named ones.
	volumes []string
	leftOut []string
	// err says why it cannot run, which matters only if it is chosen.
	err error
}

// reader is the state of one reading.
type reader struct {
	files     *tracked
	variables map[string]string
	budget    budget
	parsed    map[string][]mapping
	// added are the files that documents come from.
	added     map[string]bool
	documents []document
	// typed are the values that only an uncommitted edit has.
	typed map[string]bool
	// leftOut and unset gather notes until takeNotes.
	leftOut, unset []string
}

// Find returns the path of the Compose file that is nearest to start, a folder below top, or "". It only looks at names.
func Find(top, start string) string { return (&tracked{top: top}).first(candidates(start)) }

// candidates are the paths that a Compose file may have, the nearest first.
func candidates(start string) (paths []string) {
	for dir := path.Clean(start); ; dir = path.Dir(dir) {
		paths = append(paths, in(dir, "compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")...)
		if dir == path.Dir(dir) {
			return paths
		}
	}
}

func overridesOf(file string) []string {
	return in(path.Dir(file), "compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml")
}

func in(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, path.Join(dir, name))
	}
	return paths
}

// Read reads a file that Find has given, and its override, in the worktree that repo runs at the top of.
// variables, as KEY=VALUE, are all that the file can use. isSecret judges, in that form, each value that is not committed.
func Read(ctx context.Context, repo git.Runner, file string, variables []string, isSecret func(variable string) bool) (*Project, error) {
	files, err := listTracked(ctx, repo)
	if err != nil {
		return nil, err
	}
	files.isSecret = isSecret
	return read(files, file, variables)
}

func read(files *tracked, file string, variables []string) (*Project, error) {
	logrus.SetOutput(io.Discard) // compose-go would warn there of each variable that is not set.
	r := &reader{
		files: files, variables: map[string]string{}, budget: wholeBudget,
		parsed: map[string][]mapping{}, added: map[string]bool{}, typed: map[string]bool{},
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		r.variables[name] = value
	}
	names, err := r.load(file)
	if err != nil {
		return nil, cannotRead(err)
	}
	p := &Project{File: file, LeftOut: r.takeNotes(), entries: map[string]*entry{}}
	for _, name := range names {
		e := &entry{service: model.Service{Name: name}}
		isThere, err := r.readEntry(e)
		if r.budget < 0 {
			return nil, cannotRead(fmt.Errorf("%s: %w", file, errTooLarge))
		}
		if e.err, e.leftOut = err, r.takeNotes(); isThere {
			p.entries[name] = e
		}
	}
	p.connect()
	p.Opened = sortedOnce(files.opened)
	return p, nil
}

func cannotRead(err error) error {
	return problem.New("cannot read "+ui.Line(err.Error()), "Mend the file, or go without it by `--service none`.")
}

// load reads the documents, and returns the names of their services.
func (r *reader) load(file string) (names []string, err error) {
	dir := path.Dir(file)
	if err := r.add(file, dir); err != nil || len(r.documents) == 0 {
		return nil, err
	}
	if override := r.files.first(overridesOf(file)); override != "" {
		if err := r.add(override, dir); err != nil {
			return nil, err
		}
	}
	var dotEnvs []string
	for _, d := range r.documents {
		dotEnvs = append(dotEnvs, path.Join(d.dir, ".env"))
		names = slices.AppendSeq(names, maps.Keys(d.section("services")))
		for _, key := range slices.Sorted(maps.Keys(d.top)) {
			if !slices.Contains(topKeys, key) && !isExtension(key) {
				r.leaveOut("%.80s", key)
			}
		}
	}
	for _, dotEnv := range sortedOnce(dotEnvs) {
		if r.files.exists(dotEnv) {
			r.leaveOut("the variables of %.200s (--env-file gives them)", dotEnv)
		}
	}
	if names = sortedOnce(names); len(names) > maxDefined {
		return nil, fmt.Errorf("%s: it has over %d services", file, maxDefined)
	}
	return names, nil
}

// readEntry reports false for a service that an override has removed.
func (r *reader) readEntry(e *entry) (isThere bool, err error) {
	defer refusePanic(&err)
	if isThere, err = r.define(e, takenKeys); err != nil {
		// A fault must not hide that a service is built or in a profile, for then `all` would choose it.
		notes := r.leftOut
		_, _ = r.define(e, outlineKeys)
		r.leftOut = notes
		return true, err
	}
	if !isThere {
		return false, nil
	}
	return true, r.fill(e)
}

func (r *reader) define(e *entry, keys []string) (isThere bool, err error) {
	defer refusePanic(&err)
	merged, err := r.merged(r.documents, e.service.Name, keys, 0)
	if err != nil || merged == nil {
		return false, err
	}
	for _, key := range []string{"command", "entrypoint"} {
		// compose-go's splitter copies a word again for each of its letters.
		text, _ := merged[key].(string)
		if err := r.budget.spend(len(text) * (len(text) >> 10)); err != nil {
			return true, err
		}
	}
	return true, decode(merged, &e.definition)
}

func (r *reader) leaveOut(format string, args ...any) {
	r.leftOut = append(r.leftOut, ui.Line(fmt.Sprintf(format, args...)))
}

// takeNotes returns what has been left out since it was last called.
func (r *reader) takeNotes() []string {
	const shown = 20
	for _, name := range sortedOnce(r.unset) {
		r.leaveOut("your $%.80s", name)
	}
	notes := r.leftOut
	r.leftOut, r.unset = nil, nil
	if more := len(notes) - shown; more > 0 {
		notes = append(notes[:shown], fmt.Sprintf("and %d more", more))
	}
	return notes
}

func sortedOnce(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
