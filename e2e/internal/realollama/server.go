// Package realollama runs a real Ollama for a test, with two tiny models of random weights.
package realollama

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"forge/e2e/internal/ports"
	"forge/e2e/testenv"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
)

// Server is an Ollama that lives as long as its test.
type Server struct {
	url *url.URL
}

// Start runs the binary that E2E_OLLAMA names, with ToolModel and PlainModel installed.
func Start(t testing.TB) *Server {
	t.Helper()
	binary := testenv.Component(t, "E2E_OLLAMA")
	s := &Server{url: &url.URL{Scheme: "http", Host: freeAddress(t)}}
	exited := run(t, binary, s.url.Host)

	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	client := api.NewClient(s.url, http.DefaultClient)
	if err := awaitReady(ctx, client, exited); err != nil {
		t.Fatalf("start Ollama: %v", err)
	}
	if err := createModels(ctx, client); err != nil {
		t.Fatal(err)
	}
	return s
}

// URL is the server's address, in the form that OLLAMA_HOST takes.
func (s *Server) URL() string { return s.url.String() }

// freeAddress picks the port for Ollama, which cannot be handed a listener.
func freeAddress(t testing.TB) string {
	t.Helper()
	port, err := ports.Free()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// run starts the process and ends it with the test. The channel closes when it exits.
func run(t testing.TB, binary, address string) <-chan struct{} {
	t.Helper()
	home := t.TempDir()
	log, err := os.CreateTemp(home, "log")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()

	// The test's context would end it before the clean-ups that may still need it.
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, binary, "serve") // #nosec G204 G702 -- the tester names the binary
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"OLLAMA_HOST=" + address,
		"OLLAMA_MODELS=" + filepath.Join(home, "models"),
		"OLLAMA_NO_CLOUD=1",
	}
	cmd.Stdout, cmd.Stderr = log, log
	// Interrupted, Ollama ends its model runners; killed, it would leave them.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		stop()
		t.Fatalf("start Ollama: %v", err)
	}

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		stop()
		<-exited
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("Ollama's log:\n%s", text)
		}
	})
	return exited
}

func awaitReady(ctx context.Context, client *api.Client, exited <-chan struct{}) error {
	for client.Heartbeat(ctx) != nil {
		select {
		case <-exited:
			return errors.New("it exited before answering")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
