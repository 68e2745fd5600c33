package compose

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"forge/pkg/model"
)

// mounts turns volumes into empty folders, and the repository's files into copies. Nothing is ever mounted from the host.
func (r *reader) mounts(e *entry) error {
	s, d := &e.service, e.definition
	for _, volume := range d.Volumes {
		target := inContainer("/", volume.Target)
		switch volume.Type {
		case types.VolumeTypeBind:
			r.bind(s, volume.Source, target)
		case types.VolumeTypeTmpfs:
			s.Writable = append(s.Writable, target)
		case types.VolumeTypeVolume, "":
			s.Writable = append(s.Writable, target)
			if err := r.volume(e, volume.Source); err != nil {
				return err
			}
		default:
			r.leaveOut("the %.20s mount at %.200s", volume.Type, target)
		}
	}
	for _, mount := range d.Tmpfs {
		target, _, _ := strings.Cut(mount, ":")
		s.Writable = append(s.Writable, inContainer("/", target))
	}
	s.Writable = sortedOnce(s.Writable)
	return cmp.Or(r.fileObjects(s, "configs", "/", d.Configs), r.fileObjects(s, "secrets", "/run/secrets", d.Secrets))
}

func (r *reader) volume(e *entry, name string) error {
	if name == "" {
		return nil
	}
	e.volumes = append(e.volumes, name)
	declared, _, err := r.declared("volumes", name)
	if declared.isExternal {
		r.leaveOut("the content of the volume %.80s", name)
	}
	return err
}

func (r *reader) bind(s *model.Service, source, target string) {
	found, isDir, err := r.files.find(source)
	switch {
	case err == nil:
		s.Files = append(s.Files, model.ServiceFile{Source: found, Target: target, IsDir: isDir})
	case errors.Is(err, errUntracked) && (r.files.isDir(source) || !r.files.exists(source)):
		// That is where a database keeps its files. The engine would make the folder.
		r.leaveOut("the mount of %.200s (%v, so %.200s starts empty)", source, err, target)
		s.Writable = append(s.Writable, target)
	default:
		r.leaveOut("the mount of %.200s (%v)", source, err)
	}
}

// fileObjects adds a service's configs or secrets, which go in folder unless they say otherwise.
func (r *reader) fileObjects(s *model.Service, section, folder string, references []fileReference) error {
	for _, reference := range references {
		what := fmt.Sprintf("the %s %.80s", strings.TrimSuffix(section, "s"), reference.Source)
		declared, isThere, err := r.declared(section, reference.Source)
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		} else if !isThere {
			return fmt.Errorf("%s is not among the file's %s", what, section)
		}
		file := model.ServiceFile{Target: inContainer(folder, cmp.Or(reference.Target, reference.Source))}
		switch {
		case declared.Content != nil:
			file.Content = *declared.Content
		case declared.File != "":
			if file.Source, file.IsDir, err = r.files.find(declared.File); err != nil {
				r.leaveOut("%s from %.200s (%v)", what, declared.File, err)
				continue
			}
		default:
			var isSet bool
			if file.Content, isSet = r.lookUp(declared.Environment); !isSet {
				r.leaveOut("%s (it comes from %.80s)", what, cmp.Or(declared.Environment, "the engine"))
				continue
			}
		}
		s.Files = append(s.Files, file)
	}
	return nil
}
