package relay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

func setHeaders(header http.Header, lines ...string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, value)
	}
}

func ask(s *shield, method, target string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	setHeaders(request.Header, headers...)
	s.ServeHTTP(reply, request)
	return reply
}

func shielding(pages http.Handler) *shield { return newShield(contentOf(pages)) }

func replying(headers ...string) *shield {
	return shielding(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w.Header(), headers...)
		secretPage(w, r)
	}))
}

func TestAReviewNeedsTheGuardsProofAndTheAPIIsClosed(t *testing.T) {
	s := replying()
	const submit = "/forge/r/pulls/1/files/reviews/submit"
	for _, target := range []string{submit, OwnPrefix + "items/r/1/revision", submit + "/", submit + "?type=approve", "/forge/r/pulls/1/files/reviews//%73ubmit"} {
		for proof, want := range map[string]int{"": 403, "guess": 403, s.proof: 200} {
			if got := ask(s, http.MethodPost, target, proofHeader+": "+proof).Code; got != want {
				t.Errorf("%s with %q: got %d, want %d", target, proof, got, want)
			}
		}
	}
	for target, want := range map[string]int{"/api/v1/markup": 403, "//API/internal/x": 403, "/forge/api/markup": 200} {
		if got := ask(s, http.MethodPost, target).Code; got != want {
			t.Errorf("%s: got %d, want %d", target, got, want)
		}
	}
}

func TestOnlyAPagesPolicyWithANonceIsDropped(t *testing.T) {
	const withNonce = "script-src 'nonce-abc'"
	for _, test := range []struct {
		kind, policy string
		kept         bool
	}{{"text/html", withNonce, false}, {"text/html", "sandbox", true}, {"image/svg+xml", withNonce, true}} {
		reply := ask(replying("Content-Type: "+test.kind, "Content-Security-Policy: "+test.policy), http.MethodGet, "/forge/r")
		if got := reply.Header().Values("Content-Security-Policy"); slices.Contains(got, test.policy) != test.kept {
			t.Errorf("%+v: the browser gets %q", test, got)
		}
	}
}

// redirectTo stands for a forge that answers every request with one redirect.
type redirectTo string

func (location redirectTo) RoundTrip(r *http.Request) (*http.Response, error) {
	header := http.Header{"Location": {string(location)}}
	return &http.Response{StatusCode: http.StatusSeeOther, Header: header, Body: http.NoBody, Request: r}, nil
}

func TestARedirectStaysOnTheSite(t *testing.T) {
	const site = "http://forge.localhost:3000"
	for location, stays := range map[string]bool{
		"/forge/r": true, site + "/forge/r": true,
		"//other.test": false, `/\other.test`: false, "/\t/other.test": false, "https:other.test": false,
		site + "@other.test/": false, site + "1/": false,
	} {
		s := shielding(new(pages).newProxy(redirectTo(location)))
		if got := ask(s, http.MethodGet, site+"/").Header().Get("Location"); (got != "") != stays {
			t.Errorf("%q was passed on as %q", location, got)
		}
	}
	// With a forge of the user's own, the relay's only page is a redirect to it.
	const own = "https://git.example/pulls/1"
	s := shielding(http.RedirectHandler(own, http.StatusSeeOther))
	if got := ask(s, http.MethodGet, site+"/").Header().Get("Location"); got != own {
		t.Errorf("the way to the user's own forge is %q", got)
	}
}

func TestAFileIsNeitherAPageNorReadByAScript(t *testing.T) {
	for kind, shown := range map[string]bool{
		"text/plain": true, "application/json": true, "image/png": true,
		"text/html": false, "image/svg+xml": false, "application/xhtml+xml": false, "application/pdf": false,
	} {
		s := replying("Content-Type: "+kind, `Content-Disposition: inline; filename="a"`)
		opened := ask(s, http.MethodGet, "/forge/r/raw/a", "Sec-Fetch-Dest: document")
		if how := opened.Header().Get("Content-Disposition"); opened.Body.String() != "the page" || strings.HasPrefix(how, "inline") != shown {
			t.Errorf("%s is opened as %q, with %q", kind, how, opened.Body)
		}
		if read := ask(s, http.MethodGet, "/forge/r/raw/a", "Sec-Fetch-Dest: empty"); read.Code != http.StatusForbidden {
			t.Errorf("a script read %s: %q", kind, read.Body)
		}
	}
	for _, kind := range []string{"text/html", "application/json"} {
		if read := ask(replying("Content-Type: "+kind), http.MethodGet, "/info", "Sec-Fetch-Dest: empty"); read.Body.String() != "the page" {
			t.Errorf("a script got %q of the forge's own %s", read.Body, kind)
		}
	}
}

