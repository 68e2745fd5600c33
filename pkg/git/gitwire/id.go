package gitwire

import (
	"fmt"
	"strings"
)

// The lengths of an object's id in hexadecimal. The forge has only the first kind.
const (
	sha1Length   = 40
	sha256Length = 64
)

// IsID reports whether text is a whole object id in the forge.
func IsID(text string) bool { return len(text) == sha1Length && isHex(text) }

// CheckIDs refuses anything that git could read as an option, a range, a refspec or a name.
func CheckIDs(ids ...string) error {
	for _, id := range ids {
		if (len(id) != sha1Length && len(id) != sha256Length) || !isHex(id) {
			return fmt.Errorf("%q is not a full object id", id)
		}
	}
	return nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
