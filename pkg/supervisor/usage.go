package supervisor

import (
	"context"
	"path/filepath"

	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// Usage says what the install's state holds under each slug. It needs no supervisor, and disturbs none.
func Usage(ctx context.Context, paths config.Paths) ([]model.Usage, error) {
	return store.ReadUsage(ctx, filepath.Join(paths.State, stateFile))
}
