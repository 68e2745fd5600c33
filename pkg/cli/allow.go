package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model/grant"
	"forge/pkg/workstation/control"
)

type allowOptions struct{ api.AllowRequest }

func newAllowCommand(l *loader) *cobra.Command {
	var o allowOptions
	cmd := &cobra.Command{
		Use:   "allow [SESSION] GRANT…",
		Short: "Let a running session reach a package registry or a host",
		Long: "Let a running session reach a package registry or a host, at once.\n" +
			"A grant is " + grant.Forms + ". With two or more arguments, the first is the session.",
		Example: "  forge allow npm\n  forge allow calm-otter read:docs.python.org\n" +
			"  forge allow --deny calm-otter example.com",
		Args:    cobra.MinimumNArgs(1),
		PreRunE: o.parse,
		RunE:    runE(l, needs{engine: true}, &o, runAllow),
	}
	cmd.Flags().BoolVar(&o.Deny, "deny", false, "take the grant back, and refuse what waits for it")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		sessions, directive := firstOnly(sessionNames(l, api.SessionState.Active))(cmd, args, typed)
		return append(sessions, doorNames()...), directive
	}
	return cmd
}

func (o *allowOptions) parse(_ *cobra.Command, args []string) (err error) {
	o.Session, args = cutSession(args)
	o.Grants, err = parseGrants(args)
	if err == nil && len(o.Grants) == 0 {
		return usageError("no grant is given", "A grant is "+grant.Forms+".")
	}
	return err
}

func runAllow(ctx context.Context, e *env, o allowOptions) error {
	session, err := findSession(ctx, e, o.Session)
	if err != nil {
		return err
	}
	o.Session = session.Name
	if err := sendGrants(ctx, e.link, session.Path, o.AllowRequest); err != nil {
		return err
	}
	if !o.Deny {
		e.console.Notice("session " + session.Name + " is allowed " + grant.Join(o.Grants))
		return nil
	}
	e.console.Notice("session " + session.Name + " is denied " + grant.Join(o.Grants))
	remaining := session.Egress.Denying(o.Grants...)
	for _, denied := range o.Grants {
		if other, covered := remaining.Covering(grant.Read, denied.First()); covered && !other.IsWildcard() {
			e.console.Notice("it still has " + other.String())
		}
	}
	return nil
}

func sendGrants(ctx context.Context, link control.Link, dir string, change api.AllowRequest) (err error) {
	if !change.Deny {
		if change.Sources, err = sourcesFor(ctx, link, dir, change.Grants); err != nil {
			return err
		}
	}
	_, err = control.Call(ctx, link, api.Allow, change)
	return err
}
