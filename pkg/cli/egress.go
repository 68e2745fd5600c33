package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/workstation/control"
)

// egressFlags say what a sandbox may reach.
type egressFlags struct {
	allow    []string
	approval string
}

func (f *egressFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.allow, "allow", nil, "a `grant`: "+grant.Forms+"; none drops those of your settings")
	cmd.Flags().StringVar(&f.approval, "approval", "", "the `answer` to a request that no grant covers: deny (default), manual or auto")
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

// addEgress gives a launch its policy, which is the usual one under the flags, and the keys to go with it.
func (a *app) addEgress(ctx context.Context, s *env, flags *egressFlags, usual grant.Policy, launch *api.Launch) (err error) {
	if launch.Egress, err = flags.over(usual); err != nil {
		return err
	}
	launch.Network = model.Network{Proxy: s.link.Host.Images.Proxy, CAFiles: s.link.Host.Images.CAFiles}
	launch.GitHub = a.readableGitHub(ctx, s)
	switch {
	case len(launch.Egress.Grants) > grant.Max:
		return usageError(fmt.Sprintf("a session has at most %d grants", grant.Max), "Name a whole domain, as in *.example.com.")
	case launch.Egress.Approval == grant.Auto:
		a.console.Notice("warning: approval is auto, so the agent can reach every public host and send your code there. `forge logs` lists each")
	}
	launch.Sources, err = sourcesFor(ctx, s.link, launch.Egress.Grants)
	return err
}

// readableGitHub only warns, because the token may be set for every repository, and this one not be on GitHub.
func (a *app) readableGitHub(ctx context.Context, s *env) model.GitHubAccess {
	unused := func(reason string) model.GitHubAccess {
		a.console.Notice("FORGE_GITHUB_TOKEN is not used: " + reason)
		return model.GitHubAccess{}
	}
	if s.config.GitHubToken == "" {
		return model.GitHubAccess{}
	} else if s.repo == nil {
		return unused("the session's repository is no longer where it was")
	}
	destination, err := s.gitHubDestination(ctx)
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
	return model.GitHubAccess{API: repo.API(), Repo: repo.FullName(), Token: s.config.GitHubToken}
}

// sourcesFor reads the package settings of the machine that will download. A workstation's may hold a GitHub token, and stay there.
func sourcesFor(ctx context.Context, link control.Link, grants []grant.Grant) (model.Registries, error) {
	if link.Server != nil && len(grants) > 0 {
		return control.Ask(ctx, link.Server, control.Sources, grants)
	}
	return registry.ReadOwn(ctx, grants)
}
