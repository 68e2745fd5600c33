package gitea

import (
	"context"
	"net/http"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Where the bundled forge keeps things in its volume.
const (
	DataFolder       = "/var/lib/gitea/data"
	RepositoryFolder = "/var/lib/gitea/git/repositories/" + Owner
)

// awaitDatabaseScript keeps Gitea from making a new database where the backup's is about to be put.
const awaitDatabaseScript = "until [ -e " + DataFolder + "/gitea.db ]; do sleep 0.1; done\n"

// ErrLost means that a repository's commits are only in the backup.
var ErrLost = problem.New("the forge's volume was removed from the engine, and this repository is not restored yet",
	"Run `forge list` in the repository. Its work is in forge's backup, and the restore needs your own commits.")

// Backup keeps a copy of what the bundled forge holds.
type Backup interface {
	// Exists reports whether there is anything to restore. Prepare then gives an empty volume its database.
	Exists() bool
	Prepare(ctx context.Context) error
	// Lost reports whether a repository's commits are still to be restored.
	Lost(slug string) bool
	// Pushed and Edited follow each request that may have changed a repository's refs, or the database.
	Pushed(slug string)
	Edited()
}

// HasBackup reports whether the forge keeps a backup, from which it can be restored.
func (f *Forge) HasBackup() bool { return f.backup != nil }

// RepositoryToRestore is Repository, for the one caller that may have a lost one.
func (f *Forge) RepositoryToRestore(ctx context.Context, slug string) (*Repository, error) {
	return f.open(ctx, slug, openOptions{restoring: true})
}

// deleteIfNeverPushed deletes a repository that the restored database has from before its first push.
// Gitea would serve none of its PRs.
func (a Actor) deleteIfNeverPushed(ctx context.Context) error {
	found, res, err := a.api(ctx).GetRepo(Owner, a.slug)
	if hasStatus(res, http.StatusNotFound) || (err == nil && !found.Empty) {
		return nil
	}
	if err != nil {
		return err
	}
	if last, err := a.LastNumber(ctx); err != nil || last > 0 {
		return err
	}
	a.forge.slot(a.slug).known.Store(nil)
	_, err = a.api(ctx).DeleteRepo(Owner, a.slug)
	return err
}

// ReserveNumbers gives each number that the state knows, and the restored database does not, to a closed issue.
// A new item with that number would inherit the old one's records. It returns the numbers that it gave.
func (r *Repository) ReserveNumbers(ctx context.Context, items []model.Item) (reserved []int64, err error) {
	known, err := r.Numbers()
	if err != nil || len(known) == 0 {
		return nil, err
	}
	var highest int64
	for _, item := range items {
		highest = max(highest, item.Number)
	}
	for highest < known[len(known)-1] {
		issue, err := r.AsOwner().Create(ctx, model.Draft{
			Kind: model.Issue, Title: "Lost with the forge's volume",
			Body: "The item with this number was not in the backup yet when the volume was removed.",
		})
		if err == nil {
			err = r.AsOwner().Close(ctx, issue.Number)
		}
		if err != nil {
			return nil, err
		}
		highest, reserved = issue.Number, append(reserved, issue.Number)
	}
	return reserved, nil
}

// watched tells the backup of every write. All of them pass here: the gateway's, the page's and the supervisor's own.
type watched struct {
	next   http.RoundTripper
	backup Backup
}

func (w watched) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	isRead := request.Method == http.MethodGet || request.Method == http.MethodHead
	if w.backup == nil || isRead || strings.HasSuffix(path, ".git/git-upload-pack") {
		return w.next.RoundTrip(request)
	}
	// The forge may write until its reply ends.
	return roundTripThen(w.next, request, func() { w.note(path) })
}

func (w watched) note(path string) {
	rest, inRepository := strings.CutPrefix(strings.TrimPrefix(path, "/api/v1/repos"), PagePath(""))
	name, _, _ := strings.Cut(rest, "/")
	slug, isPush := strings.CutSuffix(strings.ToLower(name), ".git")
	if inRepository {
		w.backup.Pushed(slug)
	}
	if !isPush {
		w.backup.Edited()
	}
}
