// Package setupcache keeps the results of set-ups, a file for each.
// A result comes from a sandbox and goes to sandboxes. Nothing here reads it.
package setupcache

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/config/privatefile"
)

// format is part of every id, so a forge that writes results differently finds none of these.
const format = 1

// ErrTooLarge is the failure of a result that the whole cache has no room for.
var ErrTooLarge = errors.New("the result is larger than the cache")

// Key is all that a result depends on.
type Key struct {
	// Slug is the repository in the forge. Recipe covers the tools, and all else of the sandbox that the command sees.
	Slug    string `json:"slug"`
	Recipe  string `json:"recipe"`
	Command string `json:"command"`
	// Inputs is the digest of the manifests and lockfiles.
	Inputs string `json:"inputs"`
	// Source says whose files the command ran on. It is empty for a commit of the user's.
	Source string `json:"source"`
}

// ID names the result.
func (k Key) ID() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%d %q", format, k)))
}

// Build describes the code that a set-up has built from the source. It is zero if there is none.
type Build struct {
	// Sources are the patterns of that source. Inputs is its digest with the manifests', or empty if it was not committed.
	Sources []string `json:"sources"`
	Inputs  string   `json:"inputs"`
}

type header struct {
	Key
	Build Build     `json:"build"`
	Made  time.Time `json:"made"`
}

// Entry describes a result. Its file begins with its header, as a line of JSON, and the file's time is that of its last use.
type Entry struct {
	header
	// File is the key's ID, unless the file is damaged or of another format.
	File string
	Size int64
	Used time.Time
}

// Cache is one folder of results.
type Cache struct {
	dir string

	mu sync.Mutex
	// making has a channel for each result that is being made, which is closed when that ends.
	making map[Key]chan struct{}
}

// Open returns the cache in dir, without what a supervisor that was killed has half written there.
func Open(dir string) *Cache {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if isDraft(file) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
	return &Cache{dir: dir, making: map[Key]chan struct{}{}}
}

func isDraft(file fs.DirEntry) bool { return strings.HasPrefix(file.Name(), ".") }

func (c *Cache) path(file string) string { return filepath.Join(c.dir, file) }

// Use reports whether there is a result, and puts off its eviction.
func (c *Cache) Use(key Key) bool {
	return os.Chtimes(c.path(key.ID()), time.Time{}, time.Now()) == nil
}

// Read gives use a result, which stays whole even if it is removed meanwhile.
func (c *Cache) Read(key Key, use func(io.Reader) error) error {
	return c.read(key.ID(), func(_ []byte, result io.Reader) error { return use(result) })
}

func (c *Cache) read(name string, use func(line []byte, result io.Reader) error) error {
	file, err := os.Open(c.path(name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content := bufio.NewReader(file)
	line, err := content.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	return use(line, content)
}

// Build returns what was put with a result.
func (c *Cache) Build(key Key) (Build, error) {
	found, err := c.header(key.ID())
	return found.Build, err
}

func (c *Cache) header(file string) (found header, err error) {
	err = c.read(file, func(line []byte, _ io.Reader) error { return json.Unmarshal(line, &found) })
	return found, err
}

// Lock lets one caller at a time make a result. It calls waiting if another is at it.
func (c *Cache) Lock(ctx context.Context, key Key, waiting func()) (unlock func(), err error) {
	for {
		c.mu.Lock()
		other, mine := c.making[key], make(chan struct{})
		if other == nil {
			c.making[key] = mine
		}
		c.mu.Unlock()
		if other == nil {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.making, key)
				close(mine)
			}, nil
		}
		waiting()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Put stores all that write gives, or nothing. Then it evicts the least recently used until the cache is within limit.
func (c *Cache) Put(key Key, build Build, limit int64, write func(io.Writer) error) error {
	line, err := json.Marshal(header{key, build, time.Now()})
	if err != nil {
		return err
	}
	line = append(line, '\n')
	result, w := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() { w.CloseWithError(write(&limited{w, limit - int64(len(line))})) })
	err = privatefile.Write(c.path(key.ID()), io.MultiReader(bytes.NewReader(line), result))
	_ = result.Close()
	writing.Wait()
	if err != nil {
		return err
	}
	c.Use(key)
	entries, err := c.List()
	for _, entry := range entries {
		if limit -= entry.Size; limit < 0 && entry.Key != key {
			err = errors.Join(err, c.Remove(entry))
		}
	}
	return err
}

type limited struct {
	w    io.Writer
	room int64
}

func (l *limited) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.room < 0 {
		return 0, ErrTooLarge
	}
	return l.w.Write(p)
}

// List returns the results, the most recently used first.
func (c *Cache) List() (entries []Entry, err error) {
	files, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range slices.DeleteFunc(files, isDraft) {
		info, err := file.Info()
		if err != nil {
			continue // It has just been removed.
		}
		entry := Entry{File: file.Name(), Size: info.Size(), Used: info.ModTime()}
		entry.header, _ = c.header(entry.File)
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries, err
}

// Previous returns the result that a set-up for key starts from: the latest for a commit of the user's
// that differs only in its inputs. So nothing of an agent's, and no uncommitted work, is ever passed on.
func (c *Cache) Previous(key Key) (Key, bool) {
	entries, _ := c.List()
	key.Source = ""
	for _, entry := range entries {
		if key.Inputs = entry.Inputs; key.ID() == entry.File {
			return key, true
		}
	}
	return Key{}, false
}

// Remove deletes a result.
func (c *Cache) Remove(entry Entry) error { return os.RemoveAll(c.path(entry.File)) }
