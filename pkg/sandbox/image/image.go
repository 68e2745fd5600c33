// Package image builds forge's images from the recipes in docker/, and names each by its content.
package image

import (
	"cmp"
	"context"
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

// maxBuilds bounds the memory that builds take: each download holds the index of conda-forge.
const maxBuilds = 3

// Reporter shows lines that stay, and one that the next replaces.
type Reporter interface {
	Notice(text string)
	Progress(text string)
}

// Builder makes the images that are missing.
type Builder struct {
	engine   *docker.Engine
	cacheDir string
	slots    *semaphore.Weighted

	mu sync.Mutex
	// used has the id that the last sandbox was built on, for each reference.
	used  map[string]string
	locks map[string]*semaphore.Weighted
}

// NewBuilder returns a builder that keeps the compiled guest, and what it knows of images, in cacheDir.
func NewBuilder(engine *docker.Engine, cacheDir string) *Builder {
	return &Builder{
		engine: engine, cacheDir: cacheDir, slots: semaphore.NewWeighted(maxBuilds),
		used: map[string]string{}, locks: map[string]*semaphore.Weighted{},
	}
}

// making returns the lock for making something, so that commands which need the same image build it once.
func (b *Builder) making(name string) *semaphore.Weighted {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.locks[name] == nil {
		b.locks[name] = semaphore.NewWeighted(1)
	}
	return b.locks[name]
}

// Sandbox returns the names of the images that a sandbox is made from. The first has no toolchain, and the agent runs in the last.
func (b *Builder) Sandbox(ctx context.Context, options model.ImageOptions, install model.AgentInstall, choice model.Toolchain, report Reporter) ([]string, error) {
	if slices.ContainsFunc(choice.Packages, isNotOnePackage) {
		return nil, problem.New(fmt.Sprintf("%q are not packages", choice.Packages), "Name each as NAME or NAME@VERSION.")
	}
	if choice.FromRepository && install.Script != "" {
		return nil, problem.New(
			fmt.Sprintf("the install script of %s needs a network, which %s does not get, because the repository names it", install.Name, choice.Image),
			fmt.Sprintf("If you trust that image with a network and your proxy's password, give --image %s. Or give --image none.", choice.Image))
	}
	options.MicromambaImage = cmp.Or(options.MicromambaImage, model.DefaultMicromambaImage)
	base := baseRecipe(options)
	root, roots := base, []*recipe{base}
	if choice.Image != "" {
		root = &recipe{tag: choice.Image, setting: "--image"}
		roots = append(roots, root)
	}
	layout := func() *recipe { return newLayers(base, root, choice).sandbox(install) }
	sandbox, err := b.provide(ctx, options, report, layout, roots...)
	if err != nil {
		// What was built before the base was updated will do until the network is back.
		base.id = b.readUpdates(base).Previous
		sandbox = layout()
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

func baseRecipe(options model.ImageOptions) *recipe {
	return &recipe{tag: options.BaseImage, setting: "FORGE_BASE_IMAGE"}
}

// isNotOnePackage reports whether entry is anything but one package, spelled as ParsePackages gives it.
func isNotOnePackage(entry string) bool {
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
	gitea := &recipe{tag: options.ForgeImage, setting: "FORGE_FORGEJO_IMAGE"}
	forge, err := b.provide(ctx, options, report, func() *recipe { return forgeRecipe(gitea) }, gitea)
	if err != nil {
		return "", err
	}
	return forge.tag, nil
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

// Volumes returns those that an image declares.
func (b *Builder) Volumes(ctx context.Context, image string) ([]string, error) {
	traits, err := b.engine.ImageTraits(ctx, image)
	return traits.Volumes, err
}

// Ask is the engine's AskImage.
func (b *Builder) Ask(ctx context.Context, container, image, script string) (string, error) {
	return b.engine.AskImage(ctx, container, image, script)
}
