package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/model"
)

func targetAt(t *testing.T, server *httptest.Server) model.Cluster {
	t.Helper()
	target := model.Cluster{Kubeconfig: []string{filepath.Join(t.TempDir(), "config")}, Context: "test", Namespace: "forge"}
	config := fmt.Appendf(nil, "contexts: [{name: test, context: {cluster: test}}]\nclusters: [{name: test, cluster: {server: %q}}]\n", server.URL)
	if err := os.WriteFile(target.Kubeconfig[0], config, 0o600); err != nil {
		t.Fatal(err)
	}
	return target
}

func TestAClusterThatRefusesTheUserIsNotGone(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	target := targetAt(t, server)
	if !Answers(t.Context(), target) {
		t.Error("a cluster that refuses counts as gone")
	}
	if server.Close(); Answers(t.Context(), target) {
		t.Error("a cluster that is gone answers")
	}
}

func TestOnlyWhatTheClusterDeniesIsNamedAsMissing(t *testing.T) {
	const denied = `{"spec":{"resourceAttributes":{"verb":"create","group":"","resource":"pods","subresource":"exec","namespace":"forge"}}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		question, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, `{"status": {"allowed": %t}}`, string(question) != denied)
	}))
	defer server.Close()
	connection, err := load(targetAt(t, server))
	if err != nil {
		t.Fatal(err)
	}
	if err := connection.checkAccess(t.Context()); err == nil || !strings.Contains(err.Error(), "does not let you create pods/exec in the namespace forge") {
		t.Errorf("got %v", err)
	}
}
