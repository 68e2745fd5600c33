package relay

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
)

const (
	ownScripts = "/-/forge/scripts/"
	javaScript = "text/javascript; charset=utf-8"
	// maxScriptBytes is room for the scripts of many pages. A page fetches its own at once.
	maxScriptBytes = 16 << 20
)

// scripts serves as files the scripts that the forge's templates write inline, which the content policy would refuse.
type scripts struct {
	// salt keeps injected markup from naming one.
	salt string

	mu     sync.Mutex
	byPath map[string]string
	// order has the oldest path first.
	order []string
	size  int
}

func newScripts() *scripts { return &scripts{salt: rand.Text(), byPath: map[string]string{}} }

// add returns the path at which source is served.
func (s *scripts) add(source string) string {
	path := fmt.Sprintf("%s%x.js", ownScripts, sha256.Sum256([]byte(source+s.salt)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.order, path); at >= 0 {
		s.order = slices.Delete(s.order, at, at+1)
	} else {
		s.size += len(source)
	}
	s.byPath[path] = source
	s.order = append(s.order, path)
	for s.size > maxScriptBytes && len(s.order) > 1 {
		s.size -= len(s.byPath[s.order[0]])
		delete(s.byPath, s.order[0])
		s.order = s.order[1:]
	}
	return path
}

func (s *scripts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	source, found := s.byPath[r.URL.Path]
	s.mu.Unlock()
	if !found || r.Header.Get("Sec-Fetch-Dest") == "empty" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", javaScript)
	w.Header().Set("Cache-Control", "private, max-age=3600")
	w.Header().Set("Vary", "Sec-Fetch-Dest")
	_, _ = io.WriteString(w, source)
}
