package relay

import (
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"forge/pkg/text/ui"
)

// Notice answers with what went wrong and what to do: as a page, or in the shape that Gitea's scripts show as a message.
// cause and remedy are written as those of a problem.Error.
func Notice(w http.ResponseWriter, r *http.Request, status int, cause, remedy string) {
	first, size := utf8.DecodeRuneInString(cause)
	if !strings.HasPrefix(cause, "forge ") {
		cause = string(unicode.ToUpper(first)) + cause[size:]
	}
	w.Header().Del("Content-Length")
	w.Header().Set("Cache-Control", "no-store")
	if isFromScript(r) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(struct {
			Message string `json:"errorMessage"`
			Format  string `json:"renderFormat"`
		}{cause + ". " + remedy, "text"})
		return
	}
	home := `<p><a href="/">Go to the inbox</a></p>`
	if status == http.StatusUnauthorized || status == http.StatusMisdirectedRequest {
		home = ""
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// #nosec G705 -- Prose escapes both texts
	_, _ = fmt.Fprintf(w, `<!DOCTYPE html><html lang="en" class="forge-page"><meta name="viewport" content="width=device-width">`+
		`<title>forge</title>%s%s<main class="forge-notice"><img src="%sforge.svg" alt="forge"><h1>%s</h1><p>%s</p>%s</main></html>`,
		Head("forge.css"), Head("forge.svg"), assetPrefix, Prose(cause), Prose(remedy), home)
}

// Prose makes one of forge's messages markup, with what it has in backticks as code.
func Prose(message string) template.HTML {
	var markup strings.Builder
	parts := strings.Split(template.HTMLEscapeString(ui.Text(message)), "`")
	for i, part := range parts {
		switch {
		case i%2 == 0:
			markup.WriteString(part)
		case i == len(parts)-1:
			markup.WriteString("`" + part)
		default:
			markup.WriteString("<code>" + part + "</code>")
		}
	}
	return template.HTML(markup.String()) // #nosec G203 -- escaped above
}
