package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/internal/config"
	"forge/pkg/internal/control"
	"forge/pkg/internal/image"
	"forge/pkg/internal/relay"
	"forge/pkg/internal/sandbox"
	"forge/pkg/internal/workspace"
)

// needs says what a command cannot do without.
type needs struct {
	repository, engine bool
	// only, if set, is the one repository whose settings may apply. In another, the command acts as if outside any.
	only string
}

// setting is where a command runs, and with what settings.
type setting struct {
	// repo is nil outside a repository.
	repo   *workspace.Repository
	config config.Loaded
	link   control.Link
}

// locate finds the repository, reads the settings, and finds the engine. It starts nothing.
func (a *app) locate(ctx context.Context, needs needs, flags ...config.Entry) (*setting, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, err
	}
	s := &setting{link: control.Link{Client: control.Client{Paths: paths}, Reporter: a.console}}
	files := []string{paths.File()}
	if s.repo, err = workspace.Open(ctx, a.repoDir); err == nil && needs.only != "" && s.repo.Slug != needs.only {
		s.repo = nil
	} else if err == nil {
		s.link.Slug, files = s.repo.Slug, []string{paths.RepositoryFile(s.repo.Slug), paths.File()}
	} else if needs.repository || (a.repoDir != "." && !errors.Is(err, workspace.ErrNotRepository)) {
		return nil, err
	}
	if s.config, err = config.Load(flags, os.Environ(), files...); err != nil {
		return nil, err
	}
	for _, warning := range s.config.Warnings {
		a.console.Notice(warning)
	}
	s.link.Host = control.Host{Images: imageOptions(s.config.Settings), Review: relay.Address{Host: s.config.ReviewHost, Port: s.config.Port}}
	if s.link.Host.Engine, err = sandbox.Find(os.Getenv, sandbox.UsualSockets(os.Getenv)); err != nil && needs.engine {
		return nil, err
	}
	return s, nil
}

func imageOptions(settings config.Settings) image.Options {
	options := image.Options{BaseImage: settings.BaseImage, ForgeImage: settings.ForgeImage, Network: settings.BuildNetwork, Proxy: map[string]string{}}
	options.Go, _ = exec.LookPath("go")
	for _, upper := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		// Users set either case, and apt reads only the lower.
		lower := strings.ToLower(upper)
		if value := cmp.Or(os.Getenv(upper), os.Getenv(lower)); value != "" {
			options.Proxy[upper], options.Proxy[lower] = value, value
		}
	}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if path, err := filepath.Abs(os.Getenv(name)); err == nil && os.Getenv(name) != "" {
			options.CAFiles = append(options.CAFiles, path)
		}
	}
	options.CAFiles = slices.Compact(options.CAFiles)
	return options
}
