package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// It is not parallel, because it changes the settings of the Podman that other tests use.
func TestSetUpPodmanWithMountsConf(t *testing.T) {
	u := onOwnEngine(t, "podman").inRepository(t)
	state, err := rigState()
	must(t, err)
	host := serverFolder(t)
	u.sh("chmod 755 " + host + "; echo subscription-key > " + host + "/key; chmod 644 " + host + "/key")
	settings := filepath.Join(state, "rootless/.config/containers/mounts.conf")
	t.Cleanup(func() { must(t, os.Remove(settings)) })

	must(t, os.WriteFile(settings, []byte(host+":/run/secrets\n"), 0o644))
	u.sh(`docker run --rm --network none --user 1000 "` + os.Getenv("FORGE_BASE_IMAGE") + `" grep -q subscription-key /run/secrets/key`)
	equal(t, "what an agent finds", u.agent("ls -A /run/secrets; echo nothing").exits(0).out(), "nothing")

	must(t, os.WriteFile(settings, []byte(host+"/key:/etc/subscription\n"), 0o644))
	// Other limits keep a spare from before the change out of it.
	refused := u.agent("echo the-agent-ran", "--memory", "1g").exits(125, "files of its host into the sandbox, at /etc/subscription", "mounts.conf")
	lacks(t, refused.stdout, "the-agent-ran")
}
