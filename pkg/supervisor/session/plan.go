package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/agent"
	"forge/pkg/sandbox/image"
	"forge/pkg/text/problem"
)

// plainImageSetting names an image that no repository had a say in, for an install whose forge has no image.
const plainImageSetting model.Setting[string] = "plain image"

// Planner makes sure of all that a run needs before it gets a box: the model and the images.
type Planner struct {
	services *Services
	starts   *attempts
	open     context.Context
}

// plan is a launch whose agent, model and image are known to be there.
type plan struct {
	api.Launch
	images model.ImageOptions
	image  string
	layers []string
	server model.Upstream
	// dialect is what the agent speaks to the server, and lean says which profile it gets.
	dialect string
	lean    bool
	// sidecars are the containers of the services, and served what runs in them.
	sidecars []sandbox.Sidecar
	served   []guestapi.Service
}

// Provide plans a launch while there is a user to see it, and returns the model's name.
func (pl *Planner) Provide(ctx context.Context, caller Caller, images model.ImageOptions, launch api.Launch) (string, error) {
	attempt := pl.starts.begin(ctx, "(no repository)", "")
	defer attempt.end()
	p, err := pl.plan(attempt.ctx, caller, images, launch)
	return p.Model, attempt.explain(err)
}

// plan finds what can be wrong before anything of the session exists. The quick checks come first.
func (pl *Planner) plan(ctx context.Context, caller Caller, images model.ImageOptions, launch api.Launch) (p plan, err error) {
	p.Launch, p.images = launch, images
	if err := pl.services.Provider.CheckAccess(ctx); err != nil {
		return p, err
	}
	if err := pl.checkServices(p.Spec); err != nil {
		return p, err
	}
	if err := pl.chooseModel(ctx, caller, &p); err != nil {
		return p, err
	}
	if p.layers, err = pl.PrepareImages(ctx, caller, images, p.Program.AgentInstall, p.Toolchain); err != nil {
		return p, err
	}
	if err := pl.prepareMeasuring(ctx, caller, images, p.Toolchain); err != nil {
		return p, err
	}
	p.image = p.layers[len(p.layers)-1]
	err = pl.planServices(ctx, caller, &p)
	return p, err
}

// PrepareImages builds the forge's image and a sandbox's side by side, and returns the sandbox's layers.
func (pl *Planner) PrepareImages(
	ctx context.Context, caller Caller, images model.ImageOptions, install model.AgentInstall, choice model.Toolchain,
) (layers []string, err error) {
	progress := image.NewProgress(caller)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return problem.Guard(func() error { return pl.PrepareForge(ctx, progress, images) }) })
	both.Go(func() error {
		return problem.Guard(func() (err error) {
			layers, err = pl.services.Images.Sandbox(ctx, images, install, choice, progress)
			return err
		})
	})
	err = both.Wait()
	return layers, err
}

// PrepareForge makes sure of the forge's image, if it needs one. The forge itself starts when it is first used.
func (pl *Planner) PrepareForge(ctx context.Context, report image.Reporter, images model.ImageOptions) error {
	return pl.services.Forge.Prepare(ctx, func() (string, error) { return pl.services.Images.Forge(ctx, images, report) })
}

// prepareMeasuring makes sure of what measuringImage will return.
func (pl *Planner) prepareMeasuring(ctx context.Context, caller Caller, images model.ImageOptions, choice model.Toolchain) error {
	if choice.Image == "" || pl.services.Forge.Image() != "" || pl.services.Provider.Traits().MeasuresInside {
		return nil
	}
	layers, err := pl.services.Images.Sandbox(ctx, images, model.AgentInstall{}, model.Toolchain{}, caller)
	if err != nil {
		return err
	}
	return plainImageSetting.Set(pl.services.Store, layers[0])
}

// measuringImage is never one that the repository chose, which could have a du that lies. own is the box's.
func (s *Services) measuringImage(choice model.Toolchain, own string) string {
	if image := s.Forge.Image(); image != "" {
		return image
	}
	if choice.Image == "" {
		return own
	}
	plain, _ := plainImageSetting.Get(s.Store)
	return plain
}

func boxOptions(spec model.Spec, image string) sandbox.Options {
	return sandbox.Options{Image: image, Limits: spec.Limits, Disk: spec.Budget[budget.Workspace]}
}

// describe makes record that of a session which is about to run the plan.
func (p plan) describe(record *model.Session, provider sandbox.Provider) {
	record.State, record.Engine, record.RunAt = model.Starting, provider.Address(), time.Now()
	record.Spec, record.Image, record.Layers = p.Spec, p.image, p.layers
	record.Server = cmp.Or(p.server, record.Server.Remembered())
	record.OnPull = record.OnPull || record.Reviews != 0 || p.Turn.Reviews != 0
	record.Turn, record.Reviews, record.Intake, record.OnTerminal = p.Turn.ID, p.Turn.Reviews, p.intake(), p.Terminal != nil
	record.ToMerge, record.Apart, record.ServicesDown = p.Turn.ToMerge, p.Turn.Apart, ""
	record.Limit, record.Outage, record.Warning, record.Wanted, record.Streams = "", "", "", nil, model.Streams{}
	record.StatePaths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.StatePaths, p.Program.State))))
	run := model.Run{Agent: p.Agent, Model: p.Model, Image: p.image}
	if p.server.Anthropic {
		run.Model = cmp.Or(p.Model, "the agent's choice") + ", at Anthropic"
	} else if p.server.URL != "" && !p.server.IsOllama() {
		run.Model += ", at " + model.PresetOf(p.server.Provider).Title
	}
	if leavesMachine(p.server) {
		record.Grants = withOnce(record.Grants, p.server.URL)
	}
	record.Runs = withOnce(record.Runs, run)
	for _, name := range p.Given.SecretNames() {
		record.Secrets = withOnce(record.Secrets, name)
	}
	setPolicy(record, p.Egress)
}

func withOnce[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(slices.Clip(list), value)
}

func (p plan) intake() model.Intake {
	switch {
	case p.Terminal != nil && !p.Program.NeedsModel:
		return model.AsLine
	case p.Terminal != nil, p.Task != nil && p.Program.NeedsModel:
		return model.AsPrompt
	}
	return ""
}

// place is where an agent finds itself.
func (p plan) place(at workplace) agent.Place {
	tools := p.Toolchain.String()
	if tools == (model.Toolchain{}).String() {
		tools = ""
	}
	extras := cmp.Or(p.Extras, &model.Extras{})
	return agent.Place{
		Templates: extras.Templates, LFS: extras.LFS, Browser: slices.Contains(p.Toolchain.Names, model.Browser), Services: p.Services,
		Tools: tools, Setup: p.Setup.Command, News: newsOf(at.refs), Files: nameSome(p.Given.Files),
		Variables: nameSome(model.VariableNames(slices.Concat(p.Variables, p.Given.Secrets))),
		Session:   at.name, Dir: at.dir, Branch: at.branch, Base: at.from.Base, Plan: p.Plan, Reviews: p.Turn.Reviews,
		Model: p.Model, Window: p.server.Window, Anthropic: p.dialect == model.DialectAnthropic, Local: p.server.URL != "" && !p.server.Anthropic,
		Vision: p.server.Vision, Lean: p.lean,
	}
}

// nameSome keeps a long list from using up a small model's context.
func nameSome(names []string) string {
	const most = 12
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
