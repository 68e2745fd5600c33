package e2e

import "testing"

func TestAStartTellsTheTruthAboutTheUsualEnginesLimits(t *testing.T) {
	t.Parallel()
	tellsTheTruthAboutLimits(promoter{user: common.inRepository(t)})
}

func TestAnUnknownRuntimeIsRefusedAndAResumeKeepsAKnownOne(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.with("FORGE_OCI_RUNTIME=no-such").agent("true").exits(125, "FORGE_OCI_RUNTIME is no-such, and the engine has only", "runc", "runsc install")
	equal(t, "the sessions", len(u.sessions()), 0)
	const other = "io.containerd.runc.v2"
	u.with("FORGE_OCI_RUNTIME="+other).agent("true", "--name", "other-runtime").exits(0)
	u.forge("resume", "-d", "--", "sleep", "600").exits(0)
	equal(t, "the runtime", u.docker("inspect", "--format", "{{.HostConfig.Runtime}}", u.session("other-runtime").Container), other)
	u.forge("stop").exits(0)
}
