package docker

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"forge/pkg/model"
	"forge/pkg/sandbox"
)

// The engine is a stand-in, because the refusal needs cgroup v2 under a systemd that delegates no CPU controller.
func TestOnlyAMissingCPUControllerCostsTheCPULimit(t *testing.T) {
	for refusal, want := range map[string]string{
		"crun: the requested cgroup controller `cpu` is not available": "[1000000000 0] false",
		"no space left on device":                                      "[1000000000] true",
	} {
		var asked []int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch path.Base(r.URL.Path) {
			case "info":
				_, _ = io.WriteString(w, `{"OSType": "linux", "NCPU": 2, "CpuCfsQuota": true, "SecurityOptions": ["name=rootless"]}`)
			case "create":
				var request struct{ HostConfig struct{ NanoCpus int64 } }
				_ = json.NewDecoder(r.Body).Decode(&request)
				asked = append(asked, request.HostConfig.NanoCpus)
				_, _ = io.WriteString(w, `{"Id": "made"}`)
			case "start":
				if asked[len(asked)-1] > 0 {
					http.Error(w, refusal, http.StatusInternalServerError)
				}
			}
		}))
		defer server.Close()
		engine, err := Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
		if err != nil {
			t.Fatal(err)
		}
		_, err = engine.Run(t.Context(), sandbox.Spec{Name: "one", Limits: model.Limits{CPUs: 1}})
		if got := fmt.Sprint(asked, " ", err != nil); got != want {
			t.Errorf("after %q, the limits asked for and the failure are %s, want %s: %v", refusal, got, want, err)
		}
	}
}
