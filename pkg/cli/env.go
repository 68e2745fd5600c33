package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/supervisor"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// env is all that a run function depends on. A loader makes it.
type env struct {
	console *ui.Console
	// repo is nil outside a repository.
	repo   *workspace.Repository
	config config.Loaded
	// project is what readProject has found in repo.
	project *toolchain.Project
	// bringsUncommitted is set by a command whose sandbox gets the worktree's uncommitted work.
	bringsUncommitted bool
	// flags are the flags that went into config.
	flags settingFlags
	link  control.Link
	// noEngine says why link has none.
	noEngine error
	// machine is what FORGE_SERVER said of itself.
	machine control.Machine
	// copies are the ignored files that the supervisor may ask for, by their paths.
	copies map[string]workspace.Copy
	// refs waits for the user's refs, once readRefs has begun. fetched are the tips that offerRefs was given.
	refs    func() (*workspace.Refs, error)
	fetched []workspace.Fetched
	// loader is for a command that connects to the server late, or moves to another repository.
	loader *loader
}

// hasState reports whether the supervisor has anything stored, so that a command need not start one to hear "nothing".
func (e *env) hasState() bool {
	if e.link.Server != nil {
		return e.machine.HasState
	}
	return supervisor.HasState(e.link.Paths)
}

// isSetIn reports whether a setting's value comes from a file.
func (e *env) isSetIn(file, key string) bool {
	return slices.ContainsFunc(e.config.Entries, func(entry config.Entry) bool {
		return entry.Key == key && strings.HasPrefix(entry.Source, file)
	})
}

// remember keeps the answer to a question as a setting of the repository's.
func (e *env) remember(key, answer string) error {
	if err := config.Store(e.link.Paths.RepositoryFile(e.repo.Slug), key, answer); err != nil {
		return err
	}
	e.console.Notice("remembered for this repository; `forge config unset --local " + key + "` forgets it")
	return nil
}

// accept asks about something that the repository proposes. A yes is remembered as key_ACCEPTED=proposal, so that it
// covers no other proposal, and a no as key=none.
func (e *env) accept(ctx context.Context, question, key, proposal string) (bool, error) {
	accepted, err := e.console.Confirm(ctx, question)
	switch {
	case err != nil:
		return false, err
	case accepted:
		return true, e.remember(key+"_ACCEPTED", proposal)
	}
	return false, e.remember(key, config.None)
}

// branches knows which of the repository's are an agent's.
func (e *env) branches() provenance.Branches {
	return provenance.Branches{Repo: e.repo, State: e.link.Paths.State}
}

// gitHubDestination is where a promotion with no flags would go. It needs a repository.
func (e *env) gitHubDestination(ctx context.Context) (github.Destination, error) {
	return github.Resolve(ctx, e.repo.Git, github.Settings{Repo: e.config.GitHubRepo, Owner: e.config.GitHubOwner})
}

// snapshot reads the repository. The caller closes the result.
func (e *env) snapshot(ctx context.Context, options workspace.Options) (*workspace.Snapshot, error) {
	e.console.Progress("reading the repository")
	defer e.console.Done()
	e.readRefs(ctx)
	options.Exclude = []string{e.link.Paths.State, e.link.Paths.Config}
	return e.repo.Snapshot(ctx, options)
}

// offerExtras lets the supervisor have the submodules and the uncommitted work of a snapshot.
func (e *env) offerExtras(snapshot *workspace.Snapshot) {
	api.AskExtras.Answer(e.link.Answers, func(ctx context.Context, _ wire.None, w io.Writer) error {
		return snapshot.WriteExtras(ctx, w)
	})
}

// startFrom has a new session begin from a snapshot, and lets the supervisor have all of it.
func (e *env) startFrom(snapshot *workspace.Snapshot, start *api.StartRequest) {
	noticeEach(e.console, snapshot.Notices)
	start.Path, start.Folder = e.repo.Root, e.repo.Name
	start.Author, start.Extras = snapshot.Author, snapshot.Extras
	start.Branch, start.Head, start.Commit = snapshot.Branch, snapshot.Head, snapshot.Commit
	e.offerExtras(snapshot)
	api.AskPack.Answer(e.link.Answers, snapshot.WritePack)
	if snapshot.Commit == snapshot.Head {
		e.offerRefs()
	}
}

// The state keeps the folder that a session began in. These calls give the one that its repository has now.

// findSession returns the session that a name, its beginning, or no name at all means here.
func findSession(ctx context.Context, e *env, name string) (api.Session, error) {
	session, err := control.Call(ctx, e.link, api.Find, name)
	session.Path = identity.ReadMoves(e.link.Paths).Follow(session.Slug, session.Path)
	return session, err
}

func listSessions(ctx context.Context, e *env, all bool) ([]api.SessionState, error) {
	if !e.hasState() {
		return nil, nil
	}
	sessions, err := control.Call(ctx, e.link, api.Status, api.StatusRequest{Recent: !all})
	moves := identity.ReadMoves(e.link.Paths)
	for i, session := range sessions {
		sessions[i].Path = moves.Follow(session.Slug, session.Path)
	}
	return sessions, err
}

func callPrune(ctx context.Context, e *env, request api.PruneRequest) ([]api.Leftover, error) {
	folders := map[string]string{}
	if len(identity.ReadMoves(e.link.Paths)) > 0 {
		// This comes first, because a session that has been pruned is not listed.
		sessions, err := listSessions(ctx, e, true)
		if err != nil {
			return nil, err
		}
		for _, session := range sessions {
			folders[session.Name] = session.Path
		}
	}
	leftovers, err := control.Call(ctx, e.link, api.Prune, request)
	for i, leftover := range leftovers {
		if folder := folders[leftover.Name]; folder != "" && leftover.Repo != "" {
			leftovers[i].Repo = folder
		}
	}
	return leftovers, err
}
