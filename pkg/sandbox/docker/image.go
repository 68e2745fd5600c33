package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/go-units"
)

// imageLabel marks the images that forge builds.
const imageLabel = "forge.image"

// ImageID returns the id of an image, or "" if the engine does not have it.
func (e *Engine) ImageID(ctx context.Context, reference string) (string, error) {
	found, err := e.inspectImage(ctx, reference)
	return found.ID, ignoreNotFound(err)
}

// ImageTraits are what an image asks of those who use it.
type ImageTraits struct {
	Volumes []string
	// OnBuild means that it has instructions for whoever builds on it.
	OnBuild bool
}

// ImageTraits inspects an image.
func (e *Engine) ImageTraits(ctx context.Context, reference string) (ImageTraits, error) {
	found, err := e.inspectImage(ctx, reference)
	if err != nil || found.Config == nil {
		return ImageTraits{}, err
	}
	return ImageTraits{Volumes: volumesOf(found), OnBuild: len(found.Config.OnBuild) > 0}, nil
}

// IsPulled reports whether an image is known to have come from the registry that its name spells out.
// Podman and the containerd store give the user's own build a digest too, so the registry is asked for that.
func (e *Engine) IsPulled(ctx context.Context, name string) bool {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return false
	}
	// Podman cannot ask. Nobody builds under the name of an official image.
	if e.podman {
		return strings.HasPrefix(named.Name(), "docker.io/library/")
	}
	found, _ := e.inspectImage(ctx, name)
	return slices.ContainsFunc(found.RepoDigests, func(digest string) bool {
		has := strings.HasPrefix(digest, reference.FamiliarName(named)+"@")
		if has && e.hasContainerdStore() {
			has, _ = e.registryHas(ctx, named, digest)
		}
		return has
	})
}

func volumesOf(found image.InspectResponse) (volumes []string) {
	for volume := range found.Config.Volumes {
		volumes = append(volumes, path.Join("/", volume))
	}
	return volumes
}

// BuiltBefore returns the names of the images that forge built before a time, newest first.
func (e *Engine) BuiltBefore(ctx context.Context, before time.Time) ([]string, error) {
	images, err := e.client.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", imageLabel))})
	var names []string
	for _, found := range images {
		// An image that the user built on one of forge's inherits the label, but not the name.
		if name := found.Labels[imageLabel]; slices.Contains(found.RepoTags, name) && found.Created <= before.Unix() {
			names = append(names, name)
		}
	}
	return names, err
}

// RemoveImage removes an image. The engine refuses while a container uses it.
func (e *Engine) RemoveImage(ctx context.Context, reference string) error {
	defer e.forgetImages()
	_, err := e.client.ImageRemove(ctx, reference, image.RemoveOptions{PruneChildren: true})
	return ignoreNotFound(err)
}

// Pull fetches an image, and reports each step. A failure's remedy is about the user's login for its registry.
//
// That login is only the second try. A registry refuses a stale one even for a public image, and a keychain may wait for a person.
func (e *Engine) Pull(ctx context.Context, name string, report func(line string)) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return err
	}
	defer e.forgetImages()
	pull := func(auth string) error {
		messages, err := e.client.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth})
		if err != nil {
			return err
		}
		return follow(messages, report)
	}
	if err = pull(""); err == nil || ctx.Err() != nil {
		return err
	}
	login := findLogin(ctx, loginFiles(os.Getenv), named)
	if login.header != "" {
		err = pull(login.header)
	}
	return login.explain(err)
}

// message is what the engine reports of a pull, a push or a classic build.
type message struct {
	Stream, Status, ID string
	ProgressDetail     transfer
	ErrorDetail        struct{ Message string }
	// Error is deprecated, and all that some engines send.
	Error string
}

// readMessages reads the engine's stream to its end or its error, and closes it.
func readMessages(messages io.ReadCloser, visit func(message)) error {
	defer func() { _ = messages.Close() }()
	for decoder := json.NewDecoder(messages); ; {
		var next message
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if failure := cmp.Or(next.ErrorDetail.Message, next.Error); failure != "" {
			return errors.New(failure)
		}
		visit(next)
	}
}

// follow reports each line of a pull or a build.
func follow(messages io.ReadCloser, report func(line string)) error {
	layers := transfers{}
	return readMessages(messages, func(m message) {
		if m.ID != "" {
			m.Status = layers.note(m.ID, m.Status, m.ProgressDetail)
		}
		for line := range strings.Lines(m.Stream + m.Status) {
			if line = strings.TrimSpace(line); line != "" {
				report(line)
			}
		}
	})
}

// transfer is the bytes of one layer. Total is 0 until the layer has begun to move.
type transfer struct{ Current, Total int64 }

// transfers are the layers of a pull.
type transfers map[string]transfer

// note takes in a layer's status, and returns what to show for the whole image. That has a total only once every layer has one.
func (t transfers) note(id, status string, moved transfer) string {
	switch status {
	case "Pulling fs layer":
		t[id] = transfer{}
	case "Already exists":
		delete(t, id)
	case "Downloading":
		t[id] = moved
	case "Download complete", "Pull complete":
		if size := max(t[id].Total, t[id].Current); size > 0 {
			t[id] = transfer{Current: size, Total: size}
		} else {
			delete(t, id) // It was too small to be reported.
		}
	}
	var sum transfer
	known := true
	for _, layer := range t {
		sum.Current, sum.Total = sum.Current+layer.Current, sum.Total+layer.Total
		known = known && layer.Total > 0
	}
	size := units.HumanSizeWithPrecision(float64(sum.Current), 3)
	switch {
	case sum.Current == 0:
		return status
	case !known:
		return size
	case sum.Current < sum.Total:
		return size + " of " + units.HumanSizeWithPrecision(float64(sum.Total), 3)
	}
	return size + ", " + strings.ToLower(status)
}
