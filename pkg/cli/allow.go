package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model/grant"
	"forge/pkg/workstation/control"
)

func (a *app) allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "allow [SESSION] GRANT…", Args: cobra.MinimumNArgs(1), Short: "Let a running session reach a package registry or a host",
		Long:    "Let a running session reach a package registry or a host, at once.\nA grant is " + grant.Forms + ". With two or more arguments, the first is the session.",
		Example: "  forge allow npm\n  forge allow calm-otter read:docs.python.org\n  forge allow --deny calm-otter example.com",
	}
	deny := cmd.Flags().Bool("deny", false, "take the grant back, and refuse what waits for it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		session := ""
		if len(args) > 1 {
			session, args = args[0], args[1:]
		}
		grants, err := parseGrants(args)
		if err != nil {
			return err
		}
		if len(grants) == 0 {
			return usageError("no grant is given", "A grant is "+grant.Forms+".")
		}
		return a.allow(cmd.Context(), api.AllowRequest{Session: session, Grants: grants, Deny: *deny})
	}
	return cmd
}

func (a *app) allow(ctx context.Context, change api.AllowRequest) error {
	s, session, err := a.findSession(ctx, change.Session)
	if err != nil {
		return err
	}
	change.Session = session.Name
	if err := sendGrants(ctx, s.link, change); err != nil {
		return err
	}
	if !change.Deny {
		a.console.Notice("session " + session.Name + " is allowed " + grant.Join(change.Grants))
		return nil
	}
	a.console.Notice("session " + session.Name + " is denied " + grant.Join(change.Grants))
	remaining := session.Egress.Denying(change.Grants...)
	for _, denied := range change.Grants {
		if other, covered := remaining.Covering(grant.Read, denied.First()); covered && !other.IsWildcard() {
			a.console.Notice("it still has " + other.String())
		}
	}
	return nil
}

func sendGrants(ctx context.Context, link control.Link, change api.AllowRequest) (err error) {
	if !change.Deny {
		if change.Sources, err = sourcesFor(ctx, link, change.Grants); err != nil {
			return err
		}
	}
	_, err = control.Call(ctx, link, api.Allow, change)
	return err
}
