//go:build forge_guests

package image

import "embed"

// releasedGuests are put here by pkg/sandbox/image/compileguests.
//
//go:embed guests
var releasedGuests embed.FS
