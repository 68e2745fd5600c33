package relay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"forge/pkg/gitea"
)

const (
	cookiePrefix  = "forge_review_"
	sessionCookie = "i_like_gitea"
	loginPath     = "/user/login"
)

// pages passes signed-in requests to the forge as the reviewer. The forge's own session never reaches the browser.
type pages struct {
	forge *gitea.Forge
	proxy *httputil.ReverseProxy

	mu      sync.Mutex
	session string
}

// Pages returns the forge's pages, as the reviewer sees them.
func Pages(forge *gitea.Forge) http.Handler {
	p := &pages{forge: forge}
	p.proxy = p.newProxy(forge.Transport())
	return onlyKeptRoutes(p)
}

func (p *pages) newProxy(transport http.RoundTripper) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: transport, Rewrite: p.rewrite,
		ModifyResponse: func(res *http.Response) error {
			keepSession(res)
			if err := checkErrorPage(res); err != nil {
				return err
			}
			return checkRedirect(res)
		},
		ErrorHandler: explain,
	}
}

var (
	errLeadsAway = errors.New("this link leads to another site")
	errNotFound  = errors.New("the forge has nothing at this address")
	errFailed    = errors.New("the forge failed at this page")
)

func explain(w http.ResponseWriter, r *http.Request, err error) {
	const checkForge = "Reload the page. If that does not help, run `forge doctor`."
	switch {
	case errors.Is(err, errLeadsAway):
		Notice(w, r, http.StatusForbidden, err.Error(), "The review page does not forward you there.")
	case errors.Is(err, errNotFound):
		Notice(w, r, http.StatusNotFound, err.Error(), "It may have been deleted. `forge list` shows a repository's PRs and issues.")
	case errors.Is(err, errFailed):
		Notice(w, r, http.StatusInternalServerError, err.Error(), checkForge)
	default:
		Notice(w, r, http.StatusBadGateway, "the forge does not answer: "+err.Error(), checkForge)
	}
}

// checkErrorPage finds the forge's own error pages, which name no next step.
func checkErrorPage(res *http.Response) error {
	switch {
	case !strings.HasPrefix(res.Header.Get("Content-Type"), "text/html"):
		return nil
	case res.StatusCode == http.StatusNotFound:
		return errNotFound
	case res.StatusCode == http.StatusInternalServerError:
		return errFailed
	}
	return nil
}

// checkRedirect refuses one to another site, whose address could carry data.
// It reads the address as a browser does, for which a backslash is a slash and a tab is nothing.
func checkRedirect(res *http.Response) error {
	location := strings.NewReplacer(`\`, "/", "\t", "").Replace(res.Header.Get("Location"))
	isPath := strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "//")
	if location == "" || isPath || strings.HasPrefix(location, "http://"+res.Request.Host+"/") {
		return nil
	}
	return fmt.Errorf("%w, %s", errLeadsAway, location)
}

func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The forge sends a browser to its login page when the session has expired, or it has restarted.
	expired := r.URL.Path == loginPath
	if err := p.ensureSession(r.Context(), expired); err != nil {
		explain(w, r, fmt.Errorf("cannot sign in: %w", err))
		return
	}
	if expired {
		http.Redirect(w, r, returnPath(r), http.StatusSeeOther)
		return
	}
	p.proxy.ServeHTTP(w, r)
}

// returnPath is the page that the forge turned the browser away from.
func returnPath(r *http.Request) string {
	target := r.URL.Query().Get("redirect_to")
	if cookie, err := r.Cookie("redirect_to"); err == nil && target == "" {
		target, _ = url.QueryUnescape(cookie.Value)
	}
	if parsed, err := url.Parse(target); err == nil && strings.HasPrefix(parsed.Path, gitea.PagePath("")) {
		return parsed.RequestURI()
	}
	return "/"
}

// rewrite passes only listed headers, so that nothing a client sends can sign it in as someone else.
func (p *pages) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(gitea.URL, "://")
	r.Out.Header = http.Header{"X-Forwarded-Proto": {"http"}}
	for _, name := range []string{
		"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "If-Modified-Since", "If-None-Match",
		"Origin", "Range", "Referer", "Sec-Fetch-Dest", "Sec-Fetch-Site", "User-Agent", "X-Csrf-Token", "Hx-Request", markHeader,
	} {
		if values := r.In.Header.Values(name); len(values) > 0 {
			r.Out.Header[name] = values
		}
	}
	for _, cookie := range r.In.Cookies() {
		if cookie.Name != sessionCookie {
			r.Out.AddCookie(cookie)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r.Out.AddCookie(&http.Cookie{Name: sessionCookie, Value: p.session}) // #nosec G124 -- a request has no cookie attributes
}

func keepSession(res *http.Response) {
	res.Header["Set-Cookie"] = slices.DeleteFunc(res.Header["Set-Cookie"], func(cookie string) bool {
		return strings.HasPrefix(cookie, sessionCookie+"=")
	})
}

func (p *pages) ensureSession(ctx context.Context, renew bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != "" && !renew {
		return nil
	}
	password, err := p.forge.ReviewerPassword(ctx)
	if err != nil {
		return err
	}
	form := url.Values{"user_name": {gitea.Reviewer}, "password": {password}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, gitea.URL+loginPath, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := p.forge.Transport().RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode != http.StatusSeeOther {
		return fmt.Errorf("its login answered %s", res.Status)
	}
	// A login replaces the anonymous session, so the last cookie is the one that counts.
	for _, cookie := range slices.Backward(res.Cookies()) {
		if cookie.Name == sessionCookie {
			p.session = cookie.Value
			return nil
		}
	}
	return errors.New("its login set no session")
}
