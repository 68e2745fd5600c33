package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
)

// imageLabel marks the images that forge builds.
const imageLabel = "forge.image"

// Build is one image to build.
type Build struct {
	Tag string
	// Context is a tar archive with a Dockerfile.
	Context io.Reader
	Args    map[string]string
	Network string
}

// ImageID returns the id of an image, or "" if the engine does not have it.
func (e *Engine) ImageID(ctx context.Context, reference string) (string, error) {
	found, err := e.client.ImageInspect(ctx, reference)
	return found.ID, ignoreNotFound(err)
}

// ImageTraits are what an image asks of those who use it.
type ImageTraits struct {
	Volumes []string
	// OnBuild means that it has instructions for whoever builds on it.
	OnBuild bool
	// Pulled means that it came from a registry.
	Pulled bool
}

// ImageTraits inspects an image.
func (e *Engine) ImageTraits(ctx context.Context, reference string) (ImageTraits, error) {
	found, err := e.client.ImageInspect(ctx, reference)
	if err != nil || found.Config == nil {
		return ImageTraits{}, err
	}
	return ImageTraits{Volumes: volumesOf(found), OnBuild: len(found.Config.OnBuild) > 0, Pulled: len(found.RepoDigests) > 0}, nil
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

var (
	stageLine = regexp.MustCompile(`(?i)^step \d+/\d+ ?: FROM `)
	layerLine = regexp.MustCompile(`^-+> ([0-9a-f]{12})$`)
)

// Build builds an image, and reports each line of output. It leaves no untagged image, whether it fails or not.
func (e *Engine) Build(ctx context.Context, request Build, report func(line string)) error {
	args := map[string]*string{}
	for name, value := range request.Args {
		args[name] = &value
	}
	response, err := e.client.ImageBuild(ctx, request.Context, build.ImageBuildOptions{
		Tags: []string{request.Tag}, BuildArgs: args, NetworkMode: request.Network,
		Labels: map[string]string{imageLabel: request.Tag}, Remove: true, ForceRemove: true,
	})
	if err != nil {
		return err
	}
	var stageTips []string
	err = follow(response.Body, func(line string) {
		if stageLine.MatchString(line) {
			stageTips = append(stageTips, "")
		}
		if layer := layerLine.FindStringSubmatch(line); layer != nil && len(stageTips) > 0 {
			stageTips[len(stageTips)-1] = layer[1]
		}
		report(line)
	})
	ctx = context.WithoutCancel(ctx)
	for _, id := range stageTips {
		if found, err := e.client.ImageInspect(ctx, id); err == nil && len(found.RepoTags) == 0 && len(found.RepoDigests) == 0 {
			// The engine refuses if another image is built on this one, which is as it should be.
			_ = e.RemoveImage(ctx, id)
		}
	}
	return err
}

// follow reads the engine's stream of messages to its end or its error.
func follow(messages io.ReadCloser, report func(line string)) error {
	defer func() { _ = messages.Close() }()
	for decoder := json.NewDecoder(messages); ; {
		var message struct {
			Stream, Status, Error string
			ProgressDetail        struct{ Current, Total int64 }
		}
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != "" {
			return errors.New(message.Error)
		}
		if done := message.ProgressDetail; done.Total > 0 {
			message.Status += fmt.Sprintf(" %d%%", 100*done.Current/done.Total)
		}
		for line := range strings.Lines(message.Stream + message.Status) {
			if line = strings.TrimSpace(line); line != "" {
				report(line)
			}
		}
	}
}
