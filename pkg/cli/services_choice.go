package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/compose"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/bring"
)

const (
	servicesKey = "FORGE_SERVICES"
	allServices = "all"
)

// addServices returns a list with the names of --service, and whether that says none, which empties the list first.
func (f listFlags) addServices(list []string) (names []string, drops bool, err error) {
	for _, value := range f["service"] {
		words, err := config.ParseServices(value)
		if err != nil {
			return nil, false, usageError(fmt.Sprintf("--service is %.80q", value), "Give "+err.Error()+".")
		}
		names = append(names, words...)
	}
	parsed := listFlags{"service": names}
	return parsed.addTo("service", list), parsed.drops("service"), nil
}

// chooseServices returns a new session's: those that the user has named, or else what they accept of the Compose file.
// The environment has its variables and its AgentsBranch.
func chooseServices(ctx context.Context, e *env, environment model.Environment) ([]model.Service, error) {
	names, drops, err := e.loader.lists.addServices(e.config.Services)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && !drops {
		return offerServices(ctx, e, environment)
	}
	services, err := namedServices(ctx, e, environment, names, generalServices(e))
	if err != nil {
		return nil, err
	}
	return services, service.Check(services)
}

// generalServices are the well-known names that are set for all repositories, and that no flag repeats.
// They are no yes to the image that some repository has put behind such a name.
func generalServices(e *env) []string {
	if !e.isSetIn(e.link.Paths.File(), servicesKey) {
		return nil
	}
	typed, _, _ := e.loader.lists.addServices(nil)
	return without(e.config.Services, func(name string) bool {
		_, isKnown, _ := service.Known(name)
		return !isKnown || slices.Contains(typed, name)
	})
}

// inheritServices returns a session's own, whatever the Compose file says by now, and those of --service.
func inheritServices(ctx context.Context, e *env, environment model.Environment) (services []model.Service, err error) {
	names, drops, err := e.loader.lists.addServices(nil)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 && e.repo != nil {
		// The file is read from the worktree as it is now, which may be on another branch than when the session began.
		if environment.AgentsBranch, err = e.branches().Current(ctx); err != nil {
			return nil, err
		}
	}
	if services, err = namedServices(ctx, e, environment, names, nil); err != nil {
		return nil, err
	}
	// The new ones have all that they need among them, so they can start first.
	for _, stored := range environment.Services {
		if !drops && !slices.ContainsFunc(services, isCalled(stored.Name)) {
			services = append(services, stored)
		}
	}
	return services, service.Check(services)
}

func isCalled(name string) func(model.Service) bool {
	return func(s model.Service) bool { return s.Name == name }
}

// namedServices looks for each name in the Compose file, and then among the well-known services.
// The general ones skip the file.
func namedServices(ctx context.Context, e *env, environment model.Environment, names, general []string) (services []model.Service, err error) {
	names = without(names, func(name string) bool { return name == config.None })
	project := &compose.Project{}
	// No name in a Compose file has a version.
	mayBeInFile := func(name string) bool { return !strings.Contains(name, "@") && !slices.Contains(general, name) }
	if slices.ContainsFunc(names, mayBeInFile) {
		if project, err = readCompose(ctx, e, environment); err != nil {
			return nil, err
		}
	}
	var inFile, skipped []string
	for _, name := range names {
		i := slices.IndexFunc(project.Names(), func(other string) bool { return strings.EqualFold(other, name) })
		if i >= 0 && name != allServices && mayBeInFile(name) {
			inFile = append(inFile, project.Names()[i])
			continue
		}
		if name == allServices {
			var usual []string
			usual, skipped = project.Usual()
			if inFile = append(inFile, usual...); len(usual) == 0 {
				e.console.Notice("`all` starts no service: " + whatIsThere(project))
			}
			continue
		}
		known, isKnown, err := service.Known(name)
		if err != nil {
			return nil, err
		} else if !isKnown {
			return nil, problem.New(fmt.Sprintf("no service is called %s: %s", name, whatIsThere(project)),
				"In --service or "+servicesKey+", name one of a Compose file, or "+strings.Join(service.KnownNames(), ", ")+".")
		}
		// A flag's version takes the place of a setting's.
		services = append(slices.DeleteFunc(services, isCalled(known.Name)), known)
	}
	chosen, err := project.Choose(inFile...)
	if err != nil || len(chosen) == 0 {
		return services, err
	}
	skipped = without(skipped, func(note string) bool {
		return slices.ContainsFunc(chosen, func(s model.Service) bool { return strings.HasPrefix(note, s.Name+" (") })
	})
	services = slices.DeleteFunc(services, func(s model.Service) bool {
		return slices.Contains(general, s.Name) && slices.ContainsFunc(chosen, isCalled(s.Name))
	})
	found := foundServices{project, chosen, skipped}
	return append(services, chosen...), found.use(ctx, e, environment.AgentsBranch)
}

// readCompose returns a project with no File if the repository has none.
func readCompose(ctx context.Context, e *env, environment model.Environment) (*compose.Project, error) {
	if e.repo == nil || e.repo.Head == "" && !e.bringsUncommitted {
		return &compose.Project{}, nil
	}
	if !e.bringsUncommitted {
		project, edited, err := compose.ReadCommitted(ctx, e.repo.Git, e.repo.Subfolder, environment.Variables)
		if len(edited) > 0 {
			e.console.Notice("services are read from your last commit, without your uncommitted changes to " + ui.Line(ui.Some(edited, maxNamed)))
		}
		return project, err
	}
	file := compose.Find(e.repo.Root, e.repo.Subfolder)
	if file == "" {
		return &compose.Project{}, nil
	}
	return compose.Read(ctx, e.repo.Git, file, environment.Variables, func(variable string) bool { return bring.CheckVariable(variable) != nil })
}

func whatIsThere(project *compose.Project) string {
	switch {
	case project.File == "":
		return "the repository has no Compose file here"
	case len(project.Names()) == 0 && len(project.LeftOut) > 0:
		return "forge leaves out " + strings.Join(project.LeftOut, ", ")
	}
	usual, skipped := project.Usual()
	return fmt.Sprintf("%s has %.1000s", project.File, cmp.Or(strings.Join(append(usual, skipped...), ", "), "none"))
}
