//go:build linux

package sidecar

import (
	"fmt"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const shownLines = 12

var (
	portTaken = pattern.Lazy(`(?i)address (already )?in use|EADDRINUSE`)
	noMemory  = pattern.Lazy(`(?i)want of memory|out of memory|no space left`)
	readOnly  = pattern.Lazy(`(?i)read-only file ?system|EROFS`)
	needsRoot = pattern.Lazy(`(?i)not permitted|permission denied|EACCES|EPERM\b|\b(as|be|need|needs|requires?|only) root\b|superuser privilege`)
)

// explain says that a service did what, with the end of its log, and the step that those words call for.
func explain(name, what, log string) error {
	cause := "the service " + name + " " + what
	if lines := strings.Split(strings.TrimSpace(log), "\n"); lines[0] != "" {
		cause += ". It printed:"
		for _, line := range lines[max(0, len(lines)-shownLines):] {
			cause += fmt.Sprintf("\n  %.300s", strings.TrimRight(line, "\r"))
		}
	}
	remedy := "Mend that in the Compose file or the files that it names"
	switch {
	case portTaken().MatchString(cause):
		remedy = "The services of a sandbox share one address, so have it listen on another port"
	case noMemory().MatchString(cause):
		remedy = "Its data counts as memory, so try a larger --memory"
	case readOnly().MatchString(cause):
		remedy = "A service can write only to its volumes, /tmp and /run. List that folder under `tmpfs` in the Compose file"
	case needsRoot().MatchString(cause):
		remedy = "The image seems to need root, and a service runs as user 1000. Name an image that takes any user, or list the folder that it writes to under `tmpfs`"
	case strings.HasPrefix(what, "was not ready"):
		remedy = "Check its `ports` and `healthcheck` in the Compose file, or give it longer with `start_period`"
	}
	return problem.New(cause, remedy+", or leave it out of --service.")
}
