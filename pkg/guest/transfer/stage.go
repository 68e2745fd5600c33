package transfer

import (
	"archive/tar"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/text/problem"
)

// Staged is a whole copy that waits in a hidden folder at its destination. The caller closes it.
type Staged struct {
	// Target is where it goes. Replaces are the files there that Commit would replace.
	Target   string
	Replaces []string
	// Files are its files and links, as paths from Target.
	Files []string
	// Left names what was left out, each with the reason.
	Left []string

	// root is Target if that is a folder already, and otherwise the folder that holds it.
	root   *os.Root
	hidden string
	moves  []move
	// stuck means that the hidden folder has a replaced file, which could not be put back.
	stuck bool
}

// move is a rename within the root.
type move struct {
	from, to string
	replaces bool
}

// Stage receives a stream that is to become the path to, or to go into it as name if it is a folder.
func Stage(stream io.Reader, to, name string) (_ *Staged, err error) {
	// Headers and padding come on top of the files, and a stream could have nothing else.
	stream = io.LimitReader(stream, 2*maxBytes)
	archive := tar.NewReader(stream)
	top, err := archive.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if top == nil || path.Clean(top.Name) != "." || (top.Typeflag != tar.TypeDir && top.Typeflag != tar.TypeReg) {
		return nil, errors.New("the copy does not begin with the file or folder that was asked for")
	}
	s := &Staged{hidden: ".forge-cp-" + rand.Text()}
	if s.Target, err = targetOf(to, name, top.Typeflag == tar.TypeDir); err != nil {
		return nil, err
	}
	dir, base := filepath.Dir(s.Target), filepath.Base(s.Target)
	if there, err := os.Lstat(s.Target); err == nil && there.IsDir() {
		dir, base = s.Target, "."
	}
	if s.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.receive(top, archive); err != nil {
		return nil, err
	}
	// A tar that is cut between two entries looks whole, so the sender has to end the stream too.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return nil, err
	}
	// The top itself may be the one part that the folder around it lacks.
	if isRepository(base, dir) {
		return nil, errRepository(dir)
	}
	if err := s.plan(s.hidden+"/new", base); err != nil {
		return nil, err
	}
	return s, nil
}

// targetOf follows the links of the path that the user gave, but never one at name, which an agent may have made.
func targetOf(to, name string, isFolder bool) (string, error) {
	dir := to
	if there, err := os.Stat(to); err != nil || !there.IsDir() {
		dir, name = filepath.Split(to)
		if isFolder {
			dir, name = filepath.Split(strings.TrimRight(to, "/"))
		}
	}
	found, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
	if err != nil {
		return "", problem.New(fmt.Sprintf("there is no folder %q", dir), "Make it first, or name another place.")
	}
	target := filepath.Join(found, name)
	whole, err := filepath.Abs(target)
	if err != nil {
		return "", err
	}
	if InGit(whole) {
		return "", errRepository(target)
	}
	return target, nil
}

func errRepository(name string) error {
	return problem.New(fmt.Sprintf("%q would hold files that git obeys", name),
		"forge copies no repository, and nothing into one's own folder. `forge checkout` brings a session's commits.")
}

func (s *Staged) receive(top *tar.Header, archive *tar.Reader) error {
	if err := s.root.Mkdir(s.hidden, 0o700); err != nil {
		return problem.Wrap(errors.Unwrap(err), fmt.Sprintf("cannot write in %q", s.root.Name()), "Name another place.")
	}
	// No checkpoint or commit takes what is on its way.
	if err := s.root.WriteFile(s.hidden+"/.gitignore", []byte("*\n"), 0o600); err != nil {
		return err
	}
	if top.Typeflag == tar.TypeReg {
		s.Files = []string{"."}
		return writeFile(s.root, s.hidden+"/new", top, archive)
	}
	if err := s.root.Mkdir(s.hidden+"/new", 0o755); err != nil {
		return err
	}
	inner, err := s.root.OpenRoot(s.hidden + "/new")
	if err != nil {
		return err
	}
	defer func() { _ = inner.Close() }()
	r := receiver{root: inner, folders: map[string]bool{".": true}}
	if err := r.receive(archive); err != nil {
		return err
	}
	for folder := range r.folders {
		// What is at the destination counts too, or two copies could each bring a half.
		if there := filepath.Join(s.Target, folder); isRepository("", filepath.Join(inner.Name(), folder), there) {
			return errRepository(there)
		}
	}
	s.Files, s.Left = r.files, r.left
	return nil
}

// plan finds the renames that merge from into to. It enters no link.
func (s *Staged) plan(from, to string) error {
	there, err := s.root.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		s.moves = append(s.moves, move{from: from, to: to})
		return nil
	}
	coming, comingErr := s.root.Lstat(from)
	shown := filepath.Join(s.root.Name(), to)
	switch {
	case err != nil || comingErr != nil:
		return errors.Join(err, comingErr)
	case there.IsDir() && !coming.IsDir():
		return problem.New(fmt.Sprintf("%q is a folder, and the copy has a file there", shown), "Move it, or name another place.")
	case !there.IsDir() && coming.IsDir():
		return problem.New(fmt.Sprintf("%q is no folder, and the copy has one there", shown), "Move it, or name another place.")
	case there.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return problem.New(fmt.Sprintf("%q is a device, a pipe or a socket", shown), "Name a file or a folder.")
	case !there.IsDir():
		s.moves, s.Replaces = append(s.moves, move{from, to, true}), append(s.Replaces, shown)
		if !there.Mode().IsRegular() || !coming.Mode().IsRegular() {
			return nil
		}
		// A private file stays private.
		closed := 0o044 &^ there.Mode()
		return s.root.Chmod(from, coming.Mode()&^(closed|closed>>2))
	}
	entries, err := os.ReadDir(filepath.Join(s.root.Name(), from))
	for _, entry := range entries {
		if err := s.plan(path.Join(from, entry.Name()), path.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return err
}

// Commit puts the copy in place. If a part of that fails, it puts back all that was there.
func (s *Staged) Commit() error {
	var steps []move
	for i, m := range s.moves {
		if m.replaces {
			steps = append(steps, move{from: m.to, to: s.hidden + "/old-" + strconv.Itoa(i)})
		}
		steps = append(steps, m)
	}
	for i, step := range steps {
		if err := s.rename(step.from, step.to); err != nil {
			return s.undo(steps[:i], err)
		}
	}
	return nil
}

// rename spares a file that has appeared since the plan was made.
func (s *Staged) rename(from, to string) error {
	if _, err := s.root.Lstat(to); err == nil {
		return fmt.Errorf("%q has appeared meanwhile", filepath.Join(s.root.Name(), to))
	}
	return s.root.Rename(from, to)
}

func (s *Staged) undo(done []move, cause error) error {
	for _, step := range slices.Backward(done) {
		s.stuck = s.rename(step.to, step.from) != nil || s.stuck
	}
	if s.stuck {
		return problem.Wrap(cause, "the copy is only partly in place",
			fmt.Sprintf("The files that it replaced are in %q.", filepath.Join(s.root.Name(), s.hidden)))
	}
	return problem.Wrap(cause, "nothing was copied", "Mend that, and try again.")
}

// Close removes the hidden folder.
func (s *Staged) Close() {
	if !s.stuck {
		_ = s.root.RemoveAll(s.hidden)
	}
	_ = s.root.Close()
}
