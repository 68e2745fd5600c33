package service

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const (
	defaultSeconds = 120
	maxSeconds     = 600
	// maxDepth bounds the mounts that one volume of an image can need.
	maxDepth = 12
)

// Image is what an image says of how it is run.
type Image struct {
	Entrypoint, Command, Env []string
	Dir                      string
	Volumes                  []string
	Ports                    []uint16
	// Health is a command, or empty.
	Health []string
}

// Layout is what a service's read-only container needs so that it can run.
type Layout struct {
	// Mounts are writable folders, none inside another.
	Mounts []string
	// Nested are further mounts inside those. Without one at each of its volumes, an image gets the engine's disk there.
	Nested []string
	// Seeded are the writable folders that start with what the image has there.
	Seeded []string
	// Links are the targets of files that lie in no writable folder.
	Links []string
}

// Resolve joins a service that has passed Check with its image's defaults, as Compose does.
func Resolve(s model.Service, image Image) (guestapi.Service, Layout, error) {
	run := guestapi.Service{
		Name: s.Name, Args: argsOf(s, image), Dir: cmp.Or(s.Dir, image.Dir, "/"),
		// The image has no home for user 1000.
		Env:    slices.Concat([]string{"HOME=/tmp", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, image.Env, s.Env),
		Health: image.Health, Seconds: defaultSeconds, Ports: s.Ports, After: s.After, Completes: s.Completes,
	}
	if len(run.Args) == 0 {
		return run, Layout{}, problem.New("the service "+s.Name+" has no command, and nor has its image", "Give it a `command` in the Compose file.")
	}
	for _, volume := range image.Volumes {
		if !canMount(volume) || volume == sharedMemory || len(image.Volumes) > maxPaths || strings.Count(volume, "/") > maxDepth {
			return run, Layout{}, problem.New(fmt.Sprintf("the image of the service %s has a volume at %.200q, or too many", s.Name, volume),
				"Name another image in the Compose file.")
		}
	}
	if s.Health != nil {
		run.Health, run.Seconds = s.Health.Command, min(cmp.Or(max(s.Health.Seconds, 0), defaultSeconds), maxSeconds)
	}
	for _, port := range s.Ports {
		run.Listens = append(run.Listens, port.Target)
	}
	// With a command and a health check of its own, it may be a worker on the image of a server.
	isOwn := (s.Command != nil || s.Entrypoint != nil) && s.Health != nil && len(s.Health.Command) > 0
	if len(run.Listens) == 0 && !isOwn {
		run.Listens = image.Ports
	}
	for _, file := range s.Files {
		file.Target = plain(file.Target)
		run.Files = append(run.Files, file)
	}
	for _, folder := range slices.Concat(image.Volumes, s.Writable) {
		run.Folders = append(run.Folders, plain(folder))
	}
	layout := layOut(run.Folders, run.Files)
	run.Writable, layout.Nested = layout.Mounts, nested(image.Volumes, layout.Mounts)
	return run, layout, nil
}

func argsOf(s model.Service, image Image) []string {
	entrypoint, command := image.Entrypoint, image.Command
	if s.Entrypoint != nil {
		entrypoint, command = s.Entrypoint, nil
	}
	if s.Command != nil {
		command = s.Command
	}
	return slices.Concat(entrypoint, command)
}

func layOut(volumes []string, files []model.ServiceFile) (layout Layout) {
	// Many images keep their data in /data, and declare no volume.
	layout.Seeded = outermost(append([]string{"/run", "/data"}, volumes...))
	layout.Seeded = slices.DeleteFunc(layout.Seeded, func(folder string) bool { return within(folder, sharedMemory) })
	mounts := slices.Concat(layout.Seeded, guestapi.ScratchFolders(), []string{"/tmp", "/var/tmp", sharedMemory, guestapi.SidecarFiles})
	for _, file := range files {
		if file.IsDir {
			mounts = append(mounts, file.Target)
		}
	}
	layout.Mounts = outermost(mounts)
	for _, file := range files {
		if !inAny(file.Target, layout.Mounts) && !slices.Contains(layout.Links, file.Target) {
			layout.Links = append(layout.Links, file.Target)
		}
	}
	return layout
}

// nested returns the volumes that are not among mounts, as the image spells them.
// It adds the folders on the way to each, which the engine would otherwise make as root.
func nested(volumes, mounts []string) (inner []string) {
	for _, volume := range volumes {
		for folder := volume; folder != "/" && inAny(plain(folder), mounts) && !slices.Contains(mounts, folder); folder = path.Dir(folder) {
			if folder == volume || !slices.Contains(mounts, plain(folder)) {
				inner = append(inner, folder)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(inner)))
}

// outermost returns the folders that are inside no other, sorted.
func outermost(folders []string) (outer []string) {
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if !inAny(folder, outer) {
			outer = append(outer, folder)
		}
	}
	return outer
}

func inAny(target string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(target, folder) })
}

// plain gives a path one spelling. In every usual image, /var/run is a link to /run.
func plain(target string) string {
	if target = path.Clean(target); within(target, "/var/run") {
		return strings.TrimPrefix(target, "/var")
	}
	return target
}
