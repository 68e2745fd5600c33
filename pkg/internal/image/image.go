// Package image builds forge's images from the recipes in docker/, and names each by its content.
package image

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"

	"forge/pkg/internal/agent"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/sandbox"
)

// Options are the user's settings that builds need.
type Options struct {
	BaseImage  string `json:"baseImage"`
	ForgeImage string `json:"forgeImage"`
	Network    string `json:"network"`
	// Proxy holds the proxy variables, which the engine keeps out of an image's history.
	Proxy map[string]string `json:"proxy"`
	// CAFiles are the paths of the user's extra certificate authorities.
	CAFiles []string `json:"caFiles"`
	// Go is the path of the user's Go, or empty if there is none.
	Go string `json:"go"`
}

// Reporter shows a long step: its name once, then each line of its output.
type Reporter interface {
	Notice(text string)
	Progress(text string)
}

// Builder makes the images that are missing.
type Builder struct {
	engine   *sandbox.Engine
	cacheDir string
	// turn lets commands that race to a first build share it.
	turn *semaphore.Weighted
}

// NewBuilder returns a builder that keeps the compiled guest in cacheDir.
func NewBuilder(engine *sandbox.Engine, cacheDir string) *Builder {
	return &Builder{engine: engine, cacheDir: cacheDir, turn: semaphore.NewWeighted(1)}
}

// Sandbox returns the name of the image in which the agent runs.
func (b *Builder) Sandbox(ctx context.Context, options Options, program agent.Agent, report Reporter) (string, error) {
	return b.ensure(ctx, options, upstream{options.BaseImage, "FORGE_BASE_IMAGE"}, sandboxRecipes(program), report)
}

func sandboxRecipes(program agent.Agent) []recipe {
	recipes := []recipe{{name: "tools", title: "the sandbox's tools", dockerfile: "tools", downloads: true}}
	if program.Package != "" {
		recipes = append(recipes, recipe{
			name: program.Name, title: program.Package, dockerfile: "npm-agent", downloads: true,
			args: map[string]string{"PACKAGE": program.Package, "PROGRAM": program.Program},
		})
	}
	return append(recipes, recipe{name: "sandbox-" + program.Name, title: "the sandbox", dockerfile: "sandbox", guest: true})
}

// Forge returns the name of the bundled forge's image.
func (b *Builder) Forge(ctx context.Context, options Options, report Reporter) (string, error) {
	return b.ensure(ctx, options, upstream{options.ForgeImage, "FORGE_FORGEJO_IMAGE"}, forgeRecipes(), report)
}

func forgeRecipes() []recipe {
	return []recipe{{name: "gitea", title: "the forge", dockerfile: "forge", files: []string{"app.ini"}, guest: true}}
}

// Current returns the name of every image that this version would use, whether it is built or not.
func (b *Builder) Current(ctx context.Context, options Options) ([]string, error) {
	baseID, baseErr := b.engine.ImageID(ctx, options.BaseImage)
	forgeID, forgeErr := b.engine.ImageID(ctx, options.ForgeImage)
	current, err := tagChain(forgeID, forgeRecipes())
	for _, program := range agent.All() {
		tags, tagErr := tagChain(baseID, sandboxRecipes(program))
		current, err = append(current, tags...), errors.Join(err, tagErr)
	}
	return current, errors.Join(baseErr, forgeErr, err)
}

func tagChain(parentID string, recipes []recipe) (tags []string, err error) {
	for _, r := range recipes {
		if parentID, err = r.tag(parentID); err != nil {
			return nil, err
		}
		tags = append(tags, parentID)
	}
	return tags, nil
}

// upstream is an image that forge does not build, and the setting that names it.
type upstream struct {
	reference, setting string
}

// ensure builds each recipe on the one before it, and returns the last one's name.
func (b *Builder) ensure(ctx context.Context, options Options, from upstream, recipes []recipe, report Reporter) (string, error) {
	parentID, err := b.pull(ctx, from, report)
	if err != nil {
		return "", err
	}
	tags, err := tagChain(parentID, recipes)
	if err != nil {
		return "", err
	}
	last := tags[len(tags)-1]
	if id, err := b.engine.ImageID(ctx, last); id != "" || err != nil {
		return last, err
	}
	parent := from.reference
	for i, r := range recipes {
		err := b.once(ctx, tags[i], report, func() error { return b.build(ctx, options, r, parent, tags[i], report) })
		if err != nil {
			return "", err
		}
		parent = tags[i]
	}
	return last, nil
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
	if !b.turn.TryAcquire(1) {
		report.Progress("waiting for another command's image build")
		if err := b.turn.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer b.turn.Release(1)
	if id, err := b.engine.ImageID(ctx, reference); id != "" || err != nil {
		return err
	}
	return create()
}

func (b *Builder) build(ctx context.Context, options Options, r recipe, parent, tag string, report Reporter) error {
	extra := map[string][]byte{}
	var err error
	if r.guest {
		if extra["forge-guest"], err = guestProgram(ctx, options.Go, b.engine.Arch(), b.cacheDir, report); err != nil {
			return err
		}
	}
	if r.downloads {
		if extra["extra-ca.pem"], err = certificates(options.CAFiles); err != nil {
			return err
		}
	}
	request, err := r.request(tag, parent, options, extra)
	if err != nil {
		return err
	}
	report.Notice("building the image for " + r.title + " (once)")
	var output []string
	err = b.engine.Build(ctx, request, func(line string) {
		output = append(output[max(0, len(output)-7):], line)
		report.Progress(line)
	})
	if err != nil {
		return problem.New(fmt.Sprintf("cannot build the image for %s: %v\n%s", r.title, err, strings.Join(output, "\n")),
			"If a download failed, check HTTPS_PROXY and SSL_CERT_FILE. For a proxy on this machine, set FORGE_BUILD_NETWORK=host.")
	}
	return nil
}
