package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"forge/pkg/config/outbound"
	"forge/pkg/gateway"
	"forge/pkg/gateway/anthropic"
	"forge/pkg/gateway/dialect"
	"forge/pkg/model"
	"forge/pkg/supervisor/ollama"
)

func memoryOf(address string) model.Setting[ollama.Memory] {
	return model.Setting[ollama.Memory]("ollama at " + address)
}

// chooseModel settles what stands behind the model's door.
func (m *Manager) chooseModel(ctx context.Context, caller Caller, p *plan) (err error) {
	if p.Anthropic != nil {
		caller.Notice("your code will go to Anthropic's API, at " + p.Anthropic.URL + ". Your API key stays outside the sandbox")
		p.server = model.ModelServer{URL: p.Anthropic.URL, Anthropic: true}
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
	fit, err := m.widen(ctx, caller, *p)
	if err != nil {
		return err
	}
	if p.Program.NeedsModel && fit.Window > 0 && fit.Window < ollama.SmallWindow {
		caller.Notice(fmt.Sprintf("%d tokens of context is little for an agent, so it may lose track of its task", fit.Window))
	}
	p.server = model.ModelServer{URL: p.OllamaURL, Runs: fit.Runs, Window: fit.Window}
	go m.load(p.OllamaURL, fit)
	return nil
}

func (m *Manager) widen(ctx context.Context, caller Caller, p plan) (ollama.Fit, error) {
	memory, err := memoryOf(p.OllamaURL).Get(m.Store)
	if err != nil {
		return ollama.Fit{}, err
	}
	if memory.Served == nil {
		memory.Served = map[string]int{}
	}
	fit, err := ollama.Widen(ctx, p.OllamaURL, p.Model, p.Window, &memory, caller)
	return fit, errors.Join(err, memoryOf(p.OllamaURL).Set(m.Store, memory))
}

// load has the model ready by the time that the sandbox is, and corrects what was remembered of its context.
func (m *Manager) load(address string, fit ollama.Fit) {
	served, err := ollama.Load(m.open, address, fit.Runs)
	if err != nil || fit.Digest == "" || served == 0 || served == fit.Window {
		return
	}
	m.Log.Warn("the model's context has changed; the next session will know", "model", fit.Runs, "was", fit.Window, "is", served)
	if memory, err := memoryOf(address).Get(m.Store); err == nil && memory.Served != nil {
		memory.Served[fit.Digest] = served
		_ = memoryOf(address).Set(m.Store, memory)
	}
}

// checkWindow puts it on record if the server gives less context than it was remembered to.
func (s *live) checkWindow(server model.ModelServer) {
	if served, err := ollama.Load(s.working, server.URL, server.Runs); err == nil && served > 0 && served < server.Window {
		s.note(model.ByForge, model.EventSession, model.Allow, server.Runs,
			fmt.Sprintf("Ollama now gives it %d tokens of context, not %d, and cuts longer prompts. Stop and resume to mend that", served, server.Window))
	}
}

// modelDoor returns what a session's gateway may reach. A session that has ended has no key, and gets nothing.
func (m *Manager) modelDoor(record model.Session, keys model.Secrets) gateway.Model {
	server := record.Server
	if server.URL == "" {
		return gateway.Model{}
	}
	if !server.Anthropic {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.queues[server.URL] == nil {
			m.queues[server.URL] = gateway.NewQueue()
		}
		return gateway.Model{URL: server.URL, Transport: m.ollama, Queue: m.queues[server.URL], Rules: dialect.Rules{
			Allows: func(name string) bool { return ollama.SameModel(name, record.Model) || name == server.Runs },
			Hint:   "Use " + record.Model + ".", Runs: server.Runs, Window: cmp.Or(server.Window, ollama.DefaultWindow),
		}}
	}
	if keys.Anthropic == nil {
		return gateway.Model{}
	}
	transport, err := outbound.Transport(keys.Network)
	if err != nil {
		m.Log.Error("cannot reach Anthropic", "session", record.Name, "error", err)
		return gateway.Model{}
	}
	// An alias such as sonnet is the agent's to resolve, so it leaves the choice among Anthropic's models open.
	rules := dialect.Rules{Allows: anthropic.IsModelID, Hint: "Use one of Anthropic's models."}
	if id := strings.TrimSuffix(record.Model, "[1m]"); anthropic.IsModelID(id) {
		rules = dialect.Rules{Allows: func(name string) bool { return name == id }, Hint: "Use " + id + "."}
	}
	// The address is the one stored with the key. After a crash in a resume, the record may hold an earlier one.
	return gateway.Model{URL: keys.Anthropic.URL, Transport: transport, Key: keys.Anthropic.Key, Rules: rules}
}
