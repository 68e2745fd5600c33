package unpack

import (
	"context"
	"fmt"
	"os"

	"forge/pkg/text/problem"
)

// KeepOut keeps files that are about to be written out of a checkout's commits and checkpoints, as Copies does.
func KeepOut(ctx context.Context, dir string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	checkout, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = checkout.Close() }()
	ignored, err := exclude(ctx, checkout, names)
	if seen := Without(names, ignored); err == nil && len(seen) > 0 {
		return problem.New(fmt.Sprintf("git does not ignore %q, so the secret would be saved with the work", seen[0]),
			"Copy it to a new name, or to a place outside the checkout, such as ~/.")
	}
	return err
}
