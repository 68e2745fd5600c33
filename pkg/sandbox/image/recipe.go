package image

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"forge"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// recipe is one Dockerfile of docker/, with what it is given.
type recipe struct {
	name, title string
	dockerfile  string
	files       []string
	args        map[string]string
	// step names a script of docker/steps, and script is any other. Only a build that has one gets a network.
	step, script string
	// guest puts the guest in the build's context, and goRelease that Go.
	guest     bool
	goRelease string
	// source is the image, given as AGENT, that this one copies from.
	source *recipe
}

func (r recipe) downloads() bool { return r.step != "" || r.script != "" }

func (r recipe) sources() (map[string][]byte, error) {
	dockerfile, err := fs.ReadFile(forge.Files(), "docker/"+r.dockerfile+".Dockerfile")
	sources := map[string][]byte{"Dockerfile": dockerfile}
	read := func(name, path string) {
		if err == nil {
			sources[name], err = fs.ReadFile(forge.Files(), "docker/"+path)
		}
	}
	for _, name := range r.files {
		read(name, name)
	}
	if r.downloads() {
		read("online.sh", "online.sh")
		sources["step.sh"] = []byte(r.script)
	}
	if r.step != "" {
		read("step.sh", "steps/"+r.step+".sh")
	}
	return sources, err
}

// tag hashes everything that decides the image's content. How its downloads travel, by which proxy
// and on whose certificate, is no part of that, so installs with different ones share the image.
func (r recipe) tag(parentID string) (string, error) {
	sources, err := r.sources()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	// Maps print in key order, and quoting keeps one value from running into the next.
	_, _ = fmt.Fprintf(hash, "%q %q %q%s", parentID, sources, r.args, r.goRelease)
	if r.source != nil {
		source, err := r.source.sourceTag()
		if err != nil {
			return "", err
		}
		hash.Write([]byte(source))
	}
	if r.guest {
		digest, err := guestDigest()
		if err != nil {
			return "", err
		}
		hash.Write([]byte(digest))
	}
	// The registry's name is a local one, so that no engine looks for a missing image elsewhere.
	return fmt.Sprintf("localhost/forge/%s:%x", r.name, hash.Sum(nil)[:8]), nil
}

// sourceTag leaves out the parent, because what is copied from a source does not depend on it.
func (r recipe) sourceTag() (string, error) { return r.tag("") }

func (r recipe) request(tag, parent string, options model.ImageOptions) (docker.Build, error) {
	build := docker.Build{Tag: tag, Args: map[string]string{"PARENT": parent}, Network: "none"}
	maps.Copy(build.Args, r.args)
	if r.downloads() {
		build.Network = options.Network
		maps.Copy(build.Args, options.Proxy)
	}
	var err error
	if r.source != nil {
		build.Args["AGENT"], err = r.source.sourceTag()
	}
	return build, err
}

// writeContext writes the archive that the engine builds from. goZip may be empty.
func (r recipe) writeContext(w io.Writer, extra map[string][]byte, goZip string) error {
	files, err := r.sources()
	if err != nil {
		return err
	}
	maps.Copy(files, extra)
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	if goZip != "" {
		if err := addGo(archive, goZip); err != nil {
			return err
		}
	}
	return archive.Close()
}
