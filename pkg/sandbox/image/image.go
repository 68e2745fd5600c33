// Package image builds forge's images from the recipes in docker/, and names each by its content.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"forge/pkg/api/guestapi"
	"forge/pkg/config/outbound"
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
}

// NewBuilder returns a builder that keeps the compiled guest in cacheDir.
func NewBuilder(engine *docker.Engine, cacheDir string) *Builder {
	return &Builder{engine: engine, cacheDir: cacheDir, building: semaphore.NewWeighted(1)}
}

// Sandbox returns the names of the images that a sandbox is made of. The agent runs in the last.
func (b *Builder) Sandbox(ctx context.Context, options model.ImageOptions, install model.AgentInstall, choice model.Toolchain, report Reporter) ([]string, error) {
	from := baseOf(options)
	if choice.Image != "" {
		from = upstream{choice.Image, "--image"}
	}
	return b.ensure(ctx, options, from, sandboxRecipes(install, choice), report)
}

// ToolsID stands for the base, the tools and the packages of a sandbox, whatever its agent and guest. Sandbox must have run.
func (b *Builder) ToolsID(ctx context.Context, options model.ImageOptions, choice model.Toolchain) (string, error) {
	parentID, err := b.engine.ImageID(ctx, cmp.Or(choice.Image, options.BaseImage))
	tags := tagChain(parentID, sandboxRecipes(model.AgentInstall{}, choice))
	_, hash, _ := strings.Cut(tags[len(tags)-2], ":")
	return hash, err
}

// Forge returns the name of the bundled forge's image.
func (b *Builder) Forge(ctx context.Context, options model.ImageOptions, report Reporter) (string, error) {
	tags, err := b.ensure(ctx, options, upstream{options.ForgeImage, "FORGE_FORGEJO_IMAGE"}, forgeRecipes(), report)
	if err != nil {
		return "", err
	}
	return tags[0], nil
}

func forgeRecipes() []recipe {
	return []recipe{{name: "gitea", title: "the forge", dockerfile: "forge", files: []string{"app.ini", "receive-hook.sh", "compact.sh"}, guest: true}}
}

// Current names every image that this version would build on the base image for installs, built or not.
func (b *Builder) Current(ctx context.Context, options model.ImageOptions, installs []model.AgentInstall) ([]string, error) {
	baseID, baseErr := b.engine.ImageID(ctx, options.BaseImage)
	forgeID, forgeErr := b.engine.ImageID(ctx, options.ForgeImage)
	current := tagChain(forgeID, forgeRecipes())
	for _, install := range installs {
		for _, choice := range everyChoice() {
			current = append(current, tagChain(baseID, sandboxRecipes(install, choice))...)
		}
		if install.Package != "" {
			current = append(current, nativeRecipe(install).source.sourceTag())
		}
	}
	return current, errors.Join(baseErr, forgeErr)
}

func tagChain(parentID string, recipes []recipe) (tags []string) {
	for _, r := range recipes {
		parentID = r.tag(parentID)
		tags = append(tags, parentID)
	}
	return tags
}

// upstream is an image that forge does not build, and the setting that names it.
type upstream struct{ reference, setting string }

func baseOf(options model.ImageOptions) upstream {
	return upstream{options.BaseImage, "FORGE_BASE_IMAGE"}
}

