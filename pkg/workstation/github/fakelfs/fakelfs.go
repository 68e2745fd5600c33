// Package fakelfs stands in for GitHub's git-lfs server in tests. It has the batch API and the basic transfer, for one repository.
package fakelfs

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"

	"forge/pkg/git/lfs"
)

// Server answers below any path. Anyone may download, and an upload needs the password.
type Server struct {
	Password string

	mu      sync.Mutex
	objects map[string][]byte
}

// Contents returns what has been uploaded, sorted.
func (s *Server) Contents() (contents []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for content := range maps.Values(s.objects) {
		contents = append(contents, string(content))
	}
	slices.Sort(contents)
	return contents
}

type batch struct {
	Operation string   `json:"operation,omitempty"`
	Objects   []object `json:"objects"`
}

type object struct {
	OID     string            `json:"oid"`
	Size    int64             `json:"size"`
	Actions map[string]action `json:"actions,omitempty"`
	Error   *failure          `json:"error,omitempty"`
}

type action struct {
	Href string `json:"href"`
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch name := path.Base(r.URL.Path); {
	case r.Method == http.MethodPost && name == "batch":
		s.batch(w, r)
	case r.Method == http.MethodPut:
		s.upload(w, r, name)
	case r.Method == http.MethodGet && s.objects[name] != nil:
		_, _ = io.Copy(w, bytes.NewReader(s.objects[name]))
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) signedIn(w http.ResponseWriter, r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	if password != s.Password {
		w.Header().Set("LFS-Authenticate", `Basic realm="GitHub"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	return password == s.Password
}

func (s *Server) batch(w http.ResponseWriter, r *http.Request) {
	var request batch
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	uploads := request.Operation == "upload"
	if uploads && !s.signedIn(w, r) {
		return
	}
	for i, wanted := range request.Objects {
		switch has := s.objects[wanted.OID] != nil; {
		case has != uploads:
			request.Objects[i].Actions = map[string]action{request.Operation: {"http://" + r.Host + path.Dir(r.URL.Path) + "/" + wanted.OID}}
		case !has:
			request.Objects[i].Error = &failure{http.StatusNotFound, "Object does not exist on the server"}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(batch{Objects: request.Objects})
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request, oid string) {
	if !s.signedIn(w, r) {
		return
	}
	var content bytes.Buffer
	if p, err := lfs.Hash(io.TeeReader(r.Body, &content)); err != nil || p.OID != oid {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	if s.objects == nil {
		s.objects = map[string][]byte{}
	}
	s.objects[oid] = content.Bytes()
}
