package docker

import (
	"bytes"
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"time"

	"github.com/docker/docker/api/types/build"

	"forge/pkg/sandbox/docker/buildkit"
)

// Build is one image to build.
type Build struct {
	// Parent is the image that Tag is built on.
	Tag, Parent string
	// Context is a tar archive with a Dockerfile.
	Context []byte
	Args    map[string]string
	Network string
}

// Build builds an image, and reports each line of output. It leaves no untagged image, whether it fails or not.
// It uses BuildKit where the engine offers that, and the classic builder if BuildKit fails before any step has spoken.
func (e *Engine) Build(ctx context.Context, request Build, report func(line string)) (err error) {
	labels := map[string]string{imageLabel: request.Tag}
	if e.suitsBuildKit(ctx, request) {
		if client := e.buildKit(ctx); client != nil {
			defer e.dropBuildCacheSoon(ctx)
			defer func() { _ = client.Close() }()
			hasSpoken := false
			err = client.Build(ctx, buildkit.Build{
				Tag: request.Tag, Context: request.Context, Args: request.Args, Labels: labels, Network: request.Network,
			}, func(line string) {
				hasSpoken = true
				report(line)
			})
			if err == nil || hasSpoken || ctx.Err() != nil {
				return err
			}
		}
	}
	if classicErr := e.buildClassic(ctx, request, labels, report); classicErr != nil {
		return errors.Join(err, classicErr)
	}
	return nil
}

// suitsBuildKit is false where BuildKit would do something else than the user has chosen.
func (e *Engine) suitsBuildKit(ctx context.Context, request Build) bool {
	// BuildKit runs every step with runc. Another default, such as gVisor, may be there to contain an image's code.
	if !slices.Contains([]string{"runc", "io.containerd.runc.v2", "crun", "nvidia"}, e.info.DefaultRuntime) {
		return false
	}
	// For a parent of another architecture, it would ask a registry for one of the engine's.
	parent, err := e.inspectImage(ctx, request.Parent)
	return err == nil && parent.Architecture == e.Arch() && buildkit.HasNetwork(request.Network)
}

// buildKit returns nil unless BuildKit is the engine's builder, and answers.
func (e *Engine) buildKit(ctx context.Context) *buildkit.Client {
	if ping, err := e.client.Ping(ctx); err != nil || ping.BuilderVersion != build.BuilderBuildKit {
		return nil
	}
	upgrade := func(ctx context.Context) (net.Conn, error) { return e.client.DialHijack(ctx, "/grpc", "h2c", nil) }
	// API 1.53 deprecates /grpc, as the engine's own socket speaks HTTP/2 from then on.
	for _, dial := range []func(context.Context) (net.Conn, error){upgrade, e.client.Dialer()} {
		if conn, err := dial(ctx); err == nil {
			if client, err := buildkit.Connect(ctx, conn); err == nil {
				return client
			}
		}
	}
	return nil
}

// CacheMarks tell forge's builds from the user's. Each stage has one in its first step, which describes its record.
var CacheMarks = []string{
	"/tmp/forge-build/", "forge-guest", "--from=forge-micromamba ", "--from=source /opt/forge/",
	"ADD forge-folders.tar /", "/.forge-seeds", "ADD forge-root.tar /",
}

// dropBuildCacheSoon leaves a cancelled build the time to let go of its cache. What it misses goes the next time.
func (e *Engine) dropBuildCacheSoon(ctx context.Context) {
	const delay, timeout = 3 * time.Second, 10 * time.Minute
	time.AfterFunc(delay, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		_ = e.DropBuildCache(ctx)
	})
}

// DropBuildCache removes BuildKit's copy of forge's builds, which would add to an image's disk and outlast the image.
func (e *Engine) DropBuildCache(ctx context.Context) error {
	client := e.buildKit(ctx)
	if client == nil {
		return nil
	}
	defer func() { _ = client.Close() }()
	return client.DropCache(ctx, CacheMarks...)
}

var (
	stageLine = regexp.MustCompile(`(?i)^step \d+/\d+ ?: FROM `)
	layerLine = regexp.MustCompile(`^-+> ([0-9a-f]{12})$`)
)

// buildClassic uses Docker's older builder, or Podman's.
func (e *Engine) buildClassic(ctx context.Context, request Build, labels map[string]string, report func(line string)) error {
	args := map[string]*string{}
	for name, value := range request.Args {
		args[name] = &value
	}
	response, err := e.client.ImageBuild(ctx, bytes.NewReader(request.Context), build.ImageBuildOptions{
		Tags: []string{request.Tag}, BuildArgs: args, NetworkMode: request.Network, Labels: labels, Remove: true, ForceRemove: true,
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
	var timeout time.Duration
	if ctx.Err() != nil {
		timeout = stepStopTimeout
	}
	for _, id := range slices.Backward(stageTips) {
		e.removeUntagged(context.WithoutCancel(ctx), id, timeout)
	}
	return err
}

// stepStopTimeout is how long the container of a cancelled step may take to go.
const stepStopTimeout = 5 * time.Second

// removeUntagged tries until timeout, because the engine refuses while a container uses the image.
// It also refuses if another image is built on this one, which is as it should be.
func (e *Engine) removeUntagged(ctx context.Context, id string, timeout time.Duration) {
	if found, err := e.client.ImageInspect(ctx, id); err != nil || len(found.RepoTags) > 0 || len(found.RepoDigests) > 0 {
		return
	}
	for deadline := time.Now().Add(timeout); e.RemoveImage(ctx, id) != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
}
