package cli

import (
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// warnOfSafari says what to do instead, on a Mac whose Safari cannot open link.
func warnOfSafari(e *env, link, instead string) {
	var kernel unix.Utsname
	if unix.Uname(&kernel) == nil && safariCannotOpen(runtime.GOOS, unix.ByteSliceToString(kernel.Release[:]), link) {
		e.console.Notice("before macOS 26, Safari cannot find a name below localhost. " + instead)
	}
}

func safariCannotOpen(system, kernelRelease, link string) bool {
	const kernelOfMacOS26 = 25
	var major int
	_, _ = fmt.Sscanf(kernelRelease, "%d", &major)
	parsed, err := url.Parse(link)
	return system == "darwin" && major < kernelOfMacOS26 && err == nil && strings.HasSuffix(parsed.Hostname(), ".localhost")
}
