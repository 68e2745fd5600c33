//go:build forge_guests

package image

import "embed"

// releasedGuests are put here by pkg/internal/release/guests.
//
//go:embed guests
var releasedGuests embed.FS
