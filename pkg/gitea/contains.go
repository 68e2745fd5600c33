package gitea

import (
	"context"
	"errors"
	"net/http"
)

// Contains reports whether commit has ancestor in its history. The forge need not have ancestor.
func (a Actor) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	beyond, err := listCommits[struct{}](ctx, a, ancestor, commit, 1, maxDetailPage)
	if refusal, _ := errors.AsType[*statusError](err); orZero(refusal).code == http.StatusNotFound {
		return false, nil
	}
	return err == nil && len(beyond) == 0, err
}
