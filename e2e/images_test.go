package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// forge remembers what the engine says of an image, so the real one must report each way in which that changes.
// It is not parallel, because the report of any other test's image would do.
func TestAChangeToAnImageIsSeenWhoeverMakesIt(t *testing.T) {
	u, base, tag := common.inFolder(t, "images"), os.Getenv("FORGE_BASE_IMAGE"), "localhost/forge-test/changing:"+strings.ToLower(rand.Text())
	connect := func() *docker.Engine {
		engine, err := docker.Connect(t.Context(), model.Endpoint{Host: os.Getenv("DOCKER_HOST")}, "test")
		must(t, err)
		t.Cleanup(func() { must(t, engine.Close()) })
		return engine
	}
	watcher, last := connect(), ""
	isSeen := func(change string) {
		t.Helper()
		now := u.run("docker", "image", "inspect", "--format", "{{.Id}}", tag).out()
		if now == last {
			t.Fatalf("%s has changed nothing", change)
		}
		last = now
		eventually(t, "forge sees "+change, func() bool {
			id, err := watcher.ImageID(t.Context(), tag)
			return id == now && err == nil
		})
	}
	u.docker("tag", base, tag)
	isSeen("a new name")
	u.docker("tag", os.Getenv("FORGE_MICROMAMBA_IMAGE"), tag)
	isSeen("a name that has moved")

	var context bytes.Buffer
	archive, dockerfile := tar.NewWriter(&context), fmt.Sprintf("FROM %s\n", base)
	must(t, archive.WriteHeader(&tar.Header{Name: "Dockerfile", Size: int64(len(dockerfile))}))
	_, err := archive.Write([]byte(dockerfile))
	must(t, err)
	must(t, archive.Close())
	must(t, connect().Build(t.Context(), docker.Build{Tag: tag, Parent: base, Context: context.Bytes(), Network: "none"}, func(string) {}))
	isSeen("a build")

	u.docker("rmi", tag)
	isSeen("a removal")
}
