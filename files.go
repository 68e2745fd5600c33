// Package forge holds the files that the binary carries. Go can embed only what lies below a package,
// so it stands at the root.
package forge

import (
	"embed"
	"io/fs"
)

// The Go source is what the guest is compiled from when no release package supplies it.
//
//go:embed docker go.mod go.sum cmd/forge-guest pkg/guest
//go:embed pkg/git/*.go pkg/git/worktree pkg/text/escape pkg/text/problem
//go:embed pkg/git/filter pkg/git/lfs pkg/git/mixture pkg/git/prtemplate pkg/text/issueref pkg/text/pattern
//go:embed pkg/api/guestapi pkg/api/sleep pkg/api/tunnel pkg/api/wire
//go:embed pkg/model pkg/text/usertext pkg/config/privatefile
var files embed.FS

// Files returns the image recipes and the guest's source.
func Files() fs.FS { return files }
