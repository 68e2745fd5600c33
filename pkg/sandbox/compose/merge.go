package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/compose-spec/compose-go/v2/override"
	"github.com/compose-spec/compose-go/v2/transform"
	"github.com/compose-spec/compose-go/v2/types"
)

// document is one of a file's, of which there is usually one.
type document struct {
	file string
	// dir is where its relative paths start.
	dir string
	top mapping
}

// section returns the entries under a key at the top.
func (d document) section(key string) mapping {
	value, _ := unwrap(d.top[key])
	entries, _ := value.(mapping)
	return entries
}

// open parses a file once.
func (r *reader) open(file, dir string) (documents []document, err error) {
	tops, isParsed := r.parsed[file]
	if !isParsed {
		if len(r.parsed) == maxFiles {
			return nil, fmt.Errorf("it takes over %d files", maxFiles)
		}
		text, err := r.files.text(file)
		if err != nil {
			return nil, err
		}
		if tops, err = r.budget.parseYAML(text); err != nil {
			return nil, err
		}
		r.parsed[file] = tops
		r.noteTyped(file, text, tops)
	}
	for _, top := range tops {
		documents = append(documents, document{file, dir, top})
	}
	return documents, nil
}

// add appends a file to the project's documents, after those that it includes.
func (r *reader) add(file, dir string) error {
	if r.added[file] {
		return nil
	}
	r.added[file] = true
	documents, err := r.open(file, dir)
	if isLeftOut(err) {
		r.leaveOut("the file %.200s (%v)", file, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%.200s: %w", file, err)
	}
	for _, d := range documents {
		for _, entry := range listOf(d.top["include"]) {
			if err := r.include(d, entry); err != nil {
				return err
			}
		}
		r.documents = append(r.documents, d)
	}
	return nil
}

func (r *reader) include(from document, entry any) error {
	long, isLong := entry.(mapping)
	if !isLong {
		long = mapping{"path": entry}
	}
	var include struct {
		Path    types.StringList `yaml:"path"`
		Dir     string           `yaml:"project_directory"`
		EnvFile types.StringList `yaml:"env_file"`
	}
	long, err := r.interpolateMapping(long)
	if err := cmp.Or(err, decode(long, &include)); err != nil {
		return fmt.Errorf("%.200s: include: %w", from.file, err)
	}
	for _, file := range include.EnvFile {
		r.leaveOut("the variables of %.200s", file)
	}
	for _, file := range include.Path {
		dir := cmp.Or(include.Dir, path.Dir(include.Path[0]))
		if err := r.add(join(from.dir, file), join(from.dir, dir)); err != nil {
			return err
		}
	}
	return nil
}

// merged returns a service as all the documents describe it, in compose-go's long forms. It is nil if they have none by that name.
func (r *reader) merged(documents []document, name string, keys []string, depth int) (service mapping, err error) {
	if depth > maxExtends {
		return nil, fmt.Errorf("its extends form a cycle, or a chain of over %d", maxExtends)
	}
	for _, d := range documents {
		value, isThere := d.section("services")[name]
		value, replaces := unwrap(value)
		if replaces {
			service = nil
		}
		if err := r.budget.spend(1); err != nil {
			return nil, err
		}
		if !isThere || value == nil {
			continue
		}
		raw, isMapping := value.(mapping)
		if !isMapping {
			return nil, errors.New("it is not a mapping")
		}
		base, err := r.extended(d, raw["extends"], keys, depth)
		if err := cmp.Or(err, r.budget.spend(len(raw)*valueCost)); err != nil {
			return nil, err
		}
		raw = allowed(raw, keys)
		dropReplaced(service, raw)
		dropReplaced(base, raw)
		own, err := r.longForm(raw, d.dir)
		// Each merge goes through all that is there again.
		if err := cmp.Or(err, r.budget.spend(mergeCost*len(fmt.Sprint(service, base)))); err != nil {
			return nil, err
		}
		if service, err = mergeAll(service, base, own); err != nil {
			return nil, err
		}
	}
	return service, nil
}

// extended returns the service that another extends, if any.
func (r *reader) extended(from document, extends any, keys []string, depth int) (base mapping, err error) {
	long, isLong := extends.(mapping)
	if extends == nil {
		return base, nil
	} else if !isLong {
		long = mapping{"service": extends}
	}
	var named struct{ Service, File string }
	long, err = r.interpolateMapping(long)
	if err := cmp.Or(err, decode(long, &named)); err != nil {
		return nil, err
	}
	file, dir := from.file, from.dir
	if named.File != "" {
		file = join(from.dir, named.File)
		dir = path.Dir(file)
	}
	documents, err := r.open(file, dir)
	if isLeftOut(err) {
		r.leaveOut("what it extends in %.200s (%v)", file, err)
		return base, nil
	} else if err != nil {
		return nil, fmt.Errorf("%.200s: %w", file, err)
	}
	if base, err = r.merged(documents, named.Service, keys, depth+1); err == nil && base == nil {
		err = fmt.Errorf("it extends %.80q, which is not in %.200s", named.Service, file)
	}
	return base, err
}

// longForm fills in a service's variables, spells out its short forms, and has its paths start at the top of the repository.
func (r *reader) longForm(raw mapping, dir string) (mapping, error) {
	service, err := r.interpolateMapping(raw)
	if err := cmp.Or(r.refuseSecrets("", raw), err); err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(listOf(service["ports"]), listOf(service["expose"])) {
		text, _ := entry.(string)
		ports, _ := types.ParsePortConfig(text)
		if len(ports) > maxPorts {
			return nil, cmp.Or(r.budget.spend(len(ports)*valueCost), errTooManyPorts)
		}
		if err := r.budget.spend(len(ports) * valueCost * valueCost); err != nil {
			return nil, err
		}
	}
	if service, err = onService(service, func(top mapping) (mapping, error) { return transform.Canonical(top, false) }); err != nil {
		return nil, err
	}
	for _, entry := range listOf(service["volumes"]) {
		if volume, _ := entry.(mapping); volume["type"] == types.VolumeTypeBind {
			rebase(volume, "source", dir)
		}
	}
	for _, entry := range listOf(service["env_file"]) {
		file, _ := entry.(mapping)
		rebase(file, "path", dir)
	}
	return service, nil
}

func rebase(entry mapping, key, dir string) {
	if file, isText := entry[key].(string); isText {
		entry[key] = join(dir, file)
	}
}

// mergeAll merges each layer onto those before it, by Compose's rules.
func mergeAll(layers ...mapping) (service mapping, err error) {
	service = mapping{}
	for _, layer := range layers {
		if service, err = override.ExtendService(service, layer); err != nil {
			return nil, err
		}
	}
	return onService(service, override.EnforceUnicity)
}

// onService applies to one service a step that compose-go has for a whole file.
func onService(service mapping, step func(mapping) (mapping, error)) (mapping, error) {
	const name = "this"
	top, err := step(mapping{"services": mapping{name: service}})
	service, _ = document{top: top}.section("services")[name].(mapping)
	return service, err
}

// declared decodes an entry of the volumes, configs or secrets at the top of the files.
func (r *reader) declared(section, name string) (entry declaration, isThere bool, err error) {
	merged := mapping{}
	for _, d := range r.documents {
		value, isHere := d.section(section)[name]
		value, replaces := unwrap(value)
		if isThere = isThere || isHere; replaces {
			clear(merged)
		}
		raw, _ := value.(mapping)
		own, err := r.interpolateMapping(raw)
		if err := cmp.Or(r.refuseSecrets(name, raw), err); err != nil {
			return entry, false, err
		}
		rebase(own, "file", d.dir)
		dropReplaced(merged, raw)
		maps.Copy(merged, own)
	}
	entry.isExternal = !asksNothing("external", merged["external"]) || merged["driver_opts"] != nil
	return entry, isThere, decode(merged, &entry)
}
