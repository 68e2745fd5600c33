package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// transientRemote exists only in one command's environment. Unlike the user's remote it has no refspec,
// mirror setting or second push URL, so git writes no tracking ref and pushes to one place.
const transientRemote = "forge-transient-remote"

// Heads returns the commit id of each branch, by the branch's short name.
func (r Remote) Heads(ctx context.Context, repo git.Runner) (map[string]string, error) {
	out, err := r.attach(repo).Output(ctx, "ls-remote", "--heads", transientRemote)
	if err != nil {
		return nil, r.explain(err, "list the branches of", "")
	}
	heads := map[string]string{}
	for _, line := range git.Lines(out) {
		if id, branch, ok := strings.Cut(line, "\trefs/heads/"); ok {
			heads[branch] = id
		}
	}
	return heads, nil
}

// Fetch brings a commit and its history into repo's object directory, and writes nothing else.
func (r Remote) Fetch(ctx context.Context, repo git.Runner, commit string) error {
	if err := gitwire.CheckIDs(commit); err != nil {
		return err
	}
	// A bundle URI would write refs/bundles.
	_, err := r.attach(repo).Feed(ctx, commit+"\n", "-c", "fetch.bundleURI=",
		"fetch", "--quiet", "--stdin", "--no-write-fetch-head", "--no-tags", "--no-prune", "--no-recurse-submodules",
		"--no-auto-gc", "--no-write-commit-graph", transientRemote)
	return r.explain(err, "fetch from", "")
}

// Push points branch at commit, provided that it now points at expected, or does not exist if expected is empty.
// A branch that is already at commit is a success, whatever was expected.
func (r Remote) Push(ctx context.Context, repo git.Runner, commit, branch, expected string) error {
	// An empty source would delete the branch.
	if err := gitwire.CheckIDs(commit, cmp.Or(expected, commit)); err != nil {
		return err
	}
	if err := CheckBranch(ctx, repo, branch); err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	report, err := r.attach(repo).Output(ctx, "-c", "push.pushOption=", "-c", "push.negotiate=false",
		"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--no-force-if-includes",
		"--force-with-lease="+ref+":"+expected, transientRemote, commit+":"+ref)
	var refusal string
	for _, line := range git.Lines(report) {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "!" {
			refusal = fields[2]
		}
	}
	if err != nil && refusal == "[rejected] (stale info)" {
		return problem.Classed(ErrBranchMoved, problem.New(
			fmt.Sprintf("branch %s of %s has just moved, so nothing was pushed", ui.Line(branch), r.Repo),
			"Run the same command again, to see where it stands."))
	}
	return r.explain(err, "push to", refusal)
}

// plainBranch matches names that git is sure to take, such as forge's own.
var plainBranch = pattern.Lazy(`^\w[\w-]*(/\w[\w-]*)*$`)

// CheckBranch refuses a name that git would not take for a branch.
func CheckBranch(ctx context.Context, repo git.Runner, branch string) error {
	var err error
	if !plainBranch().MatchString(branch) {
		err = repo.Run(ctx, "check-ref-format", "refs/heads/"+branch)
	}
	if git.Exited(err, 1) || branch == "HEAD" || strings.HasPrefix(branch, "-") || strings.HasPrefix(branch, "refs/") {
		return problem.New(fmt.Sprintf("%q is not a valid branch name", branch), "Choose another with --branch.")
	}
	return err
}

// attach defines transientRemote through the environment, which keeps a URL's token out of git's arguments.
func (r Remote) attach(repo git.Runner) git.Runner {
	settings := append([]configEntry{{"remote." + transientRemote + ".url", r.url}}, r.config...)
	if r.pushURL != "" {
		settings = append(settings, configEntry{"remote." + transientRemote + ".pushurl", r.pushURL})
	}
	count := 0
	for _, entry := range slices.Concat(os.Environ(), repo.Env) {
		if value, ok := strings.CutPrefix(entry, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value)
		}
	}
	// explain reads git's messages, so they must not be translated.
	env := []string{"LANGUAGE=en", "GIT_CONFIG_COUNT=" + strconv.Itoa(count+len(settings))}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count+i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count+i, s.value))
	}
	return repo.With(env...)
}

// explain adds a remedy. Git exits alike for every refusal, so only the words tell them apart.
func (r Remote) explain(err error, action, refusal string) error {
	failure, ok := errors.AsType[*git.Error](err)
	if !ok {
		return err
	}
	said := ui.Text(redact(strings.TrimSpace(refusal + "\n" + failure.Stderr)))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	remedy := "Check your connection to " + r.Host + " and that git can reach the repository, then try again."
	switch {
	case says("`workflow` scope", "`workflows` permission"):
		remedy = "Run `gh auth refresh --hostname " + r.Host + " -s workflow`, then try again."
	case says("must have verified signatures", "must have valid signatures"):
		remedy = "Turn signing on with `git config commit.gpgsign true` and `git config user.signingkey KEY`, and promote again.\n" +
			"For an SSH key, add `git config gpg.format ssh`. GitHub must know the key as a signing key, and your user.email as yours."
	case says("SAML SSO"):
		remedy = "Authorise your login for the organisation's single sign-on: run `gh auth refresh --hostname " + r.Host + "`, " +
			"or choose Configure SSO beside the token or the SSH key in GitHub's settings."
	case says("IP allow list"):
		remedy = "Connect from a network that the organisation allows, such as its VPN."
	case says("Permission to ", "Write access to repository not granted", "returned error: 403", "is read-only"):
		remedy = forkRemedy(r.Repo)
	case says("Authentication failed", "could not read Username", "could not read Password", "Permission denied (", "Repository not found"):
		remedy = "Check the repository's name and git's credentials for " + r.Host + ": `gh auth login` and `gh auth setup-git` set them up."
	case refusal != "":
		remedy = "Deal with the reason that GitHub gave, or choose another branch with --branch."
	}
	return problem.New(fmt.Sprintf("could not %s %s: %s", action, r.Repo, said), remedy)
}
