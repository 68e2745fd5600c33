//go:build !forge_guests

package image

import "embed"

// releasedGuests is empty in a build from source.
var releasedGuests embed.FS
