package cli

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git"
	"forge/pkg/model"
)

// standInForge is a clone of the user's repository, in which a test makes the agent's commits. It serves packs.
type standInForge struct {
	*rig
	dir   string
	packs *calls[api.PackRequest]
}

// lines is a file in which changes to the first and the last line do not conflict.
func lines(first, last string) string { return first + "\n2\n3\n4\n5\n6\n7\n8\n9\n" + last + "\n" }

// newForge first commits files in the user's repository.
func (r *rig) newForge(files ...string) standInForge {
	r.head = r.commit(r.repo, files...)
	f := standInForge{rig: r, dir: r.TempDir()}
	r.git(r.repo, "clone", "--quiet", "--template=", ".", f.dir)
	f.packs = handle(r, api.Pack, func(ctx context.Context, conn *wire.Conn, wanted api.PackRequest) (wire.None, error) {
		var pack bytes.Buffer
		repo := git.Runner{Dir: f.dir}
		haves := slices.DeleteFunc(slices.Clone(wanted.Haves), func(id string) bool { return repo.Run(ctx, "cat-file", "-e", id) != nil })
		revisions := slices.Concat([]string{wanted.Want}, wanted.More, []string{"--not"}, haves, []string{""})
		err := repo.Stream(ctx, strings.NewReader(strings.Join(revisions, "\n")), &pack,
			"pack-objects", "--revs", "--stdout", "--quiet")
		if err != nil {
			return wire.None{}, err
		}
		return wire.None{}, conn.SendStream(&pack)
	})
	answer(r, api.ListBases, map[string]api.Bases{"": {Local: map[string]string{"main": "main"}}})
	answer(r, api.Show, wire.None{})
	return f
}

// commit takes pairs of a name and its content. No content removes the file.
func (r *rig) commit(dir string, files ...string) string {
	r.Helper()
	for file := range slices.Chunk(files, 2) {
		if file[1] == "" {
			r.must(os.Remove(dir + "/" + file[0]))
		} else {
			r.must(os.WriteFile(dir+"/"+file[0], []byte(file[1]), 0o600))
		}
	}
	r.git(dir, "add", "--all")
	r.git(dir, "commit", "--quiet", "--allow-empty", "--message=Change")
	return r.git(dir, "rev-parse", "HEAD")
}

// on makes a commit in the forge alone.
func (f standInForge) on(parent string, files ...string) string {
	f.Helper()
	f.git(f.dir, "checkout", "--quiet", "--detach", parent)
	return f.commit(f.dir, files...)
}

// merge makes a merge in the forge that has the files of a commit.
func (f standInForge) merge(files, first, second string) string {
	return f.git(f.dir, "commit-tree", "-p", first, "-p", second, "-m", "Merge", files+"^{tree}")
}

func pullAt(id int64, head, base string) api.ItemDetails {
	return api.ItemDetails{BaseID: base, Item: api.Item{
		Item: model.Item{Kind: model.PullRequest, Title: "Fix it", State: model.Open, HeadID: head, Base: "main", MergeBase: base},
		ID:   id, Standing: api.Standing{State: api.Unreviewed, From: id},
	}}
}

// inOrder expects parts of text, each after the one before.
func (r *rig) inOrder(text string, parts ...string) {
	r.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.Fatalf("%q is missing, or out of order:\n%s", part, text)
		}
	}
}

func (r *rig) lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}
