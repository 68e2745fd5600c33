package docker

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"forge/pkg/model"
)

// The name is short, because it is part of the socket's path.
func TestRememberedImages(t *testing.T) {
	const containerd = "io.containerd.snapshotter.v1"
	for _, c := range []struct {
		version, store string
		remembers      bool
	}{{"1.51", containerd, true}, {"1.47", containerd, false}, {"1.51", "", false}} {
		var asked atomic.Int64
		reports := make(chan string)
		listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
		if err != nil {
			t.Fatal(err)
		}
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Api-Version", c.version)
			switch path.Base(r.URL.Path) {
			case "info":
				_, _ = fmt.Fprintf(w, `{"OSType": "linux", "DriverStatus": [["driver-type", %q]]}`, c.store)
			case "json":
				_, _ = fmt.Fprintf(w, `{"Id": "%d"}`, asked.Add(1))
			case "events":
				w.(http.Flusher).Flush()
				_, _ = fmt.Fprint(w, <-reports)
			}
		})}
		go func() { _ = server.Serve(listener) }()
		engine, err := Connect(t.Context(), model.Endpoint{Host: "unix://" + listener.Addr().String()}, "test")
		if err != nil {
			t.Fatal(err)
		}
		id := func() string {
			found, _ := engine.ImageID(t.Context(), "image")
			return found
		}
		// An empty report ends the line.
		for _, report := range []string{`{"Type": "image"}`, ""} {
			first := id()
			if same := id() == first; same != c.remembers {
				t.Fatalf("%+v: that the answer is remembered is %t", c, same)
			}
			if c.remembers {
				reports <- report
			}
			for began := time.Now(); id() == first; time.Sleep(time.Millisecond) {
				if time.Since(began) > time.Minute {
					t.Fatalf("the answer outlasts the report %q", report)
				}
			}
		}
		close(reports)
		_, _ = engine.Close(), server.Close()
	}
}
