package gateway

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"forge/pkg/internal/ollama"
)

const forCoder = `{"model":"coder"}`

// modelDoor is a gateway in front of a stand-in for Ollama.
type modelDoor struct {
	*Gateway
	server    *httptest.Server
	forwarded atomic.Int64
}

func openModelDoor(t *testing.T, model string, upstream http.HandlerFunc) *modelDoor {
	t.Helper()
	door := &modelDoor{}
	behind := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		door.forwarded.Add(1)
		upstream(w, r)
	}))
	t.Cleanup(behind.Close)
	door.Gateway = New(Session{Name: "ann", Model: model, OllamaURL: behind.URL, Ollama: ollama.Transport()}, slog.New(slog.DiscardHandler))
	door.server = httptest.NewServer(door.routes())
	t.Cleanup(door.server.Close)
	return door
}

// reply is a response whose body closes with the test.
type reply struct {
	status int
	header http.Header
	body   *bufio.Reader
}

// send makes a request such as "POST /api/chat".
func (d *modelDoor) send(t *testing.T, route, body string, header http.Header) reply {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, d.server.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = header
	res, err := d.server.Client().Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = res.Body.Close() })
	return reply{res.StatusCode, res.Header, bufio.NewReader(res.Body)}
}

func (r reply) wantRefusal(t *testing.T, status int, rule string) {
	t.Helper()
	var refused struct {
		Error struct{ Type, Message string }
	}
	if err := json.NewDecoder(r.body).Decode(&refused); err != nil || r.status != status || refused.Error.Type != "forge_"+rule || refused.Error.Message == "" {
		t.Errorf("got %d %+v, %v; want %d by the rule %s", r.status, refused, err, status, rule)
	}
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(w, io.MultiReader(strings.NewReader(r.RequestURI+" "), r.Body))
}

func TestOnlyInferenceRoutesReachOllama(t *testing.T) {
	door := openModelDoor(t, "coder", echoRequest)
	for _, route := range []string{
		"POST /api/pull", "POST /api/push", "POST /api/create", "POST /api/copy", "DELETE /api/delete", "POST /api/show", "GET /api/tags",
		"POST /api/experimental/web_search", "GET /api/chat", "POST /api/chat/", "POST /api/chat%2f..%2fpull", "POST /API/CHAT",
	} {
		door.send(t, route, forCoder, http.Header{}).wantRefusal(t, http.StatusForbidden, "route")
	}
	door.send(t, "POST /v1/messages/count_tokens", forCoder, http.Header{}).wantRefusal(t, http.StatusNotFound, "route")
	if n := door.forwarded.Load(); n != 0 {
		t.Errorf("%d refused requests reached Ollama", n)
	}
	for _, path := range inferenceRoutes() {
		got, err := io.ReadAll(door.send(t, "POST "+path+"?beta=true", forCoder, http.Header{}).body)
		if err != nil || string(got) != path+" "+forCoder {
			t.Errorf("%s reached Ollama as %q, %v", path, got, err)
		}
	}
}

func TestARefusedBodyDoesNotReachOllama(t *testing.T) {
	door, modelless := openModelDoor(t, "coder", echoRequest), openModelDoor(t, "", echoRequest)
	for range maxHeldBodies {
		door.send(t, "POST /api/chat", `{"model":"other"}`, http.Header{}).wantRefusal(t, http.StatusForbidden, "model")
	}
	door.send(t, "POST /api/chat", forCoder, http.Header{"Content-Encoding": {"zstd"}}).wantRefusal(t, http.StatusBadRequest, "malformed")
	door.send(t, "POST /api/chat", forCoder+strings.Repeat(" ", maxModelRequest), http.Header{}).wantRefusal(t, http.StatusBadRequest, "malformed")
	modelless.send(t, "POST /api/chat", `{"model":""}`, http.Header{}).wantRefusal(t, http.StatusForbidden, "model")
	if got := door.send(t, "POST /api/chat", forCoder, http.Header{}); got.status != http.StatusOK || door.forwarded.Load() != 1 || modelless.forwarded.Load() != 0 {
		t.Errorf("the allowed request got %d, and %d reached Ollama", got.status, door.forwarded.Load()+modelless.forwarded.Load())
	}
}

func TestHeadersCrossInNeitherDirection(t *testing.T) {
	door := openModelDoor(t, "coder", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Set-Cookie", "a=b")
		w.WriteHeader(http.StatusTeapot)
		_ = r.Header.Write(w)
	})
	header := http.Header{}
	for _, name := range []string{"Authorization", "Cookie", "X-Api-Key", "X-Forwarded-For", "Content-Type", "User-Agent", "Origin"} {
		header.Set(name, "sandbox")
	}
	got := door.send(t, "POST /v1/messages", forCoder, header)
	seen, err := io.ReadAll(got.body)
	if err != nil || strings.Contains(string(seen), "sandbox") || !strings.Contains(string(seen), "Content-Type: application/json") {
		t.Errorf("Ollama saw %q, %v", seen, err)
	}
	if got.status != http.StatusTeapot || got.header.Get("Content-Type") != "text/event-stream" || got.header.Get("Set-Cookie") != "" {
		t.Errorf("the sandbox saw %d %v", got.status, got.header)
	}
}

// lineThen answers with one line, and goes on only when rest returns.
func lineThen(rest http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "first\n")
		_ = http.NewResponseController(w).Flush()
		rest(w, r)
	}
}

func (d *modelDoor) readFirstLine(t *testing.T) io.Reader {
	t.Helper()
	body := d.send(t, "POST /api/chat", forCoder, http.Header{}).body
	if line, err := body.ReadString('\n'); line != "first\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	return body
}

func TestRepliesStreamAndAPartIsNotTakenForTheWhole(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		proceed := make(chan struct{})
		rest := openModelDoor(t, "coder", lineThen(func(w http.ResponseWriter, _ *http.Request) {
			if <-proceed; crashes {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, "last")
		})).readFirstLine(t)
		close(proceed)
		if got, err := io.ReadAll(rest); (err != nil) != crashes || !crashes && string(got) != "last" {
			t.Errorf("with a crash %t, got %q, %v", crashes, got, err)
		}
	}
}

func TestCloseModelEndsRepliesAndRefusesMore(t *testing.T) {
	released := make(chan struct{}, 1)
	door := openModelDoor(t, "coder", lineThen(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		released <- struct{}{}
	}))
	rest := door.readFirstLine(t)
	door.CloseModel()
	<-released
	if _, err := io.ReadAll(rest); err == nil {
		t.Error("the reply ended as if it were whole")
	}
	door.send(t, "POST /api/chat", forCoder, http.Header{}).wantRefusal(t, http.StatusForbidden, "model")
	if n := door.forwarded.Load(); n != 1 {
		t.Errorf("%d requests reached Ollama", n)
	}
}
