// Package advice tells an agent what promote would refuse in its commits, while it can still mend them.
// It stops no push. The guard is promote, which alone can run the user's filters.
package advice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/issueref"
)

// settingsFile is where an Adviser is kept, below the home folder.
const settingsFile = ".config/forge-advice.json"

// maxNamed bounds the findings of each kind that are named.
const maxNamed = 20

// Adviser looks at the commits of the checkout in the current folder. It holds what else the advice depends on.
type Adviser struct {
	// Start is the commit that the session began from, on the user's branch Base.
	Start   string        `json:"start"`
	Base    string        `json:"base"`
	Filters model.Filters `json:"filters"`
}

// File returns the settings as a file of the home folder.
func (a Adviser) File() guestapi.File {
	encoded, _ := json.Marshal(a)
	return guestapi.File{Path: settingsFile, Content: string(encoded)}
}

// Load returns the adviser that File has stored. Without readable settings, it says nothing.
func Load() (a Adviser) {
	encoded, _ := os.ReadFile(filepath.Join(guestapi.Home, settingsFile)) // #nosec G304 -- in the sandbox
	_ = json.Unmarshal(encoded, &a)
	return a
}

// OnPush returns what to say about a push of tip, or "". numbers is called only if a commit has a closing keyword.
func (a Adviser) OnPush(ctx context.Context, tip string, numbers func() (issueref.Forge, error)) (string, error) {
	commits, err := a.commits(ctx, tip)
	if err != nil {
		return "", err
	}
	ofMessages, messagesErr := onMessages(ctx, commits, numbers)
	ofFiles, filesErr := a.onFiles(ctx, commits)
	return ofMessages + ofFiles, errors.Join(messagesErr, filesErr)
}

// OnFilters returns what to say about the files of the commits that HEAD has and told has not, or "".
func (a Adviser) OnFilters(ctx context.Context, told string) (string, error) {
	commits, err := a.commits(ctx, "HEAD", told)
	if err != nil {
		return "", err
	}
	return a.onFiles(ctx, commits)
}

// commits lists the agent's, parents first.
func (a Adviser) commits(ctx context.Context, tip string, exclude ...string) ([]string, error) {
	if a.Start == "" {
		return nil, nil
	}
	revisions := tip + "\n"
	for _, other := range append(exclude, a.Start, "refs/remotes/origin/"+a.Base) {
		if other != "" {
			revisions += "^" + other + "\n"
		}
	}
	listed, err := git.Runner{}.Feed(ctx, revisions, "rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
	return git.Lines(listed), err
}

func onMessages(ctx context.Context, commits []string, numbers func() (issueref.Forge, error)) (string, error) {
	if len(commits) == 0 {
		return "", nil
	}
	log, err := git.Runner{}.Feed(ctx, strings.Join(commits, "\n")+"\n",
		"log", "--no-walk=unsorted", "--no-show-signature", "-z", "--format=%H%n%B", "--stdin")
	if err != nil || len(issueref.Phrases(log)) == 0 {
		return "", err
	}
	forge, err := numbers()
	if err != nil {
		return "", err
	}
	var found []string
	for record := range strings.SplitSeq(log, "\x00") {
		id, message, _ := strings.Cut(record, "\n")
		for _, phrase := range forge.Phrases(message) {
			found = append(found, fmt.Sprintf("%.10s says %.100q", id, phrase))
		}
	}
	return paragraph("the user cannot send these commits to GitHub, where this forge's numbers mean other issues:", found,
		"Take the phrase out of each message (`git commit --amend`, or `git rebase`), and push with --force-with-lease.\n"+
			"Put it in the pull request's description instead."), nil
}

func (a Adviser) onFiles(ctx context.Context, commits []string) (string, error) {
	if a.Filters.Drivers == "" || len(commits) == 0 {
		return "", nil
	}
	dir, err := os.MkdirTemp("", "forge-advice-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	attributes, err := a.usersAttributes(ctx, dir)
	if err != nil {
		return "", err
	}
	files, err := filter.Written(ctx, attributes.Git, commits)
	if err != nil {
		return "", err
	}
	skipped, err := attributes.Skipped(ctx, files, commits, a.Start)
	var found []string
	for _, file := range skipped {
		found = append(found, fmt.Sprintf("%.200q in %.10s (filter %s)", file.Path, file.Commit, file.Driver))
	}
	return paragraph("the user's git puts these files through a filter, such as one that encrypts, which cannot run here:", found,
		"The user cannot send a commit to GitHub if the filter would have changed one of its files.\n"+
			"If the task can do without them, take them out of every commit, and push with --force-with-lease. "+
			"Leave .gitattributes as it is.\nIf it cannot, keep them, and say in the pull request that the user has to commit them."), err
}

// usersAttributes makes a repository in dir that has the checkout's objects and the user's attributes.
// In the checkout itself, those would change how the agent's git behaves.
func (a Adviser) usersAttributes(ctx context.Context, dir string) (filter.Attributes, error) {
	objects, err := git.Runner{}.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return filter.Attributes{}, err
	}
	global := filepath.Join(dir, "global-attributes")
	repo := worktree.Configured(git.Runner{Dir: dir}, "core.attributesFile="+global)
	err = errors.Join(
		repo.Run(ctx, "init", "--quiet", "--template="),
		git.WriteFile(dir, ".git/info/attributes", a.Filters.Info),
		os.WriteFile(global, []byte(a.Filters.Global), 0o600))
	repo = repo.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + worktree.Alternate(objects))
	return filter.Attributes{Git: repo, Drivers: git.Lines(a.Filters.Drivers)}, err
}

func paragraph(heading string, found []string, remedy string) string {
	if len(found) == 0 {
		return ""
	}
	if len(found) > maxNamed {
		found = append(found[:maxNamed], fmt.Sprintf("and %d more", len(found)-maxNamed))
	}
	return "forge: " + heading + "\n  " + strings.Join(found, "\n  ") + "\n" + remedy + "\n"
}
