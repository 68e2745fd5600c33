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
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox/agent"
)

// completionTimeout keeps a busy supervisor from freezing the user's shell.
const completionTimeout = 2 * time.Second

// addCompletions tells the shell what may follow each command and flag. Nothing here starts a supervisor or ssh.
func (a *app) addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	_ = root.MarkPersistentFlagDirname("repo")
	active, ended := api.SessionState.Active, func(s api.SessionState) bool { return !s.Active() }
	every := func(api.SessionState) bool { return true }
	arguments := map[string]cobra.CompletionFunc{
		"attach": firstOnly(a.sessionNames(every)), "logs": firstOnly(a.sessionNames(every)), "checkout": firstOnly(a.sessionNames(every)),
		"checkpoints": firstOnly(a.sessionNames(every)),
		"shell":       firstOnly(a.sessionNames(active)), "send": firstOnly(a.sessionNames(active)), "resume": firstOnly(a.sessionNames(ended)),
		"stop": a.sessionNames(active), "allow": both(firstOnly(a.sessionNames(active)), doorNames),
	}
	flags := map[string]cobra.CompletionFunc{
		"agent": agentNames, "allow": doorNames,
		"approval":  oneOf(string(grant.Deny), string(grant.Manual), string(grant.Auto)),
		"toolchain": oneOf(append(model.Toolchains(), "auto", config.None)...),
	}
	for _, cmd := range append(slices.Clip(root.Commands()), root) {
		cmd.ValidArgsFunction = arguments[cmd.Name()]
		for name, complete := range flags {
			if cmd.Flags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete)
			}
		}
	}
}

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

func both(one, other cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		some, _ := one(cmd, args, typed)
		more, directive := other(cmd, args, typed)
		return append(some, more...), directive
	}
}

func doorNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	names := []string{"packages"}
	for _, door := range grant.Doors() {
		names = append(names, string(door))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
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

func (a *app) sessionNames(wanted func(api.SessionState) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		for _, session := range a.localSessions(cmd.Context()) {
			if wanted(session) && !slices.Contains(args, session.Name) {
				names = append(names, cobra.CompletionWithDesc(session.Name, string(stateOf(session))))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// localSessions asks only a supervisor that is running on this machine. A link's Dial would start one, or replace it.
func (a *app) localSessions(ctx context.Context) []api.SessionState {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	s, err := a.load(ctx, needs{ownConnect: true, offline: true})
	if err != nil || s.config.Server != nil {
		return nil
	}
	conn, err := net.Dial("unix", s.link.Paths.Socket())
	if err != nil {
		return nil
	}
	sessions, _ := api.Status.Call(ctx, conn, api.Request[api.StatusRequest]{Host: s.link.Host, Slug: s.link.Slug}, wire.Exchange{})
	return sessions
}
