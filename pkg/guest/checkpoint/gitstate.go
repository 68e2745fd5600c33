package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/userrefs"
)

// gitState is what a repository holds besides branches, stashes and files. A checkpoint keeps it in a commit of the kind kindGit,
// whose parents are the commits that it names, and whose tree has these folders:
//
//	files/PATH   git's own files of an operation that is half done
//	1/PATH       the three stages of each path in conflict, also 2/ and 3/
//	intent/PATH  an empty file for each `git add --intent-to-add`
//	tags/ID      the text of each annotated tag
//	refs         an `ID NAME` line for each tag of the agent's, note and mark of a bisect or a rebase
type gitState struct {
	operation string
	// files are relative to the git folder.
	files []string
	refs  []otherRef
}

type otherRef struct {
	name, id string
	// commit is what an annotated tag points at, and else id.
	commit string
}

// operations has the path by which git itself knows each. An am shares its folder with a rebase, so it comes first.
var operations = []struct{ path, name string }{
	{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
	{"SQUASH_MSG", "merge"},
}

var operationPath = regexp.MustCompile(`^((MERGE|BISECT)_[A-Z_]+|(CHERRY_PICK|REVERT|REBASE|ORIG)_HEAD|SQUASH_MSG|rebase-merge|rebase-apply|sequencer)(/|$)`)

func (s saver) readGitState(ctx context.Context) (state gitState, err error) {
	for _, operation := range operations {
		if state.operation == "" && exists(filepath.Join(s.gitDir, operation.path)) {
			state.operation = operation.name
		}
	}
	if state.operation != "" {
		state.files = operationFiles(s.gitDir)
	}
	listed, err := s.repo.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype)",
		"refs/tags", "refs/notes", "refs/bisect", "refs/rewritten")
	users := userrefs.Given(s.gitDir)
	for _, line := range git.Lines(listed) {
		fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
		if fields[len(fields)-1] == "commit" && users[fields[0]] != fields[1] {
			state.refs = append(state.refs, otherRef{name: fields[0], id: fields[1], commit: fields[len(fields)-2]})
		}
	}
	return state, err
}

func operationFiles(gitDir string) (files []string) {
	_ = fs.WalkDir(os.DirFS(gitDir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case entry.IsDir() && !operationPath.MatchString(path):
			return fs.SkipDir
		case entry.Type().IsRegular() && operationPath.MatchString(path) && !strings.HasSuffix(path, ".lock"):
			files = append(files, path)
		}
		return nil //nolint:nilerr // what git removes during the walk is left out
	})
	return files
}

// storeGitState returns the tree and the parents of the commit. The tree is empty if there is nothing to keep.
func (s saver) storeGitState(ctx context.Context, state gitState, checkout scan) (tree string, parents []string, err error) {
	var entries []worktree.Entry
	addBlob := func(path, content string) {
		id, failure := s.repo.Feed(ctx, content, "hash-object", "-w", "--stdin")
		entries, err = append(entries, worktree.Entry{Mode: "100644", ID: id, Path: path}), errors.Join(err, failure)
	}
	var named []string
	for _, file := range state.files {
		content, _ := os.ReadFile(filepath.Join(s.gitDir, file)) //nolint:gosec // the guest reads as the agent does
		addBlob("files/"+file, string(content))
		named = append(named, objectName.FindAllString(string(content), maxNamed)...)
	}
	var refs strings.Builder
	for _, ref := range state.refs {
		fmt.Fprintf(&refs, "%s %s\n", ref.id, ref.name)
		named = append(named, ref.commit)
		if ref.id != ref.commit {
			text, failure := readObject(ctx, s.repo, "tag", ref.id)
			err = errors.Join(err, failure)
			addBlob("tags/"+ref.id, text)
		}
	}
	if refs.Len() > 0 {
		addBlob("refs", refs.String())
	}
	for _, path := range checkout.intents {
		addBlob("intent/"+path, "")
	}
	if err == nil && checkout.conflicts {
		err = worktree.Records(ctx, s.repo, func(record string) error {
			about, path, _ := strings.Cut(record, "\t")
			fields := strings.Fields(about)
			entries = append(entries, worktree.Entry{Mode: fields[0], ID: fields[1], Path: fields[2] + "/" + path})
			return nil
		}, "ls-files", "-z", "--unmerged")
	}
	if err != nil || len(entries) == 0 {
		return "", nil, err
	}
	if parents, err = s.tipsOf(ctx, named); err != nil {
		return "", nil, err
	}
	tree, err = s.writeTree(ctx, entries)
	return tree, parents, err
}

