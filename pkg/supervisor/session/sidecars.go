package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

const (
	// serviceInterval is how often a running session's services are looked at.
	serviceInterval = 5 * time.Second
	// serviceMargin is what a guest gets beyond the services' own limits, to which it holds them itself.
	serviceMargin = 2 * time.Minute
	askTimeout    = 10 * time.Second
)

func (pl *Planner) checkServices(spec model.Spec) error {
	if len(spec.Services) == 0 {
		return nil
	}
	if err := service.Check(spec.Services); err != nil {
		return err
	}
	return pl.services.Provider.CheckSidecars(spec.Limits.Runtime, model.ServiceNames(spec.Services))
}

func (pl *Planner) planServices(ctx context.Context, caller Caller, p *plan) error {
	for _, wanted := range p.Services {
		built, err := pl.services.Images.Service(ctx, p.images, wanted, caller)
		if err != nil {
			return err
		}
		p.sidecars, p.served = append(p.sidecars, built.Container), append(p.served, built.Run)
		p.layers = append(p.layers, built.Layers...)
	}
	return nil
}

// boxOptions are those of the box that the plan runs in.
func (p plan) boxOptions() sandbox.Options {
	options := boxOptions(p.Spec, p.image)
	options.Sidecars = p.sidecars
	return options
}

// serviceFailure is a service that did not become ready, in the guest's words.
type serviceFailure struct {
	said     *problem.Error
	services []model.Service
	// usesCheckout means that a service has files from there, which an agent may have broken and can mend.
	usesCheckout bool
}

func (f *serviceFailure) Error() string { return f.said.Cause }
func (f *serviceFailure) Unwrap() error { return f.said }

func (f *serviceFailure) summary() string {
	line, _, _ := strings.Cut(f.said.Cause, "\n")
	return fmt.Sprintf("%.300s", ui.Line(strings.TrimSuffix(line, ". It printed:")))
}

func (f *serviceFailure) asCheck(command, commit string) model.Check {
	result := model.Check{
		State: model.CheckBroken, Commit: commit, Command: command, NotRun: true,
		Detail: "could not start " + serviceIn(f.summary(), f.services), Log: ui.Text(f.said.Cause + "\n" + f.said.Remedy + "\n"),
	}
	if f.usesCheckout {
		result.State = model.CheckFailed
	}
	return result
}

// serviceIn names the first service that a guest's words are about.
// A check's detail is shown as forge's own text, so those words go only in its log.
func serviceIn(words string, services []model.Service) string {
	for _, name := range model.ServiceNames(services) {
		if strings.HasPrefix(words, "the service "+name+" ") {
			return "the service " + name
		}
	}
	return "a service"
}

// withDown adds to a failed check what downServices has said.
func withDown(result model.Check, down string, services []model.Service) model.Check {
	if down != "" {
		result.Detail += ", and " + serviceIn(down, services) + " was down"
		result.Log += "\n" + down + "\n"
	}
	return result
}

// startServices returns once a box's services are ready. Their files come from the checkout at dir, so that comes first.
func (p plan) startServices(ctx context.Context, box *sandbox.Box, caller Caller, dir string) error {
	if len(p.served) == 0 {
		return nil
	}
	limit, usesCheckout := serviceMargin, false
	for _, served := range p.served {
		limit += time.Duration(served.Seconds) * time.Second
		usesCheckout = usesCheckout || slices.ContainsFunc(served.Files, func(file model.ServiceFile) bool { return file.Source != "" })
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	caller.Progress("starting " + strings.Join(model.ServiceNames(p.Services), ", "))
	_, err := sandbox.Call(ctx, box, guestapi.StartServices, guestapi.Services{Dir: dir, List: p.served}, wire.Exchange{})
	if said, answered := errors.AsType[*problem.Error](err); answered && ctx.Err() == nil {
		bounded := &problem.Error{Cause: fmt.Sprintf("%.5000s", said.Cause), Remedy: fmt.Sprintf("%.300s", said.Remedy)}
		return &serviceFailure{said: bounded, services: p.Services, usesCheckout: usesCheckout}
	}
	return err
}

// startServices lets a resume go on without a service. The agent may have broken its files, and only the agent can mend them there.
func (o *owner) startServices(ctx context.Context) error {
	run := o.start
	err := run.plan.startServices(ctx, o.box, run.caller, o.record().Dir)
	if failed, isService := errors.AsType[*serviceFailure](err); isService && failed.usesCheckout && o.now.Load().resumed != nil {
		run.caller.Notice(failed.summary() + ". The session goes on, and `forge-guest services` in it shows why")
		return nil
	}
	return err
}

// downServices describes those of a box's services that should run and do not. It is empty if all is well.
func downServices(ctx context.Context, box *sandbox.Box, services []model.Service) (string, error) {
	if len(services) == 0 {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	down, err := sandbox.Call(ctx, box, guestapi.DownServices, model.ServiceNames(services), wire.Exchange{})
	return fmt.Sprintf("%.500s", ui.Line(strings.Join(down, "; "))), err
}

// watchServices keeps the record's account of the services true.
func (o *owner) watchServices() {
	for sleep.For(o.working, serviceInterval) {
		o.noteServices()
	}
}

func (o *owner) noteServices() {
	record := o.record()
	down, err := downServices(o.working, o.box, record.Services)
	if err != nil || down == record.ServicesDown {
		return
	}
	if down != "" {
		o.note(model.ByAgent, model.EventFailure, model.Allow, "services", down)
	}
	_ = o.update(func(record *model.Session) { record.ServicesDown = down })
}
