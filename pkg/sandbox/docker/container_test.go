package docker

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// describedEngine stands in for an engine on a machine that the tests do not have.
type describedEngine struct {
	// name is its component's, and info holds more fields of its answer to /info.
	name, info string
	// refuse returns why a container does not start, or "".
	refuse  func(container.HostConfig) string
	created []container.HostConfig
	// buildVolumes are those of the last build.
	buildVolumes []string
}

func (d *describedEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path.Base(r.URL.Path) {
	case "info":
		_, _ = fmt.Fprintf(w, `{"OSType": "linux", "NCPU": 2, %s}`, d.info)
	case "version":
		_, _ = fmt.Fprintf(w, `{"Components": [{"Name": %q}]}`, d.name)
	case "create":
		var request struct{ HostConfig container.HostConfig }
		_ = json.NewDecoder(r.Body).Decode(&request)
		d.created = append(d.created, request.HostConfig)
		_, _ = io.WriteString(w, `{"Id": "made"}`)
	case "build":
		d.buildVolumes = r.URL.Query()["volume"]
	case "start":
		if d.refuse == nil {
			return
		}
		if reason := d.refuse(d.created[len(d.created)-1]); reason != "" {
			http.Error(w, reason, http.StatusInternalServerError)
		}
	}
}

func (d *describedEngine) connect(t *testing.T) (*Engine, error) {
	server := httptest.NewServer(d)
	t.Cleanup(server.Close)
	return Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
}

func (d *describedEngine) run(t *testing.T, spec sandbox.Spec) error {
	t.Helper()
	engine, err := d.connect(t)
	if err != nil {
		t.Fatal(err)
	}
	_, err = engine.Run(t.Context(), spec)
	return err
}

func TestTheCPULimitIsAskedForWhereverItCanHold(t *testing.T) {
	const v1, v2 = `"CgroupVersion": "1"`, `"CgroupVersion": "2"`
	for _, test := range []struct{ name, info, refusal, want string }{
		{"Engine", v2 + `, "CpuCfsQuota": true`, "", "[1000000000] false"},
		{"Engine", v2, "", "[0] false"},
		{"Podman Engine", v1, "", "[0] false"},
		{"Podman Engine", v2, "", "[1000000000] false"},
		{"Podman Engine", v2, "crun: the requested cgroup controller `cpu` is not available", "[1000000000 0] false"},
		{"Podman Engine", v2, "no space left on device", "[1000000000] true"},
	} {
		engine := describedEngine{name: test.name, info: test.info, refuse: func(host container.HostConfig) string {
			if host.NanoCPUs == 0 {
				return ""
			}
			return test.refusal
		}}
		err := engine.run(t, sandbox.Spec{Name: "one", Trusted: true, Limits: model.Limits{CPUs: 1}})
		var asked []int64
		for _, host := range engine.created {
			asked = append(asked, host.NanoCPUs)
		}
		if got := fmt.Sprint(asked, " ", err != nil); got != test.want {
			t.Errorf("%+v: the limits asked for and the failure are %s: %v", test, got, err)
		}
	}
}

func TestDockerFromTheSnapIsRefusedWithARemedy(t *testing.T) {
	for root, refused := range map[string]bool{"/var/snap/docker/common/var-lib-docker": true, "/var/lib/docker": false} {
		_, err := (&describedEngine{name: "Engine", info: fmt.Sprintf(`"DockerRootDir": %q`, root)}).connect(t)
		if (err != nil) != refused || refused && !strings.Contains(problem.From(err).Remedy, "Install Docker") {
			t.Errorf("with its data in %s, got %v", root, err)
		}
	}
}

func TestOnlyPodmanHasThePlaceOfItsSecretsTaken(t *testing.T) {
	for name, want := range map[string]bool{"Engine": false, "Podman Engine": true} {
		described := describedEngine{name: name, info: `"CgroupVersion": "2"`}
		engine, err := described.connect(t)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := engine.Run(t.Context(), sandbox.Spec{Name: "one", Trusted: true, Sidecars: []sandbox.Sidecar{{Name: "db"}}}); err != nil {
			t.Fatal(err)
		}
		built, err := engine.client.ImageBuild(t.Context(), strings.NewReader(""), build.ImageBuildOptions{})
		if err != nil {
			t.Fatal(err)
		}
		_ = built.Body.Close()
		got := []bool{strings.Contains(fmt.Sprint(described.buildVolumes), ":/run/secrets:ro")}
		for _, host := range described.created {
			got = append(got, host.Tmpfs["/run/secrets"] != "")
		}
		if fmt.Sprint(got) != fmt.Sprint([]bool{want, want, want}) {
			t.Errorf("%s: in a build, a sandbox and a service, it is taken: %v", name, got)
		}
	}
}
