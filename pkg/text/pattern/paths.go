package pattern

import (
	"path"
	"slices"
	"strings"
)

// PathEnds returns a test for paths. Each pattern is matched, as by path.Match, against as many of a path's last parts
// as it has itself. Plain names are looked up, because each start asks about every file of the repository.
func PathEnds(patterns []string) func(name string) bool {
	plain := map[string]bool{}
	var others []string
	for _, pattern := range patterns {
		if strings.ContainsAny(pattern, `*?[\/`) {
			others = append(others, pattern)
		} else {
			plain[pattern] = true
		}
	}
	return func(name string) bool {
		return plain[path.Base(name)] || slices.ContainsFunc(others, func(pattern string) bool { return endMatches(pattern, name) })
	}
}

func endMatches(pattern, name string) bool {
	if !strings.HasSuffix(name, pattern[strings.LastIndexAny(pattern, `*?]\`)+1:]) {
		return false
	}
	start := len(name)
	for range strings.Count(pattern, "/") + 1 {
		start = strings.LastIndexByte(name[:max(start, 0)], '/')
	}
	matched, _ := path.Match(pattern, name[start+1:])
	return matched
}
