// Package scripted is a model server that speaks Ollama's API and answers from
// a script, so that a real agent can be driven with no trained model.
package scripted

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// version is the Ollama release whose types the server answers with.
const version = "0.40.4"

// Request is a request as it arrived, whether or not it was served.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         []byte
	Time         time.Time
}

// Server is a running scripted server. Several sessions may share one.
type Server struct {
	models []Model
	script []Step
	url    string
	http   *http.Server

	mu       sync.Mutex
	requests []Request
	results  []toolResult
	loaded   []Model
	cues     []cue
}

// Start serves the models on a free loopback port. They all follow the same script.
func Start(models []Model, script ...Step) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model server: %w", err)
	}
	s := &Server{
		models: slices.Clone(models),
		script: slices.Clone(script),
		url:    "http://" + listener.Addr().String(),
	}
	s.http = &http.Server{Handler: s.record(checkHost(s.routes())), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// URL is the server's address, in the form that OLLAMA_HOST takes.
func (s *Server) URL() string { return s.url }

// Close stops the server. What it recorded stays readable.
func (s *Server) Close() { _ = s.http.Close() }

// Requests returns every request so far, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "Ollama is running")
	})
	mux.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, versionResponse{Version: version})
	})
	mux.HandleFunc("GET /api/tags", s.tags)
	mux.HandleFunc("GET /api/ps", s.ps)
	mux.HandleFunc("POST /api/show", s.show)
	mux.HandleFunc("POST /api/generate", s.generate)
	mux.HandleFunc("POST /v1/messages", s.messages)
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("POST /v1/responses", s.responses)
	mux.HandleFunc("/", http.NotFound)
	return mux
}

func (s *Server) record(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, Request{Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone(), Body: body, Time: time.Now()})
		s.mu.Unlock()
		if err != nil {
			writeJSON(w, http.StatusBadRequest, errorResponse{Error: err.Error()})
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}
