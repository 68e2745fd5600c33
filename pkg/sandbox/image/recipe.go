package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"text/template"

	"forge"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/docker"
	"forge/pkg/text/usertext"
)

// access is what a build may reach.
type access int

const (
	sealed access = iota
	// online has the network, and the user's proxy and certificate authorities.
	online
	// mirrored has the user's mirrors too. Only the downloads on forge's own base get it.
	mirrored
)

// recipe is one image: a Dockerfile of docker/ with what it is given, or an image that forge does not build.
type recipe struct {
	name, title string
	dockerfile  string
	// files are those of docker/, and install is an agent's script.
	files   []string
	install string
	// script runs as root, and has vars.
	script string
	vars   map[string]string
	access access
	// env follows ENV in the Dockerfile.
	env string
	// source is the download whose prefix this image copies. With unless, it does so only if that script fails on the parent.
	source *recipe
	prefix string
	unless string
	guest  bool
	// seeded and links are those of a service's service.Layout.
	seeded, links []string

	// parent is nil for an image that forge does not build. Then setting names it, and tag is its reference.
	parent  *recipe
	setting string
	// tag is the image's name, and id stands for its content.
	tag, id string
}

// embedded returns a file that is compiled into forge. Only a mistake in forge's own source can make that fail.
func embedded(name string) string {
	content, err := fs.ReadFile(forge.Files(), "docker/"+name)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// embeddedUnder names the files in a folder of docker/, at any depth.
func embeddedUnder(folder string) (names []string) {
	err := fs.WalkDir(forge.Files(), "docker/"+folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, "docker/"))
		}
		return err
	})
	if err != nil {
		panic(err)
	}
	return names
}

func step(name string) string { return embedded("steps/" + name + ".sh") }

// on names the image by a hash of everything that decides its content. How its downloads travel, by which proxy
// or mirror and on whose certificate, is no part of that, so installs with different ones share the image.
func (r recipe) on(parent *recipe) *recipe {
	r.parent = parent
	hash := sha256.New()
	// Maps print in key order, and quoting keeps one value from running into the next.
	_, _ = fmt.Fprintf(hash, "%q %q %q %q %q", parent.id, r.sources(), r.env, r.prefix, r.unless)
	if r.source != nil {
		hash.Write([]byte(r.source.id))
	}
	if r.dockerfile == serviceName {
		_, _ = fmt.Fprintf(hash, "%q %q", r.seeded, r.links)
	}
	if r.guest {
		hash.Write([]byte(guestDigest()))
	}
	r.id = fmt.Sprintf("%x", hash.Sum(nil)[:8])
	r.tag = sandbox.ImagePrefix + r.name + ":" + r.id
	return &r
}

// all lists the images of forge's that r is made from, each after its own, and then r.
func (r *recipe) all() (all []*recipe) {
	var visit func(*recipe)
	visit = func(r *recipe) {
		if r != nil && r.parent != nil && !slices.ContainsFunc(all, func(seen *recipe) bool { return seen.tag == r.tag }) {
			visit(r.parent)
			visit(r.source)
			all = append(all, r)
		}
	}
	visit(r)
	return all
}

func (r *recipe) tags() (tags []string) {
	for _, part := range r.all() {
		tags = append(tags, part.tag)
	}
	return tags
}

func (r recipe) sources() map[string]string {
	sources := map[string]string{"Dockerfile": embedded(r.dockerfile + ".Dockerfile")}
	for _, name := range r.files {
		sources[name] = embedded(name)
	}
	if r.install != "" {
		sources["install.sh"] = r.install
	}
	if r.script != "" {
		vars := map[string]string{"PREFIX": r.prefix, "ONLINE": ""}
		if r.access != sealed {
			vars["ONLINE"] = "yes"
		}
		maps.Copy(vars, r.vars)
		sources["run.sh"], sources["step.sh"], sources["settings.sh"] = embedded("run.sh"), r.script, assignments(vars)
	}
	return sources
}

// assignments sets variables in a shell, whatever their values hold.
func assignments(vars map[string]string) (script string) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		script += name + "=" + usertext.ShellQuote(vars[name]) + "\n"
	}
	return script
}

func (r recipe) request(options model.ImageOptions) docker.Build {
	build := docker.Build{Tag: r.tag, Parent: r.parent.tag, Args: map[string]string{"PARENT": r.parent.tag}, Network: options.Network}
	if r.dockerfile == installerName {
		build.Args["MICROMAMBA"] = options.MicromambaImage
	}
	if r.access != sealed {
		maps.Copy(build.Args, options.Proxy)
		return build
	}
	build.Network = "none"
	// Podman would hand a build its own proxy.
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		build.Args[name] = ""
	}
	return build
}

// context returns the archive that the engine builds from.
func (r recipe) context(extra map[string]string) ([]byte, error) {
	files := r.sources()
	maps.Copy(files, extra)
	fields := struct {
		Source, Prefix, Env string
		Runs                bool
		Seeded              []string
	}{Prefix: r.prefix, Env: r.env, Runs: r.script != "", Seeded: r.seeded}
	if r.dockerfile == serviceName {
		root, rootErr := serviceRoot(files["forge-guest"], r.links)
		folders, err := serviceFolders(r.seeded)
		if err = errors.Join(err, rootErr); err != nil {
			return nil, err
		}
		files = map[string]string{"Dockerfile": files["Dockerfile"], "forge-root.tar": root, "forge-folders.tar": folders}
	}
	if r.source != nil {
		fields.Source = r.source.tag
	}
	if r.dockerfile == "layer" || r.dockerfile == "tools" || r.dockerfile == serviceName {
		var dockerfile strings.Builder
		if err := template.Must(template.New("").Parse(files["Dockerfile"])).Execute(&dockerfile, fields); err != nil {
			return nil, err
		}
		files["Dockerfile"] = dockerfile.String()
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(files[name])); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
