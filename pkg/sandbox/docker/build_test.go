package docker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"forge/pkg/model"
)

func TestBuildKitBuildsWhereItIsOfferedAndCanDoTheJob(t *testing.T) {
	for _, c := range []struct {
		offered, network, arch, runtime string
		speaksHTTP2                     bool
		want                            string
	}{
		{"2", "none", "amd64", "runc", true, "Solve"},
		{"2", "host", "amd64", "runc", true, "build"},
		{"1", "none", "amd64", "runc", true, "build"},
		{"", "none", "amd64", "runc", true, "build"},
		{"2", "ours", "amd64", "runc", true, "build"},
		{"2", "none", "amd64", "runsc", true, "build"},
		{"2", "none", "arm64", "runc", true, "build"},
		{"2", "none", "amd64", "runc", false, "build"},
	} {
		var used atomic.Value
		// This engine has no /grpc, as one after API 1.53 may not.
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Builder-Version", c.offered)
			w.Header().Set("Grpc-Status", "0")
			if path.Base(r.URL.Path) == "Solve" && c.network == "host" {
				w.Header().Set("Grpc-Status", "2") // This BuildKit refuses the host's network.
			}
			switch last := path.Base(r.URL.Path); last {
			case "grpc":
				w.WriteHeader(http.StatusNotFound)
			case "info":
				_, _ = fmt.Fprintf(w, `{"OSType": "linux", "Architecture": "x86_64", "DefaultRuntime": %q}`, c.runtime)
			case "json":
				_, _ = fmt.Fprintf(w, `{"Architecture": %q}`, c.arch)
			case "Solve", "build":
				used.Store(last)
			}
		}))
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetUnencryptedHTTP2(c.speaksHTTP2)
		server.Start()
		defer server.Close()
		engine, err := Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
		if err == nil {
			err = engine.Build(t.Context(), Build{Tag: "image:1", Parent: "parent:1", Network: c.network}, func(string) {})
		}
		if err != nil || used.Load() != c.want {
			t.Errorf("%+v: used %v, %v", c, used.Load(), err)
		}
	}
}

func followText(messages string) (lines []string, err error) {
	err = follow(io.NopCloser(strings.NewReader(messages)), func(line string) { lines = append(lines, line) })
	return lines, err
}

func TestAFailureIsReadFromEitherField(t *testing.T) {
	for messages, want := range map[string]string{
		`{"errorDetail": {"code": 1, "message": "new"}}`:      "new",
		`{"stream": "x"} {"error": "old"}`:                    "old",
		`{"errorDetail": {"message": "new"}, "error": "old"}`: "new",
		`{"stream": "error"}`:                                 "<nil>",
	} {
		if _, err := followText(messages); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", messages, err)
		}
	}
}

func TestAPullShowsATotalOnlyOnceItIsKnown(t *testing.T) {
	lines, err := followText(`{"id": "a", "status": "Pulling fs layer"} {"id": "b", "status": "Pulling fs layer"}
		{"id": "c", "status": "Pulling fs layer"} {"id": "c", "status": "Download complete"}
		{"id": "a", "status": "Downloading", "progressDetail": {"current": 1000000, "total": 5000000}}
		{"id": "b", "status": "Downloading", "progressDetail": {"current": 1000000, "total": 3000000}}
		{"id": "a", "status": "Download complete"} {"id": "b", "status": "Download complete"}
		{"id": "a", "status": "Extracting", "progressDetail": {"current": 1, "units": "s"}}`)
	if want := []string{"1MB", "2MB of 8MB", "6MB of 8MB", "8MB, download complete", "8MB, extracting"}; err != nil || !slices.Equal(lines[4:], want) {
		t.Errorf("got %q, %v", lines, err)
	}
}
