package cli

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox/agent"
)

// completionTimeout keeps a busy supervisor from freezing the user's shell.
const completionTimeout = 2 * time.Second

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func doorNames() []string {
	names := []string{"packages"}
	for _, door := range grant.Doors() {
		names = append(names, string(door))
	}
	return names
}

func agentNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return agent.Names(paths.Config), cobra.ShellCompDirectiveNoFileComp
}

func settingNames(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, setting := range config.Describe() {
		gist, _, _ := strings.Cut(setting.Meaning, ". ")
		names = append(names, cobra.CompletionWithDesc(setting.Names[0], gist))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func anySession(api.SessionState) bool { return true }

func sessionNames(l *loader, wanted func(api.SessionState) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		for _, session := range localSessions(cmd.Context(), l) {
			if wanted(session) && !slices.Contains(args, session.Name) {
				names = append(names, cobra.CompletionWithDesc(session.Name, string(stateOf(session))))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// localSessions asks only a supervisor that is running on this machine.
// A link's Dial would start one, replace it, or start ssh.
func localSessions(ctx context.Context, l *loader) []api.SessionState {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	e, err := l.load(ctx, needs{noConnect: true, offline: true})
	if err != nil || e.config.Server != nil {
		return nil
	}
	conn, err := net.Dial("unix", e.link.Paths.Socket())
	if err != nil {
		return nil
	}
	request := api.Request[api.StatusRequest]{Host: e.link.Host, Slug: e.link.Slug}
	sessions, _ := api.Status.Call(ctx, conn, request, wire.Exchange{})
	return sessions
}
