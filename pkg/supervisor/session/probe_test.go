package session

import (
	"fmt"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

func TestEachBrokenWallFailsItsOwnCheck(t *testing.T) {
	const sound = "uid=1000\ncapabilities=0000000000000000\nno-new-privileges=1\ninterfaces=lo\nroutes=0\nhost=unreachable\ndoor=403\nmemory=1024\nprocesses=64\nCPU=200000 100000\n"
	troubled := func(printed string, mounts ...string) string {
		var names []string
		for _, check := range judgeProbe(printed, mounts, model.Limits{Memory: 1024, PIDs: 64}, sandbox.Traits{LimitsRemedy: "Delegate them."}) {
			if check.State != api.Pass {
				names = append(names, check.Name)
			}
		}
		return strings.Join(names, " ")
	}
	for fact, want := range map[string]string{
		"": "", "uid=0": "privileges", "capabilities=00000000a80425fb": "privileges", "no-new-privileges=0": "privileges",
		"interfaces=eth0 lo": "network", "routes=2": "network", "host=reached": "network", "door=200": "gateway",
		"memory=max": "limits", "memory=9223372036854771712": "limits", "processes=": "limits", "CPU=-1": "limits",
	} {
		if got := troubled(sound + fact); got != want {
			t.Errorf("with %q, got %q, want %q", fact, got, want)
		}
	}
	if got := troubled("", "/mnt"); got != "privileges mounts network gateway limits" {
		t.Errorf("with no facts and a mount, got %q", got)
	}
}

func TestGVisorHidesSomeLimitsAndShowsItsMemory(t *testing.T) {
	limits := model.Limits{Memory: 1 << 20, PIDs: 64}
	for printed, want := range map[string]string{
		"gVisor=1\ntotal=1024 kB": "[] [CPU processes]", "gVisor=1\ntotal=2048 kB": "[memory] [CPU processes]",
		"gVisor=0\ntotal=1024 kB": "[CPU memory processes] []", "gVisor=1\nmemory=1024\nCPU=50000\nprocesses=64": "[] []",
	} {
		if found := judgeLimits(factsOf(printed), limits); fmt.Sprint(found.Ignored, " ", found.Hidden) != want {
			t.Errorf("with %q, got %+v, want %s", printed, found, want)
		}
	}
}

// An image that a repository chose can print anything.
func FuzzProbe(f *testing.F) {
	f.Add("uid=1000\ncapabilities=0000000000000000\nno-new-privileges=1\nmemory=1024\nprocesses=64\nCPU=1 2\n")
	f.Add("gVisor=1\r\ntotal=1 kB\n=\nuid")
	f.Fuzz(func(t *testing.T, printed string) {
		needs := map[string]string{"privileges": "uid=1000", "network": "interfaces=lo", "gateway": "door=403", "limits": "processes="}
		for _, finding := range judgeProbe(printed, nil, model.Limits{Memory: 1024, PIDs: 64}, sandbox.Traits{}) {
			if finding.State == api.Pass && !strings.Contains(printed, needs[finding.Name]) {
				t.Errorf("%s passes without %s", finding.Name, needs[finding.Name])
			}
		}
	})
}
