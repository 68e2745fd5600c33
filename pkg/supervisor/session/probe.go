package session

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/mounts"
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
func (c *Checker) Probe(ctx context.Context, image string, limits model.Limits) (findings []api.Finding, err error) {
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
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)

	err = c.scratch.inBox(ctx, "doctor", func(ctx context.Context, box *sandbox.Box) error {
		if err := box.Start(ctx, sandbox.Options{Image: image, Limits: limits}); err != nil {
			return err
		}
		c.scratch.openDoors(ctx, errand{box: box}, model.Secrets{}, nil)
		printed, err := box.Output(ctx, "bash", "-c", probeScript, "probe", port)
		if err != nil {
			return err
		}
		services := c.scratch.services
		foreign, err := services.foreignMounts(ctx, box, image)
		if err != nil {
			return err
		}
		findings = judgeProbe(printed, foreign, limits, services.Provider.Traits())
		return services.measured(limits).Set(services.Store, judgeLimits(factsOf(printed), limits))
	})
	return findings, err
}

// foreignMounts asks the sandbox's kernel, because an engine does not list what its own settings add.
func (s *Services) foreignMounts(ctx context.Context, box *sandbox.Box, image string) ([]string, error) {
	masked, err := s.Images.Volumes(ctx, image)
	if err != nil {
		return nil, err
	}
	table, err := box.Output(ctx, guestapi.Program, "mounts")
	if err != nil {
		return nil, err
	}
	return mounts.Foreign(table, mounts.Asked{Volume: guestapi.Home, Memory: masked})
}

func factsOf(printed string) map[string]string {
	facts := map[string]string{}
	for line := range strings.Lines(printed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[name] = value
	}
	return facts
}

func judgeProbe(printed string, foreignMounts []string, limits model.Limits, traits sandbox.Traits) []api.Finding {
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
		sealed("mounts", len(foreignMounts) == 0, "nothing of the host is mounted", "something of the host is mounted at "+strings.Join(foreignMounts, ", ")),
		sealed("network", traits.NetworkProof != "" || (facts["interfaces"] == "lo" && facts["routes"] == "0" && facts["host"] == "unreachable"),
			cmp.Or(traits.NetworkProof, "loopback only, with no route; a listener on this machine cannot be reached"),
			fmt.Sprintf("interfaces %q, %s routes, and this machine is %s", facts["interfaces"], facts["routes"], facts["host"])),
		sealed("gateway", facts["door"] == "403", "it answers, and refuses a model pull", "a model pull was answered with "+facts["door"]),
		judgeLimits(facts, limits).finding(traits.LimitsRemedy),
	}
}