// objectName also finds the short ids of a list of commits to pick. maxNamed bounds those of one file.
var objectName = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)

const maxNamed = 10_000

// tipsOf returns the fewest commits that reach all those among names. A name may be no commit's.
func (s saver) tipsOf(ctx context.Context, names []string) ([]string, error) {
	slices.Sort(names)
	answers, err := s.repo.Feed(ctx, revisions(slices.Compact(names), nil), "cat-file", "--batch-check=%(objecttype) %(objectname)")
	var commits []string
	for _, line := range git.Lines(answers) {
		if id, isCommit := strings.CutPrefix(line, "commit "); isCommit {
			commits = append(commits, id)
		}
	}
	if err != nil || len(commits) < 2 {
		return commits, err
	}
	tips, err := s.repo.Output(ctx, slices.Concat([]string{"merge-base", "--independent"}, commits)...)
	return git.Lines(tips), err
}

func readObject(ctx context.Context, repo git.Runner, kind, id string) (string, error) {
	var content strings.Builder
	err := repo.Stream(ctx, nil, &content, "cat-file", kind, id)
	return content.String(), err
}

// restoreGitState must run after the branches, the index and the files are restored.
func restoreGitState(ctx context.Context, repo git.Runner, gitDir, commit string) error {
	if commit == "" {
		return nil
	}
	entries, err := worktree.ListTree(ctx, repo, "-r", commit)
	if err != nil {
		return err
	}
	var merged, stages, intents, refs strings.Builder
	for _, entry := range entries {
		folder, path, _ := strings.Cut(entry.Path, "/")
		switch folder {
		case "1", "2", "3":
			fmt.Fprintf(&merged, "0 %s\t%s\x00", noObject, path)
			fmt.Fprintf(&stages, "%s %s %s\t%s\x00", entry.Mode, entry.ID, folder, path)
		case "intent":
			if exists(filepath.Join(repo.Dir, path)) {
				intents.WriteString(path + "\x00")
			}
		default:
			if err := restoreGitFile(ctx, repo, gitDir, entry, &refs); err != nil {
				return err
			}
		}
	}
	if _, err := repo.Feed(ctx, merged.String()+stages.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if intents.Len() > 0 {
		_, err := repo.With("GIT_LITERAL_PATHSPECS=1").Feed(ctx, intents.String(), "add",
			"--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
		if err != nil {
			return err
		}
	}
	_, err = withIdentity(repo).Feed(ctx, refs.String(), "update-ref", "--stdin", "-z")
	return err
}

// restoreGitFile adds to refs what update-ref must be told once the tags are there.
func restoreGitFile(ctx context.Context, repo git.Runner, gitDir string, entry worktree.Entry, refs *strings.Builder) error {
	content, err := readObject(ctx, repo, "blob", entry.ID)
	if err != nil {
		return err
	}
	switch folder, path, _ := strings.Cut(entry.Path, "/"); {
	case folder == "tags":
		_, err = repo.Feed(ctx, content, "hash-object", "-w", "-t", "tag", "--literally", "--stdin")
	case folder == "refs":
		for line := range strings.Lines(content) {
			id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			fmt.Fprintf(refs, "update %s\x00%s\x00\x00", name, id)
		}
		err = userrefs.MakeRoom(ctx, repo, gitDir, content)
	case folder == "files" && filepath.IsLocal(path) && operationPath.MatchString(path):
		err = git.WriteFile(gitDir, path, content)
	}
	return err
}