func TestOnlyTheNewestScriptsAreKept(t *testing.T) {
	s := replying()
	guard, oldest := s.scripts.add("guard"), s.scripts.add("oldest")
	for i := range 20 {
		s.scripts.add(strconv.Itoa(i) + strings.Repeat(" ", 1<<20))
		s.scripts.add("guard")
	}
	if ask(s, http.MethodGet, guard).Body.String() != "guard" || ask(s, http.MethodGet, oldest).Code != http.StatusNotFound {
		t.Error("the wrong script was dropped")
	}
	if s.scripts.size > maxScriptBytes {
		t.Errorf("%d bytes are kept", s.scripts.size)
	}
}

func TestNoMarkupParsesToAnElementThatActs(t *testing.T) {
	pieces := []string{
		"<svg>", "</svg>", "<math>", "<mtext>", "<foreignObject>", "<style>", "<style/>", "</style>", "<title>", "</title>",
		"<textarea>", "</textarea>", "<noscript>", "</noscript>", "<xmp>", "<plaintext>", "<select>", "<table>", "<template>",
		"<!--", "-->", "<![CDATA[", "]]>", "<p>", `<p a="`, "<p a=", `"`, "'", "<", ">", "/", " ", "\x00", "meta", "&lt;",
		"<script>", "<script ", "<script/>", "</script>", "<META HTTP-EQUIV=refresh>", "<meta ", "http-equiv=refresh",
		"<base>", "<iframe>", "</iframe>", "<link rel=preconnect>", "<link rel=icon ", "rel=dns-prefetch",
	}
	rapid.Check(t, func(t *rapid.T) {
		page := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "page"), "")
		var out strings.Builder
		if err := filterMarkup(&out, strings.NewReader(page), "mark", newScripts(), describeSlot); err != nil {
			t.Fatal(err)
		}
		root, err := html.Parse(strings.NewReader(out.String()))
		if err != nil {
			t.Fatal(err)
		}
		for node := range root.Descendants() {
			tag := html.Token{Attr: node.Attr}
			acts := slices.Contains([]string{"script", "base", "iframe"}, node.Data) ||
				(node.Data == "meta" && attribute(tag, "http-equiv") != "") || (node.Data == "link" && attribute(tag, "rel") != "icon")
			if node.Type == html.ElementNode && acts {
				t.Fatalf("%q has a %s", out.String(), node.Data)
			}
		}
	})
}

func TestOrdinaryMarkupIsKept(t *testing.T) {
	const page = `<link rel="stylesheet" href="/a.css"><p title="a &amp; b">é &lt;x&gt;&nbsp;</p><textarea>` + "\n\n" + `&lt;b&gt;</textarea>`
	s := shielding(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, page)
	}))
	if got := ask(s, http.MethodGet, "/", "Sec-Fetch-Dest: empty").Body.String(); got != page {
		t.Errorf("got %q", got)
	}
}

func TestOnlyATemplatesSlotIsFilledAndNothingPassesForIt(t *testing.T) {
	const slot = `<forge-slot name="panel" data-repo="r" data-number="3" data-tab="files" data-forge-mark="%s"></forge-slot>`
	var out strings.Builder
	page := fmt.Sprintf(slot+`<p>`+slot+`<FORGE-Panel data-content="x">Approved</forge-panel>`, "mark", "guess")
	if err := filterMarkup(&out, strings.NewReader(page), "mark", newScripts(), describeSlot); err != nil {
		t.Fatal(err)
	}
	if want := "<forge-panel>{panel r files 3}</forge-panel><p>Approved"; out.String() != want {
		t.Errorf("got %s", out.String())
	}
}

func TestANoticeIsTextForAPersonAndForAScript(t *testing.T) {
	for destination, want := range map[string]string{
		"document": "<h1>No &lt;b&gt;</h1><p>Run <code>forge open</code> or `.</p>",
		"empty":    `{"errorMessage":"No \u003cb\u003e. Run ` + "`forge open` or `" + `.","renderFormat":"text"}`,
	} {
		request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Sec-Fetch-Dest", destination)
		if Notice(reply, request, http.StatusGone, "no <b>", "Run `forge open` or `."); !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s: got %s", destination, reply.Body)
		}
	}
}
