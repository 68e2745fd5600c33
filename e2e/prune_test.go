package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// pruned runs prune, and returns why each session or image is kept, or "goes".
func (u *user) pruned(flags ...string) map[string]string {
	u.Helper()
	fates := map[string]string{}
	for _, leftover := range decode[struct{ Name, Kept string }](u.forge(append([]string{"prune", "--json"}, flags...)...).exits(0)) {
		if fates[leftover.Name] = leftover.Kept; leftover.Kept == "" {
			fates[leftover.Name] = "goes"
		}
	}
	return fates
}

// testPrune needs an engine of its own, because every install on one shares its images.
func testPrune(t *testing.T, engine *mortalEngine) {
	u := engine.newInstall(t).inRepository(t)
	names := func() string {
		var all []string
		for _, s := range u.sessions() {
			all = append(all, s.Name)
		}
		return strings.Join(all, " ")
	}
	u.agent("true", "--name", "empty").exits(0)
	u.agent("touch loose", "--name", "loose").exits(0)
	u.agent("git commit -qm Pushed --allow-empty; git push -q", "--name", "pushed").exits(0)
	u.agent(proposeChange, "--name", "proposed").exits(0)
	u.idle("--name", "live")
	const outdated = "localhost/forge/sandbox-shell:outdated"
	if engine.relay == nil {
		u.sh("tar c README.md | docker import --change 'LABEL forge.image=" + outdated + "' - " + outdated)
	}
	images := u.docker("images", "--format", "{{.Repository}}:{{.Tag}}")

	for _, name := range strings.Fields(names()) {
		equal(t, "a new session's fate", u.pruned("--unpromoted")[name], "")
	}
	u.forge("prune", "--days", "0", "--unpromoted").exits(0, "would remove", "dry run", "#1 Proposed", "the branch agent/pushed", "unpushed work")
	equal(t, "sessions after a dry run", names(), "empty loose pushed proposed live")

	fates := u.pruned("--days", "0", "--apply")
	equal(t, "sessions after --apply", names(), "loose pushed proposed live")
	equal(t, "why two are kept", fates["loose"]+", "+fates["live"], "its work is not promoted, it is running")
	if engine.relay == nil {
		equal(t, "the images", u.docker("images", "--format", "{{.Repository}}:{{.Tag}}"), strings.Replace(images, outdated+"\n", "", 1))
		contains(t, strings.Join(slices.Collect(maps.Keys(fates)), " "), outdated)
	}
	u.forge("checkout", "loose").exits(0)

	u.auto(1, "true", "99")
	equal(t, "sessions and jobs", names(), "loose pushed proposed live issue-99")
	u.inboxIs("review 1")
	u.pruned("--days", "0", "--apply", "--unpromoted")
	eventually(t, "the pruned PR leaves the inbox", func() bool { return len(u.inbox()) == 0 })
	equal(t, "sessions after --unpromoted", names(), "live")
	u.inside("live", proposeChange).exits(0, "/pulls/2")
	ran := u.agent("git ls-remote origin 'refs/*' | cut -f2 | xargs", "--name", "loose").exits(0)
	equal(t, "the forge's refs", ran.out(), "refs/heads/agent/live refs/heads/main")
	u.agent(proposeChange, "--name", "proposed").exits(0, "/pulls/3")
}
