package page

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

//go:embed *.html
var sources embed.FS

// templates escape all text as markup. line and text also spell out what would hide or reorder an agent's words.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"line": ui.Line, "text": ui.Text, "count": ui.Count, "prose": relay.Prose, "head": relay.Head, "shorten": shorten,
		"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}).ParseFS(sources, "*.html"))
})

func render[T any](name string, data T) template.HTML {
	var markup strings.Builder
	if err := templates().ExecuteTemplate(&markup, name, data); err != nil {
		return relay.Prose(err.Error())
	}
	return template.HTML(markup.String()) // #nosec G203 -- the output of html/template
}

func reply(w http.ResponseWriter, markup template.HTML) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, string(markup)) // #nosec G705 -- it has been escaped
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	failure := problem.From(err)
	relay.Notice(w, r, http.StatusBadGateway, failure.Cause, cmp.Or(failure.Remedy, "Reload this page, or run `forge open`."))
}

// shorten writes the home folder in a command's --repo as a shell does. A quoted path stays as it is.
func shorten(command string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return command
	}
	return strings.Replace(command, " --repo "+home+"/", " --repo ~/", 1)
}

// tone is the colour of a state.
type tone string

const (
	plain tone = "plain"
	good  tone = "good"
	warn  tone = "warn"
	bad   tone = "bad"
	busy  tone = "busy"
)

// badge is a state in a word or two.
type badge struct {
	Tone tone
	Text string
}

// capped is the first part of a list, with the number of those that are left out.
type capped[T any] struct {
	First []T
	More  int
}

func capAt[T any](all []T, most int) capped[T] {
	return capped[T]{all[:min(most, len(all))], max(0, len(all)-most)}
}
