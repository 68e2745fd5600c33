package session

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// userState is what the latest command said of the user's refs. Its branches go by their names in the forge.
type userState struct {
	Default string `json:"default,omitempty"`
	// Fetched has the tips that forge took from GitHub, and that the user's repository has not been seen to have.
	Fetched map[string]string `json:"fetched,omitempty"`
	// Tags is the digest of the user's tags, and Tagged has the tips whose history has been searched for them.
	Tags   string            `json:"tags,omitempty"`
	Tagged map[string]string `json:"tagged,omitempty"`
}

func stateOf(repo *gitea.Repository) model.Setting[userState] {
	return model.Setting[userState](fmt.Sprint("refs of repository ", repo.ID))
}

func tagsOf(repo *gitea.Repository) model.Setting[model.Tags] {
	return model.Setting[model.Tags](fmt.Sprint("tags of repository ", repo.ID))
}

func askRefs(ctx context.Context, caller Caller, branch string) (*api.UserRefs, error) {
	if (model.Branch{Local: branch}).IsOutside() {
		branch = "" // A branch of the user's that has this name is another one.
	}
	return askFor[api.UserRefs](ctx, caller, api.AskRefs, branch)
}

// askFor returns the caller's answer, which is JSON, or nil if it gives none.
func askFor[Out, In any](ctx context.Context, caller Caller, question wire.Callback[In], in In) (out *Out, err error) {
	if caller.Conn == nil {
		return nil, nil
	}
	answer, err := question.Ask(ctx, caller.Conn, in)
	if err != nil {
		return nil, err
	}
	encoded, err := io.ReadAll(answer)
	if err == nil && len(encoded) > 0 {
		err = json.Unmarshal(encoded, &out)
	}
	return out, err
}

// userBranches returns what a sandbox on base is shown: that and the default branch, also by the user's own names.
func (s *Services) userBranches(repo *gitea.Repository, base string) (gateway.UserBranches, error) {
	state, err := stateOf(repo).Get(s.Store)
	if err != nil {
		return gateway.UserBranches{}, err
	}
	view := gateway.UserBranches{Shown: []gateway.ShownBranch{{Name: base, InForge: base}}}
	for _, inForge := range slices.Compact([]string{base, state.Default}) {
		if inForge == "" {
			continue
		}
		if view.Default, err = usersName(repo, inForge); err != nil {
			return view, err
		}
		// A base that the user has rewritten since keeps its name, because the session's PR goes into it.
		if !slices.ContainsFunc(view.Shown, func(shown gateway.ShownBranch) bool { return shown.Name == view.Default }) {
			view.Shown = append(view.Shown, gateway.ShownBranch{Name: view.Default, InForge: inForge})
		}
	}
	return view, nil
}

// usersName returns the user's own name for a branch of theirs, unless an agent has that name or may take it.
func usersName(repo *gitea.Repository, inForge string) (string, error) {
	branch, err := repo.Branch(inForge)
	if err != nil || branch.Local == inForge {
		return inForge, err
	}
	holder, err := repo.Branch(branch.Local)
	if holder.Name == "" || holder.Session != "" {
		return inForge, err
	}
	return holder.Name, err
}

// userRefs returns the newest that the forge has for a checkout. tips has the forge's branches, if they have just been read.
func (s *Services) userRefs(ctx context.Context, repo *gitea.Repository, at workplace, tips map[string]string) (refs guestapi.UserRefs, err error) {
	view, err := s.userBranches(repo, at.from.Base)
	if err != nil {
		return refs, err
	}
	if slices.ContainsFunc(view.Shown, func(shown gateway.ShownBranch) bool { return tips[shown.InForge] == "" }) {
		var prefixes []string
		for _, shown := range view.Shown {
			prefixes = append(prefixes, gitwire.BranchPrefix+shown.InForge)
		}
		listed, err := repo.AsOwner().RefsUnder(ctx, prefixes...)
		if err != nil {
			return refs, err
		}
		tips = tipsOf(listed)
	}
	gone := maps.Clone(at.userTips)
	for _, shown := range view.Shown {
		branch := model.UserBranch{Name: shown.Name, Commit: tips[shown.InForge], Was: at.userTips[shown.Name]}
		if branch.Commit == "" {
			continue
		}
		if branch.Moved() {
			advanced, err := repo.AsOwner().Contains(ctx, branch.Commit, branch.Was)
			if err != nil {
				return refs, err
			}
			branch.Rewritten = !advanced
		}
		refs.Branches = append(refs.Branches, branch)
		delete(gone, shown.Name)
		if refs.Default == "" || shown.Name == view.Default {
			refs.Default = shown.Name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		refs.Branches = append(refs.Branches, model.UserBranch{Name: name, Was: gone[name]})
	}
	tags, err := tagsOf(repo).Get(s.Store)
	refs.Tags = &tags
	return refs, err
}

// userTipsOf returns what a session's record keeps of refs.
func userTipsOf(refs guestapi.UserRefs) map[string]string {
	tips := map[string]string{}
	for _, branch := range refs.Branches {
		if branch.Commit != "" {
			tips[branch.Name] = branch.Commit
		}
	}
	return tips
}

// moved lists a branch that has two names once.
func moved(refs guestapi.UserRefs) []model.UserBranch {
	branches := slices.DeleteFunc(slices.Clone(refs.Branches), func(branch model.UserBranch) bool { return !branch.Moved() })
	return slices.CompactFunc(branches, func(a, b model.UserBranch) bool { return a.Commit == b.Commit && a.Was == b.Was })
}

// newsOf is what an agent is told of the user's branches, or empty.
func newsOf(refs guestapi.UserRefs) string {
	var news strings.Builder
	for _, branch := range moved(refs) {
		fmt.Fprintf(&news, "The user's branch `%s` %s, and `origin/%[1]s` with it. ", branch.Name, branch.Change())
		if branch.Rewritten {
			fmt.Fprintf(&news, "Work that stands on the old one belongs on the new: `git rebase --onto origin/%s %.10s`. ", branch.Name, branch.Was)
		}
	}
	if news.Len() == 0 {
		return ""
	}
	return news.String() + "Rebase or merge only if the user asks, or your task needs it."
}

func withNews(task string, refs guestapi.UserRefs) string {
	if news := newsOf(refs); news != "" {
		return task + "\n\n" + news
	}
	return task
}
