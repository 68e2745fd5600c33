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

func (m *Manager) measured(limits model.Limits) model.Setting[measurement] {
	return model.Setting[measurement](strings.TrimSpace("limits at " + m.Address() + " " + limits.Runtime))
}

// tellLimits says which limits do not hold. It measures in the session's sandbox, so no agent may have run there yet.
func (s *live) tellLimits(ctx context.Context, caller Caller) {
	session := s.snapshot()
	limits := session.Limits
	found, err := s.measured(limits).Get(s.Store)
	if err != nil || time.Since(found.At) > measurementLife {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		printed, err := s.sandboxes.Output(ctx, containerName(s.name), "sh", "-c", limitsScript)
		if err != nil {
			s.Log.Warn("cannot measure the limits", "session", s.name, "error", err)
			return
		}
		found = judgeLimits(factsOf(printed), limits)
		// An image that a repository chose has its own sh, which must not speak for other sessions.
		if !session.Toolchain.FromRepository {
			_ = s.measured(limits).Set(s.Store, found) // If it is lost, the next start measures again.
		}
		if len(found.Hidden) > 0 {
			caller.Notice(found.check().Detail)
		}
	}
	if len(found.Ignored) > 0 {
		caller.Notice("these limits do not hold on this engine: " + strings.Join(found.Ignored, ", ") + ". `forge doctor` measures again, and says what they need")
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

func (m measurement) check() api.Finding {
	switch {
	case len(m.Ignored) > 0:
		return api.Finding{
			Name: "limits", State: api.Warn, Detail: "these do not hold: " + strings.Join(m.Ignored, ", "),
			Remedy: "A rootless engine needs cgroup v2, with systemd delegating the memory, pids and cpu controllers.",
		}
	case len(m.Hidden) > 0:
		return api.Finding{Name: "limits", State: api.Warn, Detail: "under gVisor, these limits cannot be measured from inside: " + strings.Join(m.Hidden, ", ")}
	}
	return api.Finding{Name: "limits", State: api.Pass, Detail: "the kernel has the memory, CPU and process limits"}
}
