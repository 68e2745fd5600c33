// Package ollama chooses a session's model from those that the user has installed.
package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/pkg/text/problem"
)

const (
	timeout      = 30 * time.Second
	pullAModel   = "Pull a model that supports tools, such as `ollama pull qwen3-coder`."
	defaultTag   = ":latest"
	cloudTagName = "cloud"
)

// Transport reaches Ollama directly. Prompts hold the user's code, so they never go by a proxy.
// It has no timeout for a reply, because a local model's first token can take half an hour.
func Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy, transport.DisableCompression = nil, true
	return transport
}

// ErrMissing means that a named model is not installed.
var ErrMissing = errors.New("no such model")

var errRemote = errors.New("a remote model")

// connect returns a client, and what releases it. A limit of 0 is none.
func connect(address string, limit time.Duration) (*api.Client, func()) {
	base, _ := url.Parse(address) // The settings have checked it.
	transport := Transport()
	return api.NewClient(base, &http.Client{Transport: transport, Timeout: limit}), transport.CloseIdleConnections
}

// Answers reports whether there is a server at address.
func Answers(ctx context.Context, address string) bool {
	client, done := connect(address, 5*time.Second)
	defer done()
	return client.Heartbeat(ctx) == nil
}

func list(ctx context.Context, client *api.Client, address string) ([]api.ListModelResponse, error) {
	installed, err := client.List(ctx)
	if err != nil {
		return nil, problem.Wrap(err, "Ollama does not answer at "+address,
			"Start it with `ollama serve`, or set FORGE_OLLAMA_URL to where it runs.")
	}
	return installed.Models, nil
}

func find(installed []api.ListModelResponse, name string) (api.ListModelResponse, bool) {
	if i := slices.IndexFunc(installed, func(m api.ListModelResponse) bool { return SameModel(m.Name, name) }); i >= 0 {
		return installed[i], true
	}
	return api.ListModelResponse{}, false
}

// Choose returns the installed, local model called wanted. With no name it picks one that has tools:
// one that is loaded already, else the newest. needsTools applies to a named model.
func Choose(ctx context.Context, address, wanted string, needsTools bool) (string, error) {
	client, done := connect(address, timeout)
	defer done()
	installed, err := list(ctx, client, address)
	switch {
	case err != nil:
		return "", err
	case wanted == "":
		return pick(ctx, client, installed)
	case IsCloud(wanted):
		return "", remote(wanted)
	}
	found, exists := find(installed, wanted)
	if !exists {
		return "", problem.Classed(ErrMissing, problem.New("Ollama has no model called "+wanted,
			fmt.Sprintf("Run `ollama pull %s`, or choose one from `forge models`.", wanted)))
	}
	return wanted, usable(ctx, client, found, needsTools)
}

func pick(ctx context.Context, client *api.Client, installed []api.ListModelResponse) (string, error) {
	running, err := client.ListRunning(ctx)
	loaded := func(m api.ListModelResponse) int {
		if err == nil && slices.ContainsFunc(running.Models, func(r api.ProcessModelResponse) bool {
			return r.Name == m.Name || (strings.HasPrefix(r.Name, derivedPrefix) && strings.HasSuffix(r.Name, fmt.Sprintf("-%.12s", m.Digest)))
		}) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(installed, func(a, b api.ListModelResponse) int {
		return cmp.Or(loaded(b)-loaded(a), b.ModifiedAt.Compare(a.ModifiedAt))
	})
	for _, candidate := range installed {
		if !strings.HasPrefix(candidate.Name, derivedPrefix) && usable(ctx, client, candidate, true) == nil {
			return candidate.Name, nil
		}
	}
	if len(installed) == 0 {
		return "", problem.New("Ollama has no models", pullAModel)
	}
	return "", problem.New("none of Ollama's models is local and supports tools, which an agent needs", pullAModel)
}

// show fails for a model that runs elsewhere. Even asking about a cloud model would contact its host.
func show(ctx context.Context, client *api.Client, candidate api.ListModelResponse) (*api.ShowResponse, error) {
	if IsCloud(candidate.Name) || candidate.RemoteHost != "" || candidate.RemoteModel != "" {
		return nil, remote(candidate.Name)
	}
	details, err := client.Show(ctx, &api.ShowRequest{Model: candidate.Name})
	switch {
	case err != nil:
		return nil, problem.Wrap(err, "Ollama cannot read the model "+candidate.Name, "Pull it again, or choose another with --model.")
	case details.RemoteHost != "" || details.RemoteModel != "":
		return nil, remote(candidate.Name)
	}
	return details, nil
}

func usable(ctx context.Context, client *api.Client, candidate api.ListModelResponse, needsTools bool) error {
	details, err := show(ctx, client, candidate)
	if err == nil && needsTools && !slices.Contains(details.Capabilities, model.CapabilityTools) {
		return problem.New(fmt.Sprintf("the model %s does not support tools, which an agent needs", candidate.Name), pullAModel)
	}
	return err
}

func remote(name string) error {
	cause := fmt.Sprintf("the model %s runs on another host, so your code would leave this machine", name)
	return problem.Classed(errRemote, problem.New(cause, "Choose a local model with --model."))
}

// IsCloud reports whether Ollama would send a request for name to its own servers.
func IsCloud(name string) bool {
	name = strings.ToLower(name)
	tag := strings.TrimSpace(name[strings.LastIndex(name, ":")+1:])
	return strings.Contains(name, ":") && (tag == cloudTagName || strings.HasSuffix(tag, "-"+cloudTagName))
}

// SameModel reports whether two names mean one model.
func SameModel(a, b string) bool {
	normal := func(name string) string { return strings.TrimSuffix(strings.Map(lowerASCII, name), defaultTag) }
	return normal(a) == normal(b)
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
