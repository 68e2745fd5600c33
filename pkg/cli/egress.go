package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// egressOptions say what a sandbox may reach.
type egressOptions struct {
	allow    []string
	approval string
}

func (o *egressOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.allow, "allow", nil, "a `grant`: "+grant.Forms+"; none drops those of your settings")
	cmd.Flags().StringVar(&o.approval, "approval", "",
		"the `answer` to a request that no grant covers: deny (default), manual or auto")
	_ = cmd.RegisterFlagCompletionFunc("allow", oneOf(doorNames()...))
	_ = cmd.RegisterFlagCompletionFunc("approval", oneOf(string(grant.Deny), string(grant.Manual), string(grant.Auto)))
}

// applyTo returns a policy with the options applied.
func (o *egressOptions) applyTo(policy grant.Policy) (_ grant.Policy, err error) {
	if o.approval != "" {
		if policy.Approval, err = grant.ParseApproval(o.approval); err != nil {
			return policy, usageError("--approval is "+o.approval, "Set it to "+err.Error()+".")
		}
	}
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(o.allow, " ")), ",", " "))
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

// addEgress applies the options to a launch's policy, and adds the credentials that its grants need.
func addEgress(ctx context.Context, e *env, o egressOptions, launch *api.Launch) (err error) {
	if launch.Egress, err = o.applyTo(launch.Egress); err != nil {
		return err
	}
	launch.Network = networkOf(e.link.Host)
	launch.GitHub = readableGitHub(ctx, e)
	switch {
	case len(launch.Egress.Grants) > grant.Max:
		return usageError(fmt.Sprintf("a session has at most %d grants", grant.Max),
			"Name a whole domain, as in *.example.com.")
	case launch.Egress.Approval == grant.Auto:
		e.console.Notice("warning: approval is auto, so the agent can reach every public host " +
			"and send your code there. `forge logs` lists each")
	}
	launch.Sources, err = sourcesFor(ctx, e.link, e.checkoutDir(), launch.Egress.Grants)
	return err
}

// readableGitHub only warns, because the token may be set for every repository, and this one not be on GitHub.
func readableGitHub(ctx context.Context, e *env) model.GitHubAccess {
	unused := func(reason string) model.GitHubAccess {
		e.console.Notice("FORGE_GITHUB_TOKEN is not used: " + reason)
		return model.GitHubAccess{}
	}
	if e.config.GitHubToken == "" {
		return model.GitHubAccess{}
	}
	if e.repo == nil {
		return unused("the session's repository is no longer where it was")
	}
	destination, err := e.gitHubDestination(ctx)
	if err != nil {
		return unused(err.Error())
	}
	repo := destination.Base.Repo
	isLocal := e.isSetIn(e.link.Paths.RepositoryFile(e.repo.Slug), "FORGE_GITHUB_TOKEN")
	if repo.Host != "github.com" && !isLocal {
		return unused("it may be github.com's. For " + repo.Host + ", set it with `forge config set --local`")
	}
	return model.GitHubAccess{API: repo.API(), Repo: repo.FullName(), Token: e.config.GitHubToken}
}

// sourcesFor reads the package settings of the machine that will download, and the Go modules of the user's checkout at dir.
// The settings of a workstation may hold a GitHub token, so they never go to a server.
func sourcesFor(ctx context.Context, link control.Link, dir string, grants []grant.Grant) (sources model.Registries, err error) {
	if link.Server != nil && len(grants) > 0 {
		sources, err = control.Ask(ctx, link.Server, control.Sources, grants)
	} else {
		sources, err = registry.ReadOwn(ctx, grants)
	}
	if source, hasGo := sources[grant.Go]; hasGo {
		source.Modules = goModules(ctx, dir)
		sources[grant.Go] = source
	}
	return sources, err
}

// checkoutDir is empty outside a repository.
func (e *env) checkoutDir() string {
	if e.repo == nil {
		return ""
	}
	return e.repo.Root
}

// goModules finds none in a checkout that is gone, which leaves the door those of the code hosts.
func goModules(ctx context.Context, dir string) []string {
	if dir == "" {
		return nil
	}
	repo, err := workspace.Open(ctx, dir)
	if err != nil {
		return nil
	}
	sums, _ := repo.Git.Output(ctx, "grep", "--untracked", "--text", "--no-color", "--no-line-number", "--no-column", "-h",
		"-e", "h1:", "--", ":(glob)**/go.sum", ":(glob)**/go.work.sum")
	return registry.Modules(sums)
}
