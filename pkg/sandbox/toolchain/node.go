package toolchain

import (
	"path/filepath"
	"regexp"
	"strconv"

	"forge/pkg/text/pattern"
)

// DebianNode is the major version of the Node on the default base image.
const DebianNode = 18

var (
	nodeInVersionFile = pattern.Lazy(`^\x{feff}?\s*v?(\d\d)\b`)
	nodeInManifest    = pattern.Lazy(`"engines"\s*:\s*\{[^}]*"node"\s*:\s*"[^"\d<]*(\d\d)\b`)
)

// WantedNode returns the major version of Node that a repository asks for, or 0.
func WantedNode(root string) (major int) {
	for file, form := range map[string]*regexp.Regexp{".nvmrc": nodeInVersionFile(), ".node-version": nodeInVersionFile(), "package.json": nodeInManifest()} {
		content, _ := readRegular(filepath.Join(root, file))
		if match := form.FindSubmatch(content); match != nil {
			named, _ := strconv.Atoi(string(match[1]))
			major = max(major, named)
		}
	}
	return major
}
