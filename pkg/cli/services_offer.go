package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/sandbox/compose"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// maxAccepted is how many versions of the services stay accepted. A job reads the committed one while a session reads an edit.
const maxAccepted = 16

// foundServices are some of a Compose file's.
type foundServices struct {
	project *compose.Project
	chosen  []model.Service
	// skipped names the others, each with its reason.
	skipped []string
}

// offerServices returns the Compose file's usual services, if the user accepts them. It asks again when they change.
// Nobody has asked for them yet, so nothing that is wrong with the file stops the start.
func offerServices(ctx context.Context, e *env, environment model.Environment) ([]model.Service, error) {
	found, err := findUsualServices(ctx, e, environment)
	if err != nil {
		e.console.Notice(fmt.Sprintf("no service is started: %v. --service names some, and `forge config set --local %s none` ends this notice",
			err, servicesKey))
		return nil, ctx.Err()
	}
	if len(found.chosen) == 0 {
		return nil, nil
	}
	if slices.Contains(e.config.ServicesAccepted, found.digest()) {
		e.console.Notice(found.describe(false))
		return found.chosen, nil
	}
	if !e.console.Interactive() {
		state := "are not started unasked"
		if len(e.config.ServicesAccepted) > 0 {
			state = "have changed since you accepted them, and are not started"
		}
		e.console.Notice(fmt.Sprintf("the services of %s (%s) %s. `--service all`, or `forge config set --local %s all`, starts them",
			found.project.File, strings.Join(model.ServiceNames(found.chosen), ", "), state, servicesKey))
		return nil, nil
	}
	accepted, err := found.ask(ctx, e, environment.AgentsBranch)
	if !accepted {
		return nil, err
	}
	return found.chosen, err
}

func findUsualServices(ctx context.Context, e *env, environment model.Environment) (found foundServices, err error) {
	if found.project, err = readCompose(ctx, e, environment); err != nil {
		return found, err
	}
	usual, skipped := found.project.Usual()
	var fit, unfit []string
	for _, name := range usual {
		if _, err := found.project.Choose(name); err != nil {
			unfit = append(unfit, err.Error())
		} else {
			fit = append(fit, name)
		}
	}
	if len(fit) == 0 && len(unfit) > 0 {
		return found, errors.New(unfit[0])
	}
	if len(found.project.Opened) == 0 && found.project.File != "" {
		return found, errors.New(whatIsThere(found.project))
	}
	found.skipped = slices.Concat(skipped, unfit)
	if found.chosen, err = found.project.Choose(fit...); err != nil {
		return found, err
	}
	if err := service.Check(found.chosen); err != nil {
		return found, fmt.Errorf("%s has %.1000s; %w", found.project.File, strings.Join(model.ServiceNames(found.chosen), ", "), err)
	}
	return found, nil
}

// ask keeps the answer for the repository, unless it is about an agent's version of the file.
func (f foundServices) ask(ctx context.Context, e *env, agentsBranch string) (bool, error) {
	isAgents, err := f.areAgents(ctx, e, agentsBranch)
	if err != nil {
		return false, err
	}
	if isAgents {
		return f.askOnce(ctx, e, agentsBranch)
	}
	e.console.Notice(f.describe(true))
	digests := append([]string{f.digest()}, e.config.ServicesAccepted...)
	return e.accept(ctx, "Start them with each session and check?", servicesKey, strings.Join(digests[:min(len(digests), maxAccepted)], ","))
}

func (f foundServices) askOnce(ctx context.Context, e *env, agentsBranch string) (bool, error) {
	e.console.Notice(f.describe(true) + "\nAn agent may have changed that, on the branch " + agentsBranch + ".")
	return e.console.Confirm(ctx, "Start them this time?")
}

// use announces services that the user has named. A name says nothing of an image that an agent has put behind it,
// and a pull sends that image's name to any host, or fetches a private image with the user's login.
func (f foundServices) use(ctx context.Context, e *env, agentsBranch string) error {
	isAgents, err := f.areAgents(ctx, e, agentsBranch)
	if err != nil {
		return err
	}
	if !isAgents || slices.Contains(e.config.ServicesAccepted, f.digest()) {
		e.console.Notice(f.describe(false))
		return nil
	}
	if !e.console.Interactive() {
		e.console.Notice(f.describe(true))
	} else if accepted, err := f.askOnce(ctx, e, agentsBranch); accepted || err != nil {
		return err
	}
	return problem.New(fmt.Sprintf("an agent may have changed the services of %s, on the branch %s", f.project.File, agentsBranch),
		fmt.Sprintf("Go without them by `--service none`. If you have read the change, %s_ACCEPTED=%s accepts it.", servicesKey, f.digest()))
}

func (f foundServices) areAgents(ctx context.Context, e *env, agentsBranch string) (bool, error) {
	if agentsBranch == "" {
		return false, nil
	}
	return e.branches().MayHaveChanged(ctx, f.project.Opened)
}

// digest stands for what a yes covers: which images are pulled, and how they are run.
func (f foundServices) digest() string {
	hash := sha256.New()
	for _, s := range f.chosen {
		_, _ = fmt.Fprintf(hash, "%q %q %q\n", s.Name, s.Image, termsOf(s))
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// termsOf has the variables and the files too, because LD_PRELOAD or an init script runs code as a command does.
func termsOf(s model.Service) (lines []string) {
	add := func(label string, words []string) {
		if words != nil {
			lines = append(lines, fmt.Sprintf("%s: %q", label, words))
		}
	}
	add("entrypoint", s.Entrypoint)
	add("command", s.Command)
	if s.Health != nil {
		add("health check", s.Health.Command)
	}
	if s.Dir != "" {
		lines = append(lines, fmt.Sprintf("folder: %q", s.Dir))
	}
	add("variables", s.Env)
	for _, file := range s.Files {
		if file.Source != "" {
			lines = append(lines, fmt.Sprintf("%s: a copy of %q", file.Target, file.Source))
		} else {
			lines = append(lines, fmt.Sprintf("%s: the text %q", file.Target, file.Content))
		}
	}
	return lines
}

// describe names the services and what is left out. For a question, it has all that the answer covers.
func (f foundServices) describe(forQuestion bool) string {
	lines := []string{"services from " + ui.Line(f.project.File) + ":"}
	for _, s := range f.chosen {
		lines = append(lines, s.Name+": "+s.Image)
		if forQuestion {
			for _, term := range termsOf(s) {
				lines = append(lines, "  "+clipTerm(term))
			}
		}
		if notes := f.project.LeftOutOf(s.Name, f.chosen); len(notes) > 0 {
			lines = append(lines, "  left out: "+strings.Join(notes, ", "))
		}
	}
	if others := slices.Concat(f.skipped, f.project.LeftOut); len(others) > 0 {
		lines = append(lines, fmt.Sprintf("Also left out: %.2000s", strings.Join(others, ", ")))
	}
	if forQuestion {
		lines = append(lines, "Their images are pulled with your registry logins. They run sealed, with no network but the sandbox's.")
	}
	return strings.Join(lines, "\n")
}

// clipTerm says so when it cuts, or padding could hide the end of a command.
func clipTerm(term string) string {
	shown := fmt.Sprintf("%.2000s", term)
	if shown == term {
		return term
	}
	return fmt.Sprintf("%s… and %d more bytes, which are in the file", shown, len(term)-len(shown))
}
