package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/internal/config"
	"forge/pkg/internal/control"
	"forge/pkg/internal/github"
	"forge/pkg/internal/grant"
	"forge/pkg/internal/keyring"
	"forge/pkg/internal/registry"
)

// egressFlags say what a sandbox may reach.
type egressFlags struct {
	allow    []string
	approval string
}

func (f *egressFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.allow, "allow", nil, "a `grant`: "+grant.Forms+"; none drops those of your settings")
	cmd.Flags().StringVar(&f.approval, "approval", "", "what happens to a request that no grant covers: deny (default), manual or auto")
}

// over returns a policy with the flags applied.
func (f *egressFlags) over(policy grant.Policy) (_ grant.Policy, err error) {
	if f.approval != "" {
		if policy.Approval, err = grant.ParseApproval(f.approval); err != nil {
			return policy, usageError("--approval is "+f.approval, "Set it to "+err.Error()+".")
		}
	}
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(f.allow, " ")), ",", " "))
	if slices.Contains(words, "none") {
		policy.Grants, words = nil, slices.DeleteFunc(words, func(word string) bool { return word == "none" })
	}
	grants, err := parseGrants(words)
	return policy.Allowing(grants...), err
}

func parseGrants(words []string) ([]grant.Grant, error) {
	grants, err := grant.ParseList(strings.Join(words, " "))
	if err != nil {
		return nil, usageError(err.Error(), "A grant is "+grant.Forms+".")
	}
	return grants, nil
}

// openEgress gives a launch its policy, which is the usual one under the flags, and the keys to go with it.
func (a *app) openEgress(ctx context.Context, s *setting, flags *egressFlags, usual grant.Policy, launch *control.Launch) (err error) {
	if launch.Egress, err = flags.over(usual); err != nil {
		return err
	}
	launch.Network = keyring.Network{Proxy: s.link.Host.Images.Proxy, CAFiles: s.link.Host.Images.CAFiles}
	launch.GitHub = a.readableGitHub(ctx, s)
	switch {
	case len(launch.Egress.Grants) > grant.Max:
		return usageError(fmt.Sprintf("a session has at most %d grants", grant.Max), "Name a whole domain, as in *.example.com.")
	case launch.Egress.Approval == grant.Auto:
		a.console.Notice("warning: approval is auto, so the agent can reach every public host and send your code there. `forge logs` lists each")
	}
	launch.Sources, err = readSources(ctx, launch.Egress.Grants)
	return err
}

// readSources reads the user's own settings for the package doors among grants.
func readSources(ctx context.Context, grants []grant.Grant) (registry.Sources, error) {
	user := registry.User{Environ: os.Environ(), Etc: "/etc"}
	user.Home, _ = os.UserHomeDir()
	user.ConfigDir, _ = os.UserConfigDir()
	if slices.Contains(grants, grant.Grant{Kind: grant.NPM}) {
		user.Node, _ = exec.LookPath("node")
	}
	if slices.Contains(grants, grant.Grant{Kind: grant.Go}) {
		stock := exec.CommandContext(ctx, "go", "env", "GOPROXY", "GOSUMDB")
		stock.Dir, stock.Env = "/", append(os.Environ(), "GOENV=off", "GOTOOLCHAIN=local", "GOPROXY=", "GOSUMDB=")
		printed, _ := stock.Output()
		user.StockGo = string(printed)
	}
	return user.Read(grants)
}

// readableGitHub only warns, because the token may be set for every repository, and this one not be on GitHub.
func (a *app) readableGitHub(ctx context.Context, s *setting) keyring.GitHub {
	unused := func(reason string) keyring.GitHub {
		a.console.Notice("FORGE_GITHUB_TOKEN is not used: " + reason)
		return keyring.GitHub{}
	}
	if s.config.GitHubToken == "" {
		return keyring.GitHub{}
	} else if s.repo == nil {
		return unused("the session's repository is no longer where it was")
	}
	destination, err := github.Resolve(ctx, s.repo.Git, github.Settings{Repo: s.config.GitHubRepo, Owner: s.config.GitHubOwner})
	if err != nil {
		return unused(err.Error())
	}
	repo := destination.Base.Repo
	isOwn := slices.ContainsFunc(s.config.Entries, func(entry config.Entry) bool {
		return entry.Key == "FORGE_GITHUB_TOKEN" && strings.HasPrefix(entry.Source, s.link.Paths.RepositoryFile(s.repo.Slug))
	})
	if repo.Host != "github.com" && !isOwn {
		return unused("it may be github.com's. For " + repo.Host + ", set it with `forge config set --local`")
	}
	return keyring.GitHub{API: repo.API(), Repo: repo.Owner + "/" + repo.Name, Token: s.config.GitHubToken}
}
