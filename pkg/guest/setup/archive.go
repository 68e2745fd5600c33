package setup

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// A result is a tar archive, compressed with zstd. It keeps times to the nanosecond, which build tools compare,
// and hard links, which package managers make by the thousand.

type packer struct {
	root       string
	compressed *zstd.Encoder
	archive    *tar.Writer
	// names has the first name of each file that has several.
	names map[uint64]string
}

func newPacker(root string, w io.Writer) (*packer, error) {
	compressed, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return &packer{root: root, compressed: compressed, archive: tar.NewWriter(compressed), names: map[uint64]string{}}, err
}

// add leaves out sockets and pipes, which are of no use without their programs.
func (p *packer) add(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	path, stat := filepath.Join(p.root, name), info.Sys().(*syscall.Stat_t)
	header := tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case info.IsDir():
		header.Typeflag, header.ModTime = tar.TypeDir, info.ModTime().Truncate(time.Second)
	case info.Mode().Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	case !info.Mode().IsRegular():
		return nil
	case p.names[stat.Ino] != "":
		header.Typeflag, header.Linkname, header.ModTime = tar.TypeLink, p.names[stat.Ino], time.Time{}
	default:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if stat.Nlink > 1 {
			p.names[stat.Ino] = name
		}
	}
	if err := cmp.Or(err, p.archive.WriteHeader(&header)); err != nil || header.Size == 0 {
		return err
	}
	file, err := os.Open(path) // #nosec G304 -- the sandbox's own
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.CopyN(p.archive, file, header.Size)
	return err
}

func (p *packer) close() error { return errors.Join(p.archive.Close(), p.compressed.Close()) }

const (
	// Small files are written in batches, several at once, because making a file costs more than filling it.
	smallFile  = 256 << 10
	batchBytes = 1 << 20
	batchFiles = 128
	writers    = 4
)

type smallEntry struct {
	header  *tar.Header
	content []byte
}

// unpacked describes an archive.
type unpacked struct {
	// parents are the folders that it only implies, which were there before its set-up.
	parents []string
	// newest is the latest time of a file that is not in the future.
	newest time.Time
}

// unpacker writes only into folders that it has made itself, so no entry leads out of root.
type unpacker struct {
	root    string
	folders map[string]bool
	found   unpacked
	writing errgroup.Group
	batch   []smallEntry
	held    int
	// links are made last, when their files exist and nothing more can be written through them.
	links []*tar.Header
}

func extract(root string, stream io.Reader) (none unpacked, err error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return none, err
	}
	archive, err := zstd.NewReader(stream)
	if err != nil {
		return none, err
	}
	defer archive.Close()
	u := unpacker{root: root, folders: map[string]bool{".": true}}
	u.writing.SetLimit(writers)
	err = u.read(archive)
	u.flush()
	if err := errors.Join(err, u.writing.Wait()); err != nil {
		return none, err
	}
	for _, link := range u.links {
		if link.Typeflag == tar.TypeSymlink {
			err = os.Symlink(link.Linkname, u.path(link.Name))
		} else {
			err = os.Link(u.path(link.Linkname), u.path(link.Name))
		}
		if err != nil {
			return none, err
		}
	}
	return u.found, nil
}

func (u *unpacker) path(name string) string { return filepath.Join(u.root, name) }

func (u *unpacker) read(stream io.Reader) error {
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // The checksum comes last.
			return err
		}
		if err == nil {
			err = u.add(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	linksIn := filepath.IsLocal(header.Linkname) && u.folders[filepath.Dir(header.Linkname)]
	if !filepath.IsLocal(header.Name) || (header.Typeflag == tar.TypeLink && !linksIn) {
		return fmt.Errorf("%.200q leads out of the home folder", header.Name)
	}
	if header.ModTime.After(u.found.newest) && header.ModTime.Before(time.Now()) {
		u.found.newest = header.ModTime
	}
	if err := u.makeParent(filepath.Dir(header.Name)); err != nil {
		return err
	}
	switch {
	case header.Typeflag == tar.TypeDir:
		return u.makeFolder(filepath.Clean(header.Name), header.FileInfo().Mode().Perm())
	case header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeSymlink:
		u.links = append(u.links, header)
		return nil
	case header.Size > smallFile:
		return u.write(header, func(file *os.File) error {
			_, err := io.Copy(file, content)
			return err
		})
	}
	entry := smallEntry{header, make([]byte, header.Size)}
	if _, err := io.ReadFull(content, entry.content); err != nil {
		return err
	}
	u.batch, u.held = append(u.batch, entry), u.held+len(entry.content)
	if len(u.batch) == batchFiles || u.held >= batchBytes {
		u.flush()
	}
	return nil
}

func (u *unpacker) makeParent(name string) error {
	if u.folders[name] {
		return nil
	}
	if err := u.makeParent(filepath.Dir(name)); err != nil {
		return err
	}
	u.found.parents = append(u.found.parents, name)
	return u.makeFolder(name, 0o755)
}

// makeFolder leaves every folder writable, as Go's module cache is not, so that it can be filled and moved.
func (u *unpacker) makeFolder(name string, mode fs.FileMode) error {
	if u.folders[name] {
		return nil
	}
	u.folders[name] = true
	return os.Mkdir(u.path(name), mode|0o700)
}

func (u *unpacker) flush() {
	batch := u.batch
	u.batch, u.held = nil, 0
	u.writing.Go(func() error {
		for _, entry := range batch {
			if err := u.write(entry.header, func(file *os.File) error {
				_, err := file.Write(entry.content)
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (u *unpacker) write(header *tar.Header, fill func(*os.File) error) error {
	path := u.path(header.Name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()) // #nosec G304 -- add has checked it
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close(), os.Chtimes(path, header.ModTime, header.ModTime))
}
