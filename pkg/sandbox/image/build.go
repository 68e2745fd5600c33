package image

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"forge/pkg/config/outbound"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

// decoration is the builder's colours and bookkeeping, which would crowd out a failure's cause.
var decoration = regexp.MustCompile(`\x1b\[[\d;]*m|^(-+> |Removing intermediate container ).*`)

// noRelease is how npm and pip say that a package, which they did find, lacks the version.
var noRelease = pattern.Lazy(`^npm (error|ERR!) code ETARGET|satisfies the requirement \S+ \(from versions: \d`)

func (b *Builder) build(ctx context.Context, options model.ImageOptions, r recipe, report func(line string)) error {
	extra, err := b.extraFiles(ctx, options, r)
	if err != nil {
		return err
	}
	request := r.request(options)
	if request.Context, err = r.context(extra); err != nil {
		return err
	}
	var output []string
	var notice, cause, remedy string
	said := map[string]*string{"forge-notice:": &notice, "forge-cause:": &cause, "forge-remedy:": &remedy}
	err = b.engine.Build(ctx, request, func(line string) {
		line = decoration.ReplaceAllString(line, "")
		if release := r.vars["PACKAGE"]; release != "" && noRelease().MatchString(line) {
			cause, remedy = "the registry has no "+release, "Give another version to --agent or FORGE_AGENT, or leave out the @ and the version."
		}
		if word, text, _ := strings.Cut(line, " "); said[word] != nil {
			*said[word] = strings.Join(strings.Fields(text), " ")
		} else if line != "" {
			output = append(output[max(0, len(output)-7):], line)
			report(line)
		}
	})
	if err == nil {
		return b.keepNotice(&r, notice)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if cause != "" {
		return problem.New(cause, remedy)
	}
	remedy = "Mend what the output names, and check the engine's free disk."
	if r.access != sealed {
		remedy = "Mend what the output names. If a download failed, check HTTPS_PROXY, SSL_CERT_FILE and FORGE_CONDA_CHANNEL. " +
			"For a proxy on this machine, set FORGE_BUILD_NETWORK=host, or on macOS name the proxy as host.docker.internal."
	}
	return problem.New(fmt.Sprintf("cannot build the image for %s: %v\n%s", r.title, err, strings.Join(output, "\n")), remedy)
}

// extraFiles are those of a build's context that are no part of the image's name.
func (b *Builder) extraFiles(ctx context.Context, options model.ImageOptions, r recipe) (map[string]string, error) {
	extra := map[string]string{}
	if r.guest {
		folder, name, _ := b.findGuest()
		program, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, problem.New("the in-container helper was removed from "+b.guestDir(), "Run the command again.")
		}
		extra["forge-guest"] = string(program)
	}
	if r.access == sealed {
		return extra, nil
	}
	if r.access == mirrored {
		mirrors := map[string]string{"CHANNEL": cmp.Or(options.Channel, model.DefaultChannel)}
		if r.vars["NAME"] == model.Go {
			mirrors["export GOPROXY"], mirrors["export GOSUMDB"] = goMirrors(ctx, options.Go)
		}
		extra["mirrors.sh"] = assignments(mirrors)
	}
	authorities, err := outbound.Authorities(model.Network{CAFiles: options.CAFiles})
	extra["extra-ca.pem"] = strings.Join(authorities, "")
	return extra, err
}

// goMirrors asks the user's Go where modules come from. With no Go both are empty, which means Go's defaults.
func goMirrors(ctx context.Context, goProgram string) (proxy, sumDB string) {
	ask := exec.CommandContext(ctx, goProgram, "env", "GOPROXY", "GOSUMDB")
	// No module or workspace may have a say.
	ask.Dir = "/"
	printed, _ := ask.Output()
	proxy, sumDB, _ = strings.Cut(strings.TrimSpace(string(printed)), "\n")
	return proxy, sumDB
}

func (b *Builder) noticePath(r *recipe) string {
	return filepath.Join(b.cacheDir, "images", r.id+".notice")
}

// keepNotice stores what a download has said of its version, for every start that uses it.
func (b *Builder) keepNotice(r *recipe, notice string) error {
	if notice == "" || r.access != mirrored {
		return nil
	}
	return privatefile.WriteVolatile(b.noticePath(r), strings.NewReader(notice))
}

func (b *Builder) repeatNotices(sandbox *recipe, report Reporter) {
	for r := sandbox; r != nil; r = r.parent {
		if r.source == nil {
			continue
		}
		if notice, err := os.ReadFile(b.noticePath(r.source)); err == nil {
			report.Notice(string(notice))
		}
	}
}
