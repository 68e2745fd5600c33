package session

import (
	"context"
	"strconv"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

// limitsScript asks the kernel, because a rootless engine can claim a limit and ignore it.
const limitsScript = `
first() { for file; do [ -r "/sys/fs/cgroup/$file" ] && { cat "/sys/fs/cgroup/$file"; return; }; done; }
echo "memory=$(first memory.max memory/memory.limit_in_bytes)"
echo "processes=$(first pids.max pids/pids.max)"
echo "CPU=$(first cpu.max cpu/cpu.cfs_quota_us)"
echo "total=$(sed -n 's/^MemTotal:\s*//p' /proc/meminfo)"
echo "gVisor=$(dmesg 2>/dev/null | grep -c 'Starting gVisor')"`

// measurementLife bounds how long a change to the engine goes unnoticed.
const measurementLife = 24 * time.Hour

// measurement says which limits a container did not get.
type measurement struct {
	At      time.Time `json:"at"`
	Ignored []string  `json:"ignored"`
	// Hidden are those that the host's kernel may hold, but gVisor's does not show.
	Hidden []string `json:"hidden"`
}

func (s *Services) measured(limits model.Limits) model.Setting[measurement] {
	return model.Setting[measurement](strings.TrimSpace("limits at " + s.Provider.Address() + " " + limits.Runtime))
}

// tellLimits says which limits do not hold. It measures in the run's own box, so no agent may have run there yet.
func (s filling) tellLimits(ctx context.Context) {
	limits, state := s.plan.Limits, s.services.Store
	found, err := s.services.measured(limits).Get(state)
	if err != nil || time.Since(found.At) > measurementLife {
		printed, err := s.box.Output(ctx, "sh", "-c", limitsScript)
		if err != nil {
			s.services.Log.Warn("cannot measure the limits", "box", s.box.Name, "error", err)
			return
		}
		found = judgeLimits(factsOf(printed), limits)
		// An image that a repository chose has its own sh, which must not speak for other sessions.
		if !s.plan.Toolchain.FromRepository {
			_ = s.services.measured(limits).Set(state, found) // If it is lost, the next start measures again.
		}
		if len(found.Hidden) > 0 {
			s.caller.Notice(found.finding("").Detail)
		}
	}
	if len(found.Ignored) > 0 {
		s.caller.Notice("these limits do not hold on this engine: " + strings.Join(found.Ignored, ", ") + ". `forge doctor` measures again, and says what they need")
	}
}

func judgeLimits(facts map[string]string, limits model.Limits) measurement {
	atMost := func(fact string, most int64) bool {
		first, _, _ := strings.Cut(facts[fact], " ")
		value, err := strconv.ParseInt(first, 10, 64)
		return err == nil && value > 0 && value <= most
	}
	found := measurement{At: time.Now()}
	missing, gVisor := &found.Ignored, facts["gVisor"] == "1"
	if gVisor {
		missing = &found.Hidden
	}
	if !atMost("CPU", 1<<40) {
		*missing = append(*missing, "CPU")
	}
	// gVisor gives the limit that the host holds it to as the machine's memory.
	if !atMost("memory", limits.Memory) && (!gVisor || !atMost("total", limits.Memory>>10)) {
		found.Ignored = append(found.Ignored, "memory")
	}
	if !atMost("processes", limits.PIDs) {
		*missing = append(*missing, "processes")
	}
	return found
}

func (m measurement) finding(remedy string) api.Finding {
	switch {
	case len(m.Ignored) > 0:
		return api.Finding{
			Name: "limits", State: api.Warn, Detail: "these do not hold: " + strings.Join(m.Ignored, ", "),
			Remedy: remedy,
		}
	case len(m.Hidden) > 0:
		return api.Finding{Name: "limits", State: api.Warn, Detail: "under gVisor, these limits cannot be measured from inside: " + strings.Join(m.Hidden, ", ")}
	}
	return api.Finding{Name: "limits", State: api.Pass, Detail: "the kernel has the memory, CPU and process limits"}
}
