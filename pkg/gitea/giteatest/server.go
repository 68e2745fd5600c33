// Package giteatest is a forge in memory, on which the real gitea.Forge runs. It uses no socket, process or goroutine.
//
// A commit is only an id. Its parent is the commit that its ref had before, and no two commits have the same files.
// Every diff is empty, every pack is ignored, and every account may do everything.
package giteatest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
)

// Server is what the forge's volume holds, so it outlives any Forge. It is safe for concurrent use.
type Server struct {
	mu           sync.Mutex
	repositories map[string]*repository
	// serial numbers comments, and gives each repository its own time of creation.
	serial int64
}

// NewServer returns a forge with no repository.
func NewServer() *Server { return &Server{repositories: map[string]*repository{}} }

// Effect runs one request, which do applies to the server. Its error is the round trip's, whether or not do ran.
// name is the same for all requests of a kind, such as "forge: POST pulls" or "forge: GET pulls/*".
type Effect = func(ctx context.Context, name string, do func() error) error

// Open returns the bundled forge, for one supervisor's life. A request whose context has ended does not reach effect.
func (s *Server) Open(store gitea.Store, effect Effect) *gitea.Forge {
	return gitea.NewOnHost(host{s, effect}, store)
}

// SetRef is a push by a sandbox. gitwire.ZeroID deletes the ref. The repository must exist.
func (s *Server) SetRef(slug, ref, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repositories[slug] == nil {
		panic("giteatest: there is no repository " + slug)
	}
	s.repositories[slug].setRef(ref, id)
}

// Refs returns the id of each ref that was pushed.
func (s *Server) Refs(slug string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.repository(slug).refs)
}

// Pull is a PR, and the names of its branches.
type Pull struct {
	Number     int64
	Head, Base string
	Open       bool
}

// Pulls returns every PR, oldest first.
func (s *Server) Pulls(slug string) (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range s.repository(slug).items {
		if item.Head != nil {
			pulls = append(pulls, Pull{item.Index, item.Head.Name, item.Base.Name, item.State == sdk.StateOpen})
		}
	}
	return pulls
}

// repository returns an empty one if there is none.
func (s *Server) repository(slug string) *repository {
	return cmp.Or(s.repositories[slug], &repository{})
}

// host is a gitea.Host that is always running.
type host struct {
	server *Server
	effect Effect
}

func (host) Connected() bool                                   { return true }
func (host) Connect(context.Context) error                     { return nil }
func (host) Boot(context.Context) error                        { return nil }
func (host) Disconnect(context.Context) error                  { return nil }
func (host) Stop(context.Context) error                        { return nil }
func (host) Output(context.Context, ...string) (string, error) { return "", nil }

func (h host) RoundTrip(request *http.Request) (*http.Response, error) {
	c := &call{server: h.server, query: request.URL.Query()}
	if request.Body != nil {
		// A pack can be slow to come, so it is read before the server is locked.
		defer func() { _ = request.Body.Close() }()
		var err error
		if c.body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	if err := context.Cause(request.Context()); err != nil {
		return nil, err
	}
	// A token is the name of its account.
	if c.account, _, _ = request.BasicAuth(); c.account == "" {
		c.account = strings.TrimPrefix(request.Header.Get("Authorization"), "token ")
	}
	found, known := c.route(request)
	if !known {
		return nil, fmt.Errorf("giteatest does not serve %s %s", request.Method, request.URL.Path)
	}
	name := found.pattern
	if bytes.Contains(c.body, []byte("command=ls-refs")) {
		name = "POST ls-refs"
	}
	var answer reply
	err := h.effect(request.Context(), "forge: "+name, func() error {
		h.server.mu.Lock()
		defer h.server.mu.Unlock()
		answer = c.serve(found)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: answer.status, Status: http.StatusText(answer.status), Request: request,
		Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(answer.body)),
	}, nil
}

type repository struct {
	sdk.Repository
	refs map[string]string
	// parents has every commit that was pushed. That of a ref's first commit is empty.
	parents map[string]string
	// items are by number, from 1. An issue has no Head and no Base.
	items    []*sdk.PullRequest
	comments map[int64][]*sdk.Comment
	statuses map[string][]*sdk.Status
}

func (r *repository) setRef(ref, id string) {
	if id == gitwire.ZeroID {
		delete(r.refs, ref)
	} else {
		if _, seen := r.parents[id]; !seen {
			r.parents[id] = r.refs[ref]
		}
		r.refs[ref], r.Empty = id, false
	}
	r.updatePulls()
}

// updatePulls has each open PR follow its branches. As in Gitea, one whose branch is deleted is closed.
func (r *repository) updatePulls() {
	for _, pull := range r.items {
		if pull.Head == nil || pull.State != sdk.StateOpen {
			continue
		}
		head, base := r.refs[gitwire.BranchPrefix+pull.Head.Name], r.refs[gitwire.BranchPrefix+pull.Base.Name]
		if head == "" || base == "" {
			pull.State = sdk.StateClosed
			continue
		}
		pull.Head.Sha, pull.Base.Sha = head, base
		_, pull.MergeBase = r.ahead(head, base)
	}
}

// ahead returns the commits that head has and base lacks, newest first, and the commit that they start from.
// A line of commits that meets none of base's is taken to start from base.
func (r *repository) ahead(head, base string) (ids []string, fork string) {
	inBase := map[string]bool{}
	for id := base; id != ""; id = r.parents[id] {
		inBase[id] = true
	}
	for id := head; id != ""; id = r.parents[id] {
		if inBase[id] {
			return ids, id
		}
		ids = append(ids, id)
	}
	return ids, base
}
