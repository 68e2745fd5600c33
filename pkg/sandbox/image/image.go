// Package image builds forge's images from the recipes in docker/, and names each by its content.
package image

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/text/problem"
)

// Reporter shows a long step: its name once, then each line of its output.
type Reporter interface {
	Notice(text string)
	Progress(text string)
}

// Builder makes the images that are missing.
type Builder struct {
	engine   *docker.Engine
	cacheDir string
	// building admits one build at a time, so that commands which need the same image build it once.
	building *semaphore.Weighted

	mu sync.Mutex
	// used has the id that the last sandbox was built on, for each reference.
	used map[string]string
}

// NewBuilder returns a builder that keeps the compiled guest, and what it knows of images, in cacheDir.
func NewBuilder(engine *docker.Engine, cacheDir string) *Builder {
	return &Builder{engine: engine, cacheDir: cacheDir, building: semaphore.NewWeighted(1), used: map[string]string{}}
}

// Sandbox returns the names of the images that a sandbox is made from. The first has no toolchain, and the agent runs in the last.
func (b *Builder) Sandbox(ctx context.Context, options model.ImageOptions, install model.AgentInstall, choice model.Toolchain, report Reporter) ([]string, error) {
	if slices.ContainsFunc(choice.Packages, isOdd) {
		return nil, problem.New(fmt.Sprintf("%q are not packages", choice.Packages), "Name each as NAME or NAME@VERSION.")
	}
	if choice.FromRepository && install.Script != "" {
		return nil, problem.New(
			fmt.Sprintf("the install script of %s needs a network, which %s does not get, because the repository names it", install.Name, choice.Image),
			fmt.Sprintf("If you trust that image with a network and your proxy's password, give --image %s. Or give --image none.", choice.Image))
	}
	options.MicromambaImage = cmp.Or(options.MicromambaImage, model.DefaultMicromambaImage)
	base, err := b.pull(ctx, options.BaseImage, "FORGE_BASE_IMAGE", report)
	if err != nil {
		return nil, err
	}
	root := base
	if choice.Image != "" {
		if root, err = b.pull(ctx, choice.Image, "--image", report); err != nil {
			return nil, err
		}
	}
	sandbox := newLayers(base, root, choice).sandbox(install)
	if err := b.ensure(ctx, options, sandbox, report); err != nil {
		// What was built before the base was updated will do until the network is back.
		base.id = b.readUpdates(base).Previous
		sandbox = newLayers(base, root, choice).sandbox(install)
		if id, _ := b.engine.ImageID(ctx, sandbox.tag); id == "" {
			return nil, err
		}
		report.Notice("cannot build on the updated " + base.tag + ", so this sandbox is on the earlier one: " + err.Error())
	} else {
		b.update(ctx, base)
	}
	b.mu.Lock()
	b.used[base.tag], b.used[root.tag] = base.id, root.id
	b.mu.Unlock()
	b.repeatNotices(sandbox, report)
	return sandbox.tags(), nil
}

// isOdd reports whether entry is anything but one package, spelled as ParsePackages gives it.
func isOdd(entry string) bool {
	parsed, _ := model.ParsePackages(entry)
	return !slices.Equal(parsed, []string{entry})
}

// ToolsID stands for the base, the tools and the packages of a sandbox, whatever its agent and guest. Sandbox must have run.
func (b *Builder) ToolsID(_ context.Context, options model.ImageOptions, choice model.Toolchain) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	base := &recipe{id: b.used[options.BaseImage]}
	root := base
	if choice.Image != "" {
		root = &recipe{id: b.used[choice.Image]}
	}
	if base.id == "" || root.id == "" {
		return "", errors.New("the sandbox's image has not been built")
	}
	return newLayers(base, root, choice).project().id, nil
}

// Forge returns the name of the bundled forge's image.
func (b *Builder) Forge(ctx context.Context, options model.ImageOptions, report Reporter) (string, error) {
	gitea, err := b.pull(ctx, options.ForgeImage, "FORGE_FORGEJO_IMAGE", report)
	if err != nil {
		return "", err
	}
	forge := forgeRecipe(gitea)
	return forge.tag, b.ensure(ctx, options, forge, report)
}

