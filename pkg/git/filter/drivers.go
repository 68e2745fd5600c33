package filter

import (
	"maps"
	"slices"
	"strings"
)

// Settings is a pattern for the keys of git's configuration that Drivers reads.
const Settings = `filter\..+\.(clean|process)`

// Drivers has the commands of the clean filters that are configured, by name.
type Drivers map[string]Driver

// Driver is what git runs for a filter. Process, if it is set, takes the place of Clean.
type Driver struct{ Clean, Process string }

// Set takes a key that matches Settings. As in git, a later value replaces an earlier one, and an empty one turns it off.
func (d Drivers) Set(key, command string) {
	key = strings.TrimPrefix(key, "filter.")
	name := key[:strings.LastIndexByte(key, '.')]
	driver := d[name]
	if strings.HasSuffix(key, ".clean") {
		driver.Clean = command
	} else {
		driver.Process = command
	}
	d[name] = driver
	if driver == (Driver{}) {
		delete(d, name)
	}
}

// Names returns the filters' names, sorted.
func (d Drivers) Names() []string { return slices.Sorted(maps.Keys(d)) }

// IsLFS reports whether the filter is git-lfs, under whatever name.
func (d Driver) IsLFS() bool {
	commands := d.Clean + " " + d.Process
	return strings.Contains(commands, "git-lfs") || strings.Contains(commands, "git lfs")
}
