// Package fakegithub stands in for GitHub's API in tests and the demo.
// It listens on a Unix socket, and its repositories are bare git repositories on disk.
package fakegithub

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// The one account that can sign in.
const (
	Login = "octocat"
	Token = "fake-github-token" // #nosec G101 -- only this stand-in accepts it
)

// Options places a Server.
type Options struct {
	// Dir is an absolute path that holds the repositories and the socket.
	// Keep it short: a socket's path is limited to about 100 bytes.
	Dir string
	// Now is the server's clock. Nil means the real one.
	Now func() time.Time
}

// Server is a running stand-in. Its methods are safe for concurrent use, and from a Fault's functions.
type Server struct {
	dir    string
	now    func() time.Time
	http   *http.Server
	routes router

	mu           sync.Mutex
	repos        map[string]*repository
	requests     []Request
	inject       func(Request) Fault
	limit        Limit
	limitedUntil time.Time
	fineGrained  bool
}

// router remembers its patterns, so that a test can tell that it has checked them all.
type router struct {
	mux      *http.ServeMux
	patterns []string
}

func (r *router) HandleFunc(pattern string, handle http.HandlerFunc) {
	r.mux.HandleFunc(pattern, handle)
	r.patterns = append(r.patterns, pattern)
}

// Routes returns the API's routes, as patterns of net/http.
func (s *Server) Routes() []string { return slices.Clone(s.routes.patterns) }

// Start serves until Close.
func Start(opts Options) (*Server, error) {
	s := &Server{dir: opts.Dir, now: opts.Now, repos: map[string]*repository{}, routes: router{mux: http.NewServeMux()}}
	if s.now == nil {
		s.now = time.Now
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", s.socket())
	if err != nil {
		return nil, err
	}
	s.routes.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusNotFound, "Not Found") })
	s.routes.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, userJSON{Login}) })
	s.route("GET", "", s.getRepo)
	for _, kind := range []string{"/issues", "/pulls"} {
		s.route("GET", kind, s.list)
		s.route("GET", kind+"/{number}", s.getItem)
		s.route("PATCH", kind+"/{number}", s.updateItem)
	}
	s.route("GET", "/issues/{number}/comments", listRemarks(func(r Remark) bool { return r.Review == "" && r.Path == "" }))
	s.route("GET", "/pulls/{number}/reviews", listRemarks(func(r Remark) bool { return r.Review != "" }))
	s.route("GET", "/pulls/{number}/comments", listRemarks(func(r Remark) bool { return r.Path != "" }))
	s.route("GET", "/pulls/{number}/commits", s.listCommits)
	s.route("GET", "/commits/{id}/status", s.listChecks)
	s.route("GET", "/commits/{id}/check-runs", s.listChecks)
	s.route("GET", "/actions/jobs/{job}/logs", redirectToLog)
	s.route("GET", "/collaborators/{login}/permission", getPermission)
	s.routes.HandleFunc("POST /graphql", s.query)
	s.route("POST", "/issues", s.createIssue)
	s.route("POST", "/pulls", s.createPull)
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server and removes its socket. The repositories stay.
func (s *Server) Close() error {
	err := s.http.Close()
	// The listener unlinks the socket only if Serve has begun.
	return errors.Join(err, os.RemoveAll(s.socket()))
}

// WriteConfig fills dir, for use as GH_CONFIG_DIR, with a login to github.com and to any further hosts.
// Every host is answered by this server, from the same repositories.
func (s *Server) WriteConfig(dir string, enterpriseHosts ...string) error {
	var hosts []byte
	for _, host := range append([]string{"github.com"}, enterpriseHosts...) {
		hosts = fmt.Appendf(hosts, "%s:\n  user: %s\n  oauth_token: %s\n", host, Login, Token)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "config.yml"), fmt.Appendf(nil, "version: \"1\"\nhttp_unix_socket: %q\n", s.socket()), 0o600),
		os.WriteFile(filepath.Join(dir, "hosts.yml"), hosts, 0o600),
	)
}

// GitConfig returns the text of a git config file that sends github.com's URLs to the repositories on disk.
// The socket carries only the API.
func (s *Server) GitConfig() string {
	return fmt.Sprintf("[url %q]\n\tinsteadOf = https://github.com/\n\tinsteadOf = git@github.com:\n\tinsteadOf = ssh://git@github.com/\n", s.RepoDir("")+"/")
}

func (s *Server) socket() string { return filepath.Join(s.dir, "api.sock") }

func (s *Server) route(method, suffix string, handle func(http.ResponseWriter, *http.Request, *repository)) {
	s.routes.HandleFunc(method+" /repos/{owner}/{name}"+suffix, func(w http.ResponseWriter, r *http.Request) {
		repo := s.repos[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("name"))]
		switch {
		case repo == nil:
			fail(w, http.StatusNotFound, "Not Found")
		case repo.Archived && method != http.MethodGet:
			fail(w, http.StatusForbidden, "Repository was archived so is read-only.")
		default:
			handle(w, r, repo)
		}
	})
}

// ServeHTTP lets a test put the API behind a listener of its own too.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.URL.Path = strings.TrimPrefix(r.URL.Path, "/api/v3")
	if r.URL.Path == "/api/graphql" {
		r.URL.Path = "/graphql"
	}
	request, fault := s.record(r, body)
	if r.Host == LogHost {
		s.sendLog(w, r)
		return
	}
	if fault.Before != nil {
		fault.Before()
	}
	// The reply is held back so that a fault can come between the action and the answer.
	held := httptest.NewRecorder()
	s.act(held, r, request, fault)
	if fault.After != nil {
		fault.After()
	}
	if fault.Drop {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = held.Body.WriteTo(w)
}

func (s *Server) act(w http.ResponseWriter, r *http.Request, request Request, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case token != Token:
		fail(w, http.StatusUnauthorized, "Bad credentials")
	case request.TooEarly:
		s.refuseForRate(w)
	case fault.Limit.For > 0:
		s.limit, s.limitedUntil = fault.Limit, s.now().Add(fault.Limit.For)
		s.refuseForRate(w)
	case fault.Status != 0:
		if fault.Location != "" {
			w.Header().Set("Location", fault.Location)
		}
		fail(w, fault.Status, cmp.Or(fault.Message, http.StatusText(fault.Status)))
	default:
		s.routes.mux.ServeHTTP(w, r)
	}
}

type userJSON struct {
	Login string `json:"login"`
}

type errorJSON struct {
	Message string       `json:"message"`
	Errors  []detailJSON `json:"errors,omitempty"`
}

type detailJSON struct {
	Resource string `json:"resource"`
	Code     string `json:"code"`
	Field    string `json:"field,omitempty"`
	Message  string `json:"message,omitempty"`
}

func reply[T userJSON | errorJSON | repoJSON | itemJSON | []itemJSON | []remarkJSON | []commitJSON | checksJSON | permissionJSON | answerJSON](
	w http.ResponseWriter, status int, value T,
) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, errorJSON{Message: message})
}

func invalid(w http.ResponseWriter, detail *detailJSON) {
	reply(w, http.StatusUnprocessableEntity, errorJSON{Message: "Validation Failed", Errors: []detailJSON{*detail}})
}
