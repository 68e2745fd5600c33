package cli

import (
	"context"
	"os"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/supervisor/job"
)

func notifyOf(setting string) api.Notify {
	notify := api.Notify{Off: setting == config.None}
	if setting != config.Desktop {
		notify.Command = setting
	}
	for _, name := range []string{"PATH", "HOME", "USER", "LANG", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value, isSet := os.LookupEnv(name); isSet {
			notify.Env = append(notify.Env, name+"="+value)
		}
	}
	return notify
}

// notifyFor leaves a server the user's command, with that machine's environment. Its desktop is not the user's.
func notifyFor(s *env) api.Notify {
	notify := notifyOf(s.config.Notify)
	if s.link.Server != nil {
		notify.Env, notify.Off = s.server.NotifyEnv, notify.Off || notify.Command == ""
	}
	return notify
}

// notifyDesktop stands in for a server, which cannot reach this desktop. The results are printed in any case.
func notifyDesktop(ctx context.Context, s *env, jobs []api.Job) {
	if s.link.Server != nil && s.config.Notify == config.Desktop {
		_ = job.Notify(ctx, notifyOf(config.Desktop), s.repo.Root, api.Results(jobs))
	}
}
