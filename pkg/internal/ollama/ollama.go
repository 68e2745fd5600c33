// Package ollama chooses a session's model from those that the user has installed.
package ollama

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/pkg/internal/problem"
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

// Choose returns the installed, local model called wanted. With no name it picks one that has tools:
// one that is loaded already, else the newest. needsTools applies to a named model.
func Choose(ctx context.Context, address, wanted string, needsTools bool) (string, error) {
	base, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	transport := Transport()
	defer transport.CloseIdleConnections()
	client := api.NewClient(base, &http.Client{Transport: transport, Timeout: timeout})
	installed, err := client.List(ctx)
	if err != nil {
		return "", problem.Wrap(err, "Ollama does not answer at "+address, "Start it with `ollama serve`, or set FORGE_OLLAMA_URL to where it runs.")
	}
	if wanted == "" {
		return pick(ctx, client, installed.Models)
	}
	if IsCloud(wanted) {
		return "", remote(wanted)
	}
	i := slices.IndexFunc(installed.Models, func(m api.ListModelResponse) bool { return SameModel(m.Name, wanted) })
	if i < 0 {
		return "", problem.New(fmt.Sprintf("Ollama has no model called %s", wanted), fmt.Sprintf("Run `ollama pull %s`, or choose one from `ollama list`.", wanted))
	}
	return wanted, usable(ctx, client, installed.Models[i], needsTools)
}

func pick(ctx context.Context, client *api.Client, installed []api.ListModelResponse) (string, error) {
	loaded := map[string]int{}
	if running, err := client.ListRunning(ctx); err == nil {
		for _, m := range running.Models {
			loaded[m.Name] = 1
		}
	}
	slices.SortStableFunc(installed, func(a, b api.ListModelResponse) int {
		return cmp.Or(loaded[b.Name]-loaded[a.Name], b.ModifiedAt.Compare(a.ModifiedAt))
	})
	for _, candidate := range installed {
		if usable(ctx, client, candidate, true) == nil {
			return candidate.Name, nil
		}
	}
	if len(installed) == 0 {
		return "", problem.New("Ollama has no models", pullAModel)
	}
	return "", problem.New("none of Ollama's models is local and supports tools, which an agent needs", pullAModel)
}

func usable(ctx context.Context, client *api.Client, candidate api.ListModelResponse, needsTools bool) error {
	// Even asking about a cloud model would contact its host.
	if IsCloud(candidate.Name) || candidate.RemoteHost != "" || candidate.RemoteModel != "" {
		return remote(candidate.Name)
	}
	details, err := client.Show(ctx, &api.ShowRequest{Model: candidate.Name})
	switch {
	case err != nil:
		return problem.Wrap(err, "Ollama cannot read the model "+candidate.Name, "Pull it again, or choose another with --model.")
	case details.RemoteHost != "" || details.RemoteModel != "":
		return remote(candidate.Name)
	case needsTools && !slices.Contains(details.Capabilities, model.CapabilityTools):
		return problem.New(fmt.Sprintf("the model %s does not support tools, which an agent needs", candidate.Name), pullAModel)
	}
	return nil
}

func remote(name string) error {
	return problem.New(fmt.Sprintf("the model %s runs on another host, so your code would leave this machine", name), "Choose a local model with --model.")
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
