package relay

import (
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"net/http"
	"path"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

const (
	assetScripts = "/assets/js/"
	// markHeader brings the forge's templates a random value for one request, which they put on their own scripts.
	markHeader = "X-Forge-Mark"
	// proofHeader is added by guard.js to a review or a revision that the user has confirmed.
	proofHeader = "X-Forge-Proof"
)

//go:embed guard.js
var guardSource string

var (
	// scriptName has no slash or escape, so it cannot lead out of the folder that the policy allows.
	scriptName = pattern.Lazy(`^[\w.-]+\.js$`)
	// viewerName picks the scripts that would parse an agent's files and diagrams in the browser.
	viewerName = pattern.Lazy(`3d-viewer|pdfobject|asciinema|mermaid|katex|citation|swagger|external-render`)
)

// contentPolicy lets a page load nothing from elsewhere, since an image in a PR's text would carry data out.
// Scripts come from two folders only: the rest of the origin serves the agent's files.
func contentPolicy(address model.PageAddress) string {
	assets := address.URL(assetScripts)
	return "default-src 'self'; script-src " + assets + " " + address.URL(ownScripts) + "; worker-src " + assets +
		"; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; " +
		"frame-src 'none'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
}

// shield stands between the browser and the forge's pages. It assumes that an agent can put any markup in them.
type shield struct {
	Content
	scripts *scripts
	// proof is known to guard.js alone. It is in no page, so no markup can send it.
	proof string
}

func newShield(content Content) *shield {
	return &shield{Content: content, scripts: newScripts(), proof: rand.Text()}
}

// ServeHTTP changes the headers of r.
func (s *shield) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := strings.ToLower(path.Clean(r.URL.Path))
	isOwn := r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, OwnPrefix)
	decides := r.Method != http.MethodGet && r.Method != http.MethodHead && (isOwn || strings.HasSuffix(route, "/reviews/submit"))
	switch {
	case strings.HasPrefix(r.URL.Path, ownScripts):
		s.scripts.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, assetScripts), strings.HasPrefix(route, assetScripts):
		s.serveAssetScript(w, r)
	case strings.HasPrefix(route, "/api/"):
		Notice(w, r, http.StatusForbidden, "the review page does not serve the forge's API", "`forge list --json` is for scripts.")
	case decides && !s.isConfirmed(r):
		Notice(w, r, http.StatusForbidden, "this did not come from the page's own form, or forge has restarted since, so it does not count",
			"Reload the page, and decide there.")
	case isOwn:
		s.Own.ServeHTTP(w, r)
	default:
		s.servePage(w, r)
	}
}

func (s *shield) isConfirmed(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get(proofHeader)), []byte(s.proof)) == 1
}

func (s *shield) serveAssetScript(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.EscapedPath(), assetScripts)
	if !scriptName().MatchString(name) || viewerName().MatchString(name) {
		http.NotFound(w, r)
		return
	}
	s.Forge.ServeHTTP(&scriptReply{ResponseWriter: w}, r)
}

// scriptReply passes no redirect, because a content policy does not check the path that one leads to.
type scriptReply struct{ http.ResponseWriter }

func (w *scriptReply) WriteHeader(status int) {
	if status >= http.StatusMultipleChoices && status != http.StatusNotModified {
		status = http.StatusNotFound
	}
	w.Header().Set("Content-Type", javaScript)
	w.ResponseWriter.WriteHeader(status)
}

func (s *shield) servePage(w http.ResponseWriter, r *http.Request) {
	mark := rand.Text()
	r.Header.Set(markHeader, mark)
	r.Header.Del("Accept-Encoding")
	reply := &pageReply{browser: w, request: r, header: http.Header{}}
	s.Forge.ServeHTTP(reply, r)
	reply.WriteHeader(http.StatusOK)
	if reply.markup == nil {
		return
	}
	if !isFromScript(r) {
		// The guard comes first, so that it is in place before any of the forge's scripts.
		guard := s.scripts.add(strings.Replace(guardSource, "{proof}", s.proof, 1))
		_, _ = w.Write([]byte(`<!DOCTYPE html><script src="` + guard + `"></script>`))
	}
	_ = filterMarkup(w, reply.markup, mark, s.scripts, s.Fill(r, reply.header))
}

// isFromScript reports a request whose reply a script will read. Browsers say so to localhost, and elsewhere Accept tells.
func isFromScript(r *http.Request) bool {
	if destination := r.Header.Get("Sec-Fetch-Dest"); destination != "" {
		return destination == "empty"
	}
	return r.Header.Get("Accept") == "*/*"
}
