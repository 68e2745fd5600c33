package toolchain

import (
	"os"
	"path/filepath"
)

// InstallCommand returns the command for bash, at root, that installs the dependencies. It is empty if there are none.
func InstallCommand(root string) string {
	if _, err := os.Lstat(filepath.Join(root, "package-lock.json")); err == nil {
		return "npm ci"
	}
	return ""
}
