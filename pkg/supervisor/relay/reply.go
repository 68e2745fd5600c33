package relay

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
)

// pageReply decides from a reply's headers what the browser may do with it.
type pageReply struct {
	browser http.ResponseWriter
	request *http.Request
	header  http.Header
	// body is nil until the headers are written.
	body io.Writer
	// markup holds a body that is HTML, for the filter.
	markup *bytes.Buffer
}

func (p *pageReply) Header() http.Header { return p.header }

func (p *pageReply) Write(data []byte) (int, error) {
	if p.body == nil && p.header.Get("Content-Type") == "" {
		p.header.Set("Content-Type", http.DetectContentType(data))
	}
	p.WriteHeader(http.StatusOK)
	return p.body.Write(data)
}

func (p *pageReply) WriteHeader(status int) {
	if p.body != nil || status < http.StatusOK {
		return
	}
	kind, _, _ := mime.ParseMediaType(p.header.Get("Content-Type"))
	isFile := p.header.Get("Content-Disposition") != ""
	if p.givesScriptAFile(status, kind, isFile) {
		p.body = io.Discard
		Notice(p.browser, p.request, http.StatusForbidden, "the review page's scripts do not read files", "Open the file's Raw view.")
		return
	}
	p.body = p.browser
	p.header.Del("Refresh")
	p.header.Del("Link")
	// A script must not find in the browser's cache what it would be refused.
	p.header.Add("Vary", "Sec-Fetch-Dest")
	switch {
	case status == http.StatusNotModified:
	case kind == "text/html" && !isFile:
		p.markup = new(bytes.Buffer)
		p.body = p.markup
		p.header.Del("Content-Length")
		// A policy with a nonce, which newer forges send, could refuse the relay's scripts. The relay's own policy stays.
		p.header["Content-Security-Policy"] = slices.DeleteFunc(p.header["Content-Security-Policy"], func(policy string) bool {
			return strings.Contains(policy, "'nonce-")
		})
		p.header.Set("Content-Type", "text/html; charset=utf-8")
	default:
		p.makeInert(kind)
	}
	for name, values := range p.header {
		p.browser.Header()[name] = append(p.browser.Header()[name], values...)
	}
	p.browser.WriteHeader(status)
}

// givesScriptAFile matters because the forge's scripts put what they fetch into the page, past the filter.
func (p *pageReply) givesScriptAFile(status int, kind string, isFile bool) bool {
	hasContent := status == http.StatusOK || status == http.StatusPartialContent
	isData := isFile || (kind != "" && kind != "text/html" && kind != "application/json")
	return p.request.Method == http.MethodGet && hasContent && isData && isFromScript(p.request)
}

// makeInert keeps a file from acting as a page. One that can hold markup, such as SVG, is still shown by an image tag.
func (p *pageReply) makeInert(kind string) {
	if kind == "" {
		p.header.Set("Content-Type", "text/plain; charset=utf-8")
		return
	}
	family, _, _ := strings.Cut(kind, "/")
	isMedia := (family == "image" || family == "video" || family == "audio") && !strings.HasSuffix(kind, "+xml")
	if isMedia || kind == "text/plain" || kind == "application/json" {
		return
	}
	_, parameters, _ := mime.ParseMediaType(p.header.Get("Content-Disposition"))
	p.header.Set("Content-Disposition", mime.FormatMediaType("attachment", parameters))
	p.header.Add("Content-Security-Policy", "sandbox allow-downloads")
}