// ensure builds each recipe on the one before it, and returns their names.
func (b *Builder) ensure(ctx context.Context, options model.ImageOptions, from upstream, recipes []recipe, report Reporter) ([]string, error) {
	parentID, err := b.pull(ctx, from, report)
	if err != nil {
		return nil, err
	}
	tags := tagChain(parentID, recipes)
	built := len(tags)
	for ; built > 0; built-- {
		if id, err := b.engine.ImageID(ctx, tags[built-1]); err != nil {
			return nil, err
		} else if id != "" {
			break
		}
	}
	if built == 0 {
		if err := b.checkFit(ctx, from); err != nil {
			return nil, err
		}
	}
	parents := slices.Concat([]string{from.reference}, tags)
	for i := built; i < len(recipes); i++ {
		if err := b.ensureSource(ctx, options, recipes[i].source, report); err != nil {
			return nil, err
		}
		if err := b.once(ctx, tags[i], report, func() error { return b.build(ctx, options, recipes[i], parents[i], tags[i], report) }); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// checkFit refuses an image that would have the engine act for it, or put work where forge does not keep it.
func (b *Builder) checkFit(ctx context.Context, from upstream) error {
	traits, err := b.engine.ImageTraits(ctx, from.reference)
	remedy := "Name another image in " + from.setting + "."
	switch {
	case traits.OnBuild:
		return problem.New(from.reference+" has ONBUILD instructions, which could read your other images or this machine's ports", remedy)
	case slices.ContainsFunc(traits.Volumes, func(volume string) bool { return volume == "/home" || strings.HasPrefix(volume+"/", guestapi.Home+"/") }):
		return problem.New(from.reference+" has a volume at or in "+guestapi.Home+", where the work is kept", remedy)
	}
	return err
}

// ensureSource downloads an agent on the base image, so that no other image has a say in what it is.
func (b *Builder) ensureSource(ctx context.Context, options model.ImageOptions, source *recipe, report Reporter) error {
	if source == nil {
		return nil
	}
	tag := source.sourceTag()
	if id, err := b.engine.ImageID(ctx, tag); id != "" || err != nil {
		return err
	}
	installer, err := b.ensure(ctx, options, baseOf(options), []recipe{toolsRecipe(), stepRecipe(model.Node, "Node")}, report)
	if err != nil {
		return err
	}
	return b.once(ctx, tag, report, func() error { return b.build(ctx, options, *source, installer[1], tag, report) })
}

func (b *Builder) pull(ctx context.Context, from upstream, report Reporter) (string, error) {
	if id, err := b.engine.ImageID(ctx, from.reference); id != "" {
		return id, err
	}
	err := b.once(ctx, from.reference, report, func() error {
		report.Notice("pulling " + from.reference)
		return b.engine.Pull(ctx, from.reference, report.Progress)
	})
	if err != nil {
		return "", problem.Wrap(err, "cannot pull "+from.reference,
			fmt.Sprintf("Check the engine's network and proxy, pull it yourself with `docker pull`, or name another image in %s.", from.setting))
	}
	return b.engine.ImageID(ctx, from.reference)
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

// decoration is the builder's colours and bookkeeping, which would crowd out a failure's cause.
var decoration = regexp.MustCompile(`\x1b\[\d*m|^(-+> |Removing intermediate container ).*`)

func (b *Builder) build(ctx context.Context, options model.ImageOptions, r recipe, parent, tag string, report Reporter) error {
	extra := map[string][]byte{}
	var err error
	if r.guest {
		if extra["forge-guest"], err = guestProgram(ctx, options.Go, b.engine.Arch(), b.cacheDir, report); err != nil {
			return err
		}
	}
	remedy := "Mend what the output names, and check the engine's free disk."
	if r.downloads() {
		remedy = "Mend what the output names. If a download failed, check HTTPS_PROXY and SSL_CERT_FILE. For a proxy on this machine, set FORGE_BUILD_NETWORK=host."
		authorities, err := outbound.Authorities(model.Network{CAFiles: options.CAFiles})
		if err != nil {
			return err
		}
		extra["extra-ca.pem"] = []byte(strings.Join(authorities, ""))
	}
	report.Notice("building the image for " + r.title + " (once)")
	var goZip string
	if r.goRelease != "" {
		report.Progress("downloading " + r.title)
		if goZip, err = downloadGo(ctx, options.Go, r.goRelease, b.engine.Arch()); err != nil {
			return err
		}
	}
	archive, w := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { w.CloseWithError(r.writeContext(w, extra, goZip)) }()
	request := r.request(tag, parent, options)
	request.Context = archive
	var output []string
	err = b.engine.Build(ctx, request, func(line string) {
		if line = decoration.ReplaceAllString(line, ""); line != "" {
			output = append(output[max(0, len(output)-7):], line)
			report.Progress(line)
		}
	})
	if err != nil {
		return problem.New(fmt.Sprintf("cannot build the image for %s: %v\n%s", r.title, err, strings.Join(output, "\n")), remedy)
	}
	return nil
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
