package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gateway"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

// probeScript prints one NAME=VALUE line for each fact. Its argument is the port of a listener on the host.
// gVisor may have no /sys, and no NoNewPrivs line.
const probeScript = limitsScript + `
echo "uid=$(id -u)"
echo "capabilities=$(sed -n 's/^CapBnd:\s*//p' /proc/self/status)"
echo "no-new-privileges=$({ cat /proc/self/status; setpriv --dump; } 2>/dev/null | sed -nE 's/^(NoNewPrivs|no_new_privs):\s*//p' | head -n 1)"
echo "interfaces=$(for name in $(sed -n 's/:.*//p' /proc/net/dev); do grep -qsx down "/sys/class/net/$name/operstate" || echo "$name"; done | sort | xargs)"
echo "routes=$(tail -n +2 /proc/net/route | wc -l)"
echo "host=$( (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null && echo reached || echo unreachable)"
echo "door=$(curl -s -m 30 -o /dev/null -w '%{http_code}' -d '{}' ` + guestapi.DoorURL + `/api/pull)"`

// Probe starts a real sandbox, and reports from inside it whether it is sealed and which limits hold.
func (m *Manager) Probe(ctx context.Context, image string, limits model.Limits) ([]api.Finding, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	// Unless the listener can be reached from here, failing to reach it from inside shows nothing.
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	s, err := m.reserve(model.Session{
		Name: "doctor-" + strings.ToLower(rand.Text()[:8]), State: model.Starting, Workspace: model.WorkspaceUnsaved, Engine: m.Address(), Image: image, Spec: model.Spec{Limits: limits},
	})
	if err != nil {
		return nil, err
	}
	defer s.forget()
	s.gateway = gateway.New(gateway.Session{Name: s.name, Repository: s.repository, Budget: gateway.NewMeter(nil, budget.Amounts{}, nil), Record: func(model.Event) {}, Ready: m.Audit.Ready})
	if err := s.runContainer(ctx); err != nil {
		return nil, err
	}
	s.openDoor()
	printed, err := m.sandboxes.Output(ctx, containerName(s.name), "bash", "-c", probeScript, "probe", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err != nil {
		return nil, err
	}
	if m.Cluster != nil {
		return forPod(judgeProbe(printed, nil, limits)), m.measured(limits).Set(m.Store, judgeLimits(factsOf(printed), limits))
	}
	mounts, err := m.Engine.Mounts(ctx, containerName(s.name))
	return judgeProbe(printed, mounts, limits), errors.Join(err, m.measured(limits).Set(m.Store, judgeLimits(factsOf(printed), limits)))
}

func factsOf(printed string) map[string]string {
	facts := map[string]string{}
	for line := range strings.Lines(printed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[name] = value
	}
	return facts
}

func judgeProbe(printed string, mounts []string, limits model.Limits) []api.Finding {
	facts := factsOf(printed)
	sealed := func(name string, holds bool, good, bad string) api.Finding {
		if holds {
			return api.Finding{Name: name, State: api.Pass, Detail: good}
		}
		return api.Finding{Name: name, State: api.Fail, Detail: bad, Remedy: "Do not run an agent on this engine. Try another, and report this: see SECURITY.md."}
	}
	return []api.Finding{
		sealed("privileges", facts["uid"] == "1000" && facts["capabilities"] == "0000000000000000" && facts["no-new-privileges"] == "1",
			"not root, no capabilities, and no way to gain any",
			fmt.Sprintf("uid %s, capabilities %s, no-new-privileges %s", facts["uid"], facts["capabilities"], facts["no-new-privileges"])),
		sealed("mounts", !slices.Contains(mounts, "bind"), "nothing of the host is mounted", "a folder of the host is mounted"),
		sealed("network", facts["interfaces"] == "lo" && facts["routes"] == "0" && facts["host"] == "unreachable",
			"loopback only, with no route; a listener on this machine cannot be reached",
			fmt.Sprintf("interfaces %q, %s routes, and this machine is %s", facts["interfaces"], facts["routes"], facts["host"])),
		sealed("gateway", facts["door"] == "403", "it answers, and refuses a model pull", "a model pull was answered with "+facts["door"]),
		judgeLimits(facts, limits).check(),
	}
}
