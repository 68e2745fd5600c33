package registry

import (
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// codeHosts show nobody what they are asked: the big code hosts, and the well-known names that lead to them.
var codeHosts = []string{
	"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "git.sr.ht",
	"golang.org", "google.golang.org", "cloud.google.com", "gopkg.in",
	"k8s.io", "sigs.k8s.io", "go.uber.org", "go.opentelemetry.io", "go.yaml.in",
}

// Modules returns the paths that the text of go.sum files names, sorted.
func Modules(sums string) []string {
	var paths []string
	for line := range strings.Lines(strings.ReplaceAll(sums, "\ufeff", "")) {
		if fields := strings.Fields(line); len(fields) == 3 && module.CheckPath(fields[0]) == nil {
			paths = append(paths, fields[0])
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// unknownOrigin returns the host of a module that is neither known nor at a code host.
// A proxy or a checksum database would send the whole path there, so it could carry data to anyone's server.
func unknownOrigin(known []string, path string) (host string, isGuess bool) {
	host, _, _ = strings.Cut(path, "/")
	if _, isKnown := slices.BinarySearch(known, path); isKnown || slices.Contains(codeHosts, host) {
		return "", false
	}
	return host, slices.ContainsFunc(known, func(other string) bool {
		return strings.HasPrefix(path, other+"/") || strings.HasPrefix(other, path+"/")
	})
}
