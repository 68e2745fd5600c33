package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const serviceName = "service"

var packageFlag = pattern.Lazy(`--package \S+@`)

// Service is a service whose image is there.
type Service struct {
	Container sandbox.Sidecar
	Run       guestapi.Service
	// Layers are the images of forge's that it is made from.
	Layers []string
}

// Service pulls or installs a service that has passed service.Check, and puts the guest on top.
func (b *Builder) Service(ctx context.Context, options model.ImageOptions, s model.Service, report Reporter) (Service, error) {
	report = NewProgress(report)
	parent, err := b.serviceParent(ctx, options, s, report)
	if err != nil {
		return Service{}, err
	}
	defaults, err := b.engine.ImageDefaults(ctx, parent.tag)
	if err != nil {
		return Service{}, err
	}
	run, layout, err := service.Resolve(s, defaults)
	if err != nil {
		return Service{}, err
	}
	top := recipe{
		name: serviceName, title: "the service " + s.Name, dockerfile: serviceName, guest: true,
		seeded: layout.Seeded, links: layout.Links,
	}.on(parent)
	container := sandbox.Sidecar{
		Name: s.Name, Image: top.tag, Hosts: model.ServiceHosts([]model.Service{s}), Writable: slices.Concat(layout.Mounts, layout.Nested),
		Origin: fmt.Sprintf("%q %q %q %q", s.Image, s.Package, layout.Seeded, layout.Links),
	}
	_, err = b.provide(ctx, options, report, func() *recipe { return top })
	return Service{Container: container, Run: run, Layers: top.tags()}, err
}

func (b *Builder) serviceParent(ctx context.Context, options model.ImageOptions, s model.Service, report Reporter) (*recipe, error) {
	if s.Image != "" {
		named := &recipe{tag: s.Image, setting: "the Compose file"}
		return b.provide(ctx, options, report, func() *recipe { return named }, named)
	}
	packages, err := model.ParsePackages(s.Package)
	if err != nil || len(packages) == 0 {
		return nil, problem.New("the service "+s.Name+" has no image", "Give it an `image` in the Compose file.")
	}
	options.MicromambaImage = cmp.Or(options.MicromambaImage, model.DefaultMicromambaImage)
	base := baseRecipe(options)
	layout := func() *recipe { return newLayers(base, base, model.Toolchain{Packages: packages}).project() }
	installed, err := b.provide(ctx, options, report, layout, base)
	if err != nil {
		// The download is shared with --package, whose remedy names that flag.
		failure := problem.From(err)
		return nil, problem.New(failure.Cause, packageFlag().ReplaceAllLiteralString(failure.Remedy, "--service "+s.Name+"@"))
	}
	b.repeatNotices(installed, report)
	return installed, nil
}

// serviceRoot returns the archive of what a service's image gains: the guest, and a link for each file.
func serviceRoot(guest string, links []string) (string, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	var err error
	for i, link := range links {
		to := fmt.Sprintf("%s/%d", guestapi.SidecarFiles, i)
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: link[1:], Linkname: to, Mode: 0o777}))
	}
	// It comes last. By way of a link of the image's, an entry after it could take its place.
	err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: guestapi.SidecarProgram[1:], Mode: 0o755, Size: int64(len(guest))}))
	_, writeErr := archive.Write([]byte(guest))
	err = errors.Join(err, writeErr, archive.Close())
	return packed.String(), err
}

func serviceFolders(folders []string) (string, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, folder := range folders {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder[1:] + "/", Mode: 0o755}); err != nil {
			return "", err
		}
	}
	err := archive.Close()
	return packed.String(), err
}
