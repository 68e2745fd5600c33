package workspace

import "path/filepath"

// CopyOf is all of a file or a folder, wherever it is. The names of its files begin with its own.
func CopyOf(file string) Copy {
	name := []string{filepath.Base(file)}
	return Copy{top: filepath.Dir(file), roots: name, named: name}
}
