package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"forge/pkg/model"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

var errBuilt = problem.New("it is built from a Dockerfile, which forge does not do",
	"Have the agent run it in the sandbox, or build it yourself and add its name to the service as `image:`.")

// connect gives each service what the others say of it. That holds though they are not chosen, for the agent may run them.
func (p *Project) connect() {
	for _, e := range p.entries {
		for name, dependency := range e.definition.DependsOn {
			if other := p.entries[name]; other != nil && dependency.Condition == types.ServiceConditionCompletedSuccessfully {
				other.service.Completes = true
			}
		}
		for _, link := range e.definition.Links {
			if name, alias, _ := strings.Cut(link, ":"); p.entries[name] != nil {
				p.entries[name].service.Aliases = append(p.entries[name].service.Aliases, alias)
			}
		}
	}
	for _, e := range p.entries {
		e.keepHostNames()
		e.err = cmp.Or(e.err, service.Check([]model.Service{e.service}))
	}
}

func (e *entry) keepHostNames() {
	var kept []string
	for _, alias := range sortedOnce(e.service.Aliases) {
		switch {
		case alias == "" || alias == e.service.Name:
		case service.Check([]model.Service{{Name: alias}}) != nil:
			e.leftOut = append(e.leftOut, fmt.Sprintf("the host name %.80q", alias))
		default:
			kept = append(kept, alias)
		}
	}
	e.service.Aliases = kept
}

func (e *entry) isBuilt() bool {
	_, isBuilt := e.definition.Others["build"]
	return isBuilt
}

// Names lists the services, sorted.
func (p *Project) Names() []string { return slices.Sorted(maps.Keys(p.entries)) }

// needs lists the services that one waits for. One that it can do without counts if it is among the usual ones.
func (p *Project) needs(e *entry) (names []string) {
	for name, dependency := range e.definition.DependsOn {
		other := p.entries[name]
		if dependency.Required || other != nil && other.err == nil && !other.isBuilt() && len(other.definition.Profiles) == 0 {
			names = append(names, name)
		}
	}
	for _, link := range e.definition.Links {
		name, _, _ := strings.Cut(link, ":")
		names = append(names, name)
	}
	return sortedOnce(names)
}

// Usual returns the services that `all` means, and says why each other is not among them.
// One that is built is the project's own program, whose image is of some other commit, if it exists at all.
func (p *Project) Usual() (names, skipped []string) {
	for _, name := range p.Names() {
		profiles := p.entries[name].definition.Profiles
		switch built := p.firstBuilt(name, map[string]bool{}); {
		case len(profiles) > 0:
			skipped = append(skipped, ui.Line(fmt.Sprintf("%.80s (in the profile %.80s)", name, profiles[0])))
		case built == name:
			skipped = append(skipped, ui.Line(fmt.Sprintf("%.80s (built from a Dockerfile)", name)))
		case built != "":
			skipped = append(skipped, ui.Line(fmt.Sprintf("%.80s (needs %.80s)", name, built)))
		default:
			names = append(names, name)
		}
	}
	return names, skipped
}

// firstBuilt returns a service that is built, among one and all that it needs.
func (p *Project) firstBuilt(name string, seen map[string]bool) string {
	e := p.entries[name]
	if e == nil || seen[name] {
		return ""
	}
	if seen[name] = true; e.isBuilt() {
		return name
	}
	for _, needed := range p.needs(e) {
		if built := p.firstBuilt(needed, seen); built != "" {
			return built
		}
	}
	return ""
}

// Choose returns some of Names with all that they need, in the order to start them.
func (p *Project) Choose(names ...string) (chosen []model.Service, err error) {
	for _, name := range names {
		if chosen, err = p.visit(chosen, nil, name); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// visit adds a service after those that it needs. waiting are those that have led to it.
func (p *Project) visit(chosen []model.Service, waiting []string, name string) (_ []model.Service, err error) {
	e := p.entries[name]
	switch {
	case slices.ContainsFunc(chosen, func(s model.Service) bool { return s.Name == name }):
		return chosen, nil
	case slices.Contains(waiting, name):
		return nil, p.refuse(waiting[:0], name, errors.New("depends_on forms a cycle: "+strings.Join(append(waiting, name), " → ")))
	case e == nil:
		return nil, p.refuse(waiting, name, errors.New("the file has no such service"))
	case e.err != nil && len(e.leftOut) > 0:
		return nil, p.refuse(waiting, name, fmt.Errorf("%w. Left out: %s", e.err, strings.Join(e.leftOut, ", ")))
	case e.err != nil:
		return nil, p.refuse(waiting, name, e.err)
	}
	s := e.service
	s.After = p.needs(e)
	for _, needed := range s.After {
		if chosen, err = p.visit(chosen, append(slices.Clone(waiting), name), needed); err != nil {
			return nil, err
		}
	}
	return append(chosen, s), nil
}

func (p *Project) refuse(waiting []string, name string, reason error) error {
	subject := fmt.Sprintf("the service %.80s of %s", name, p.File)
	if len(waiting) > 0 {
		subject += fmt.Sprintf(", which %.80s needs,", waiting[len(waiting)-1])
	}
	return problem.New(ui.Line(fmt.Sprintf("%s cannot run: %.1000v", subject, reason)),
		cmp.Or(problem.From(reason).Remedy, "Mend the file, give its variables with --env, or name other services with --service."))
}

// LeftOutOf names what one of the chosen services does not get.
func (p *Project) LeftOutOf(name string, chosen []model.Service) []string {
	e := p.entries[name]
	notes := slices.Clone(e.leftOut)
	for _, other := range chosen {
		for _, volume := range sortedOnce(e.volumes) {
			if other.Name != name && slices.Contains(p.entries[other.Name].volumes, volume) {
				notes = append(notes, ui.Line(fmt.Sprintf("sharing the volume %.80s with %s", volume, other.Name)))
			}
		}
	}
	return notes
}
