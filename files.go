// Package forge holds the files that the binary carries. Go can embed only what lies below a package,
// so it stands at the root. Programs that embed forge use pkg/cli.
package forge

import (
	"embed"
	"io/fs"
)

// The Go source is what the guest is compiled from when no release package supplies it.
//
//go:embed docker go.mod go.sum cmd/forge-guest pkg/guest
//go:embed pkg/internal/checkpoint pkg/internal/escape pkg/internal/gh pkg/internal/git pkg/internal/guestapi
//go:embed pkg/internal/problem pkg/internal/tunnel pkg/internal/wire
//go:embed pkg/internal/unpack pkg/internal/worktree
var files embed.FS

// Files returns the image recipes and the guest's source. Their names and content may change in any release.
func Files() fs.FS { return files }
