package gitea

import "context"

// Contains reports whether commit has ancestor in its history. The forge need not have ancestor.
func (a Actor) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	beyond, err := listCommits[struct{}](ctx, a, ancestor, commit, 1, maxDetailPage)
	if isNotFound(err) {
		return false, nil
	}
	return err == nil && len(beyond) == 0, err
}
