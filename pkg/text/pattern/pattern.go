// Package pattern matches paths, and keeps the compiling of regular expressions out of every command's start.
package pattern

import (
	"regexp"
	"sync"
)

// Lazy compiles expr when it is first needed.
func Lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
