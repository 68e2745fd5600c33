package session

import (
	"context"
	"errors"
	"fmt"

	"forge/pkg/config/outbound"
	"forge/pkg/model"
	"forge/pkg/supervisor/ollama"
)

func memoryOf(address string) model.Setting[ollama.Memory] {
	return model.Setting[ollama.Memory]("ollama at " + address)
}

// chooseModel settles what stands behind the model's door.
func (pl *Planner) chooseModel(ctx context.Context, caller Caller, p *plan) (err error) {
	if p.Anthropic != nil {
		caller.Notice("your code will go to Anthropic's API, at " + p.Anthropic.URL + ". Your API key stays outside the sandbox")
		p.server = model.Upstream{URL: p.Anthropic.URL, Anthropic: true}
		_, err := outbound.Transport(p.Network)
		return err
	}
	if !p.Program.NeedsModel && p.Model == "" {
		return nil
	}
	caller.canAsk = p.CanAsk
	wanted := p.Model
	p.Model, err = ollama.Choose(ctx, p.OllamaURL, wanted, p.Program.NeedsModel)
	if errors.Is(err, ollama.ErrMissing) {
		if pulled, pullErr := ollama.OfferToPull(ctx, p.OllamaURL, wanted, caller); pullErr != nil {
			return pullErr
		} else if pulled {
			p.Model, err = ollama.Choose(ctx, p.OllamaURL, wanted, p.Program.NeedsModel)
		}
	}
	if err != nil {
		return err
	}
	if wanted == "" {
		caller.Notice("using the model " + p.Model + " (choose another with --model)")
	}
	fit, err := pl.widen(ctx, caller, *p)
	if err != nil {
		return err
	}
	if p.Program.NeedsModel && fit.Window > 0 && fit.Window < ollama.SmallWindow {
		caller.Notice(fmt.Sprintf("%d tokens of context is little for an agent, so it may lose track of its task", fit.Window))
	}
	p.server = model.Upstream{URL: p.OllamaURL, Runs: fit.Runs, Window: fit.Window, Vision: fit.Vision}
	go pl.load(p.OllamaURL, fit)
	return nil
}

func (pl *Planner) widen(ctx context.Context, caller Caller, p plan) (ollama.Fit, error) {
	memory, err := memoryOf(p.OllamaURL).Get(pl.services.Store)
	if err != nil {
		return ollama.Fit{}, err
	}
	if memory.Served == nil {
		memory.Served = map[string]int{}
	}
	fit, err := ollama.Widen(ctx, p.OllamaURL, p.Model, p.Window, &memory, caller)
	return fit, errors.Join(err, memoryOf(p.OllamaURL).Set(pl.services.Store, memory))
}

// load has the model ready by the time that the sandbox is, and corrects what was remembered of its context.
func (pl *Planner) load(address string, fit ollama.Fit) {
	served, err := ollama.Load(pl.open, address, fit.Runs)
	if err != nil || fit.Digest == "" || served == 0 || served == fit.Window {
		return
	}
	pl.services.Log.Warn("the model's context has changed; the next session will know", "model", fit.Runs, "was", fit.Window, "is", served)
	if memory, err := memoryOf(address).Get(pl.services.Store); err == nil && memory.Served != nil {
		memory.Served[fit.Digest] = served
		_ = memoryOf(address).Set(pl.services.Store, memory)
	}
}

// checkWindow puts it on record if the server gives less context than it was remembered to.
func (o *owner) checkWindow(server model.Upstream) {
	if served, err := ollama.Load(o.working, server.URL, server.Runs); err == nil && served > 0 && served < server.Window {
		o.note(model.ByForge, model.EventSession, model.Allow, server.Runs,
			fmt.Sprintf("Ollama now gives it %d tokens of context, not %d, and cuts longer prompts. Stop and resume to mend that", served, server.Window))
	}
}