// Current names the images, built or not, that are worth keeping whether or not a session has used them:
// the forge's, and those of installs with no toolchain.
func (b *Builder) Current(ctx context.Context, options model.ImageOptions, installs []model.AgentInstall) ([]string, error) {
	baseID, baseErr := b.engine.ImageID(ctx, options.BaseImage)
	forgeID, forgeErr := b.engine.ImageID(ctx, options.ForgeImage)
	base := &recipe{id: baseID}
	current := forgeRecipe(&recipe{id: forgeID}).tags()
	for _, install := range installs {
		current = append(current, newLayers(base, base, model.Toolchain{}).sandbox(install).tags()...)
	}
	return current, errors.Join(baseErr, forgeErr)
}

// ensure builds an image, and first those that it is made from, as far as they are missing.
func (b *Builder) ensure(ctx context.Context, options model.ImageOptions, r *recipe, report Reporter) error {
	if r.parent == nil {
		return b.checkFit(ctx, r)
	}
	if id, err := b.engine.ImageID(ctx, r.tag); id != "" || err != nil {
		return err
	}
	if err := b.ensure(ctx, options, r.parent, report); err != nil {
		return err
	}
	needed := *r
	if r.unless != "" {
		printed, err := b.engine.AskImage(ctx, "image-"+rand.Text()[:8], r.parent.tag, "{ "+r.unless+"; } >/dev/null && echo yes")
		if err != nil {
			return problem.Wrap(err, "cannot run sh in "+r.parent.tag, "Use an image that has it.")
		}
		if printed == "yes\n" {
			needed.source = nil
		}
	}
	if needed.source != nil {
		if err := b.ensure(ctx, options, needed.source, report); err != nil {
			return err
		}
	}
	if r.dockerfile == installerName {
		if _, err := b.pull(ctx, options.MicromambaImage, "FORGE_MICROMAMBA_IMAGE", report); err != nil {
			return err
		}
	}
	return b.once(ctx, r.tag, report, func() error { return b.build(ctx, options, needed, report) })
}

// checkFit refuses an image that would have the engine act for it, or put work where forge does not keep it.
func (b *Builder) checkFit(ctx context.Context, from *recipe) error {
	traits, err := b.engine.ImageTraits(ctx, from.tag)
	remedy := "Name another image in " + from.setting + "."
	switch {
	case traits.OnBuild:
		return problem.New(from.tag+" has ONBUILD instructions, which could read your other images or this machine's ports", remedy)
	case slices.ContainsFunc(traits.Volumes, func(volume string) bool { return volume == "/home" || strings.HasPrefix(volume+"/", guestapi.Home+"/") }):
		return problem.New(from.tag+" has a volume at or in "+guestapi.Home+", where the work is kept", remedy)
	}
	return err
}

// pull returns an image that forge does not build. setting is what names it.
func (b *Builder) pull(ctx context.Context, reference, setting string, report Reporter) (*recipe, error) {
	id, err := b.engine.ImageID(ctx, reference)
	if id == "" {
		err = b.once(ctx, reference, report, func() error {
			report.Notice("pulling " + reference)
			return b.engine.Pull(ctx, reference, report.Progress)
		})
		if err != nil {
			return nil, problem.Wrap(err, "cannot pull "+reference,
				strings.TrimSpace(fmt.Sprintf("Check the engine's network and proxy, pull it yourself with `docker pull`, or name another image in %s. %s",
					setting, problem.From(err).Remedy)))
		}
		id, err = b.engine.ImageID(ctx, reference)
	}
	return &recipe{tag: reference, id: id, setting: setting}, err
}

// once runs create unless the image exists, or another command makes it in the meantime.
func (b *Builder) once(ctx context.Context, reference string, report Reporter, create func() error) error {
	if !b.building.TryAcquire(1) {
		report.Progress("waiting for another command's image build")
		if err := b.building.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer b.building.Release(1)
	if id, err := b.engine.ImageID(ctx, reference); id != "" || err != nil {
		return err
	}
	return create()
}

// Volumes returns those that an image declares.
func (b *Builder) Volumes(ctx context.Context, image string) ([]string, error) {
	traits, err := b.engine.ImageTraits(ctx, image)
	return traits.Volumes, err
}

// Ask is the engine's AskImage.
func (b *Builder) Ask(ctx context.Context, container, image, script string) (string, error) {
	return b.engine.AskImage(ctx, container, image, script)
}
