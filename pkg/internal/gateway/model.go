package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/docker/go-units"
)

const (
	maxModelRequest = 32 * units.MiB
	maxHeldBodies   = 4
)

// inferenceRoutes are Ollama's routes that only run a model. The others change the server, or reach the internet.
func inferenceRoutes() []string {
	return []string{
		"/api/chat", "/api/generate", "/api/embed", "/api/embeddings",
		"/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/responses", "/v1/messages",
	}
}

func (g *Gateway) infer(w http.ResponseWriter, r *http.Request, path string) error {
	if g.session.Model == "" {
		return refuse("model", "this session has no model", "Start one with --model.")
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(g.modelOpen, cancel)()
	reply, err := g.forwardInference(ctx, w, r, path)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	w.Header().Set("Content-Type", reply.Header.Get("Content-Type"))
	w.WriteHeader(reply.StatusCode)
	stream(w, reply.Body)
	return nil
}

// forwardInference keeps its turn until Ollama starts to answer, because the body is in memory until then.
func (g *Gateway) forwardInference(ctx context.Context, w http.ResponseWriter, r *http.Request, path string) (*http.Response, error) {
	ending := refuse("model", "this session is ending", "Stop.")
	release, err := g.prompts.take(ctx)
	if err != nil {
		return nil, ending
	}
	defer release()
	if r.Header.Get("Content-Encoding") != "" {
		return nil, malformed("a compressed request cannot be checked", "Send it plain.")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxModelRequest))
	if err != nil {
		return nil, malformed("the request cannot be read: "+err.Error(), fmt.Sprintf("Keep it below %d MiB.", maxModelRequest/units.MiB))
	}
	if refusal := checkInference(body, g.session.Model); refusal != nil {
		return nil, refusal
	}
	if g.modelOpen.Err() != nil {
		return nil, ending
	}
	upstream, err := http.NewRequestWithContext(ctx, http.MethodPost, g.session.OllamaURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	upstream.Header.Set("Content-Type", "application/json")
	reply, err := g.session.Ollama.RoundTrip(upstream)
	if err != nil && g.modelOpen.Err() != nil {
		return nil, ending
	}
	if err != nil {
		return nil, fmt.Errorf("the model's server does not answer: %w", err)
	}
	return reply, nil
}
