package ollama

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/pkg/text/problem"
)

type installed struct {
	name                    string
	noTools, loaded, broken bool
	// listedHost and shownHost are where Ollama's two routes say that the model runs.
	listedHost, shownHost string
}

// serve stands in for an Ollama that has models, oldest first.
func serve(t *testing.T, models ...installed) *httptest.Server {
	t.Helper()
	var list api.ListResponse
	var running api.ProcessResponse
	for i, m := range models {
		list.Models = append(list.Models, api.ListModelResponse{Name: m.name, RemoteHost: m.listedHost, ModifiedAt: time.Unix(int64(i), 0)})
		if m.loaded {
			running.Models = append(running.Models, api.ProcessModelResponse{Name: m.name})
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/tags", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(list) })
	mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(running) })
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		var request api.ShowRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		m := models[slices.IndexFunc(models, func(m installed) bool { return m.name == request.Model })]
		if m.listedHost != "" || strings.HasSuffix(m.name, "cloud") {
			t.Errorf("asking about %s would have contacted its host", m.name)
		}
		details := api.ShowResponse{RemoteHost: m.shownHost}
		if !m.noTools {
			details.Capabilities = []model.Capability{model.CapabilityTools}
		}
		if m.broken {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_ = json.NewEncoder(w).Encode(details)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func unusable() []installed {
	return []installed{
		{name: "embed:latest", noTools: true, loaded: true}, {name: "big:120b-cloud"}, {name: "broken:latest", broken: true},
		{name: "listed:latest", listedHost: "https://far.test"}, {name: "shown:latest", shownHost: "https://far.test"},
	}
}

func TestWithNoNameTheLoadedThenTheNewestIsPicked(t *testing.T) {
	for want, models := range map[string][]installed{
		"new:1": {{name: "old:1"}, {name: "new:1"}},
		"old:1": {{name: "old:1", loaded: true}, {name: "new:1"}},
	} {
		if got, err := Choose(t.Context(), serve(t, append(models, unusable()...)...).URL, "", true); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestANamedModelIsTaken(t *testing.T) {
	address := serve(t, append(unusable(), installed{name: "coder:latest"})...).URL
	for name, needsTools := range map[string]bool{"coder": true, "Coder:LATEST": true, "embed": false} {
		if got, err := Choose(t.Context(), address, name, needsTools); got != name || err != nil {
			t.Errorf("%s gave %s, %v", name, got, err)
		}
	}
}

func TestEachFailureHasItsCauseAndARemedy(t *testing.T) {
	notOllama := httptest.NewServer(http.NotFoundHandler())
	defer notOllama.Close()
	poor := serve(t, unusable()...).URL
	for _, c := range []struct{ address, name, cause string }{
		{notOllama.URL, "", "does not answer at " + notOllama.URL},
		{serve(t).URL, "", "has no models"},
		{poor, "", "none of Ollama's models"},
		{poor, "absent", "no model called absent"},
		{poor, "embed", "does not support tools"},
		{poor, "broken", "cannot read the model"},
		{poor, "big:120b-cloud", "another host"},
		{poor, "absent:cloud", "another host"},
		{poor, "listed", "another host"},
		{poor, "shown", "another host"},
	} {
		if _, err := Choose(t.Context(), c.address, c.name, true); err == nil || !strings.Contains(err.Error(), c.cause) || problem.From(err).Remedy == "" {
			t.Errorf("%q gave %v; want %q", c.name, err, c.cause)
		}
	}
}

func TestIsCloud(t *testing.T) {
	for name, want := range map[string]bool{
		"a:cloud": true, " a:CLOUD ": true, "a: cloud": true, "a:8b-cloud": true, "a:8b:cloud": true,
		"cloud": false, "a-cloud": false, "cloud:8b": false, "a:cloudy": false,
	} {
		if IsCloud(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestSameModel(t *testing.T) {
	for name, want := range map[string]bool{
		"kimi": true, "KIMI:Latest": true,
		"kimi:8b": false, "kimi:cloud": false, "kimi:latest:cloud": false, "ann/kimi": false, "kim": false, "\u212aimi": false, "": false,
	} {
		if SameModel(name, "kimi:latest") != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestPromptsNeverGoByAProxy(t *testing.T) {
	if Transport().Proxy != nil {
		t.Error("the transport consults a proxy")
	}
}
