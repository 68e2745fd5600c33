package e2e

import (
	"strings"
	"testing"
)

func TestSetUpRootlessDocker(t *testing.T) {
	t.Parallel()
	setUpSuite(t, setUp{install: onOwnEngine(t, "docker", postgresImage(t)), said: []string{"is rootless"}, running: func(p promoter) {
		tellsTheTruthAboutLimits(p)
		serviceIsSealed(p, nil)
	}})
}

func TestSetUpRootlessPodman(t *testing.T) {
	t.Parallel()
	setUpSuite(t, setUp{install: onOwnEngine(t, "podman", postgresImage(t)), said: []string{"is rootless"}, running: func(p promoter) {
		tellsTheTruthAboutLimits(p)
		serviceIsSealed(p, nil)
		p.with("FORGE_OCI_RUNTIME=runsc").agent("true").exits(125, "ignores that choice: it would use runc", "containers.conf")
		p.with("FORGE_OCI_RUNTIME=runc").agent("true").exits(0)
	}})
}

// tellsTheTruthAboutLimits compares what a start says with what an agent can then do. The start is not the engine's first.
func tellsTheTruthAboutLimits(p promoter) {
	ran := p.with("FORGE_AGENT_PIDS_LIMIT=64").agent(`sh -c 'for n in $(seq 80); do sleep 60 >&- & done' 2>/dev/null && echo past-the-limit; true`, "--clean").exits(0)
	_, said, _ := strings.Cut(ran.stderr, "these limits do not hold on this engine: ")
	equal(p, "that the process limit is said not to hold", strings.Contains(said, "processes"), ran.out() == "past-the-limit")
}
