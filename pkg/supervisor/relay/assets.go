package relay

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// assetPrefix is in the folder from which the content policy allows scripts.
const assetPrefix = ownScripts + "assets/"

//go:embed assets
var assets embed.FS

// serveAsset needs no sign-in, because a notice has the same style sheet.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets/" + strings.TrimPrefix(r.URL.Path, assetPrefix)
	content, err := assets.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", map[string]string{".js": javaScript, ".css": "text/css", ".svg": "image/svg+xml"}[path.Ext(name)])
	w.Header().Set("Cache-Control", "private, max-age=60")
	_, _ = w.Write(content) // #nosec G705 -- a file of forge's own
}

// Head returns the elements that load those of forge's style sheets, scripts and icons whose names fit a pattern.
func Head(pattern string) template.HTML {
	var head strings.Builder
	names, _ := fs.Glob(assets, "assets/"+pattern)
	for _, name := range names {
		switch source := assetPrefix + path.Base(name); path.Ext(name) {
		case ".css":
			head.WriteString(`<link rel="stylesheet" href="` + source + `">`)
		case ".js":
			head.WriteString(`<script defer src="` + source + `"></script>`)
		case ".svg":
			head.WriteString(`<link rel="icon" type="image/svg+xml" href="` + source + `">`)
		}
	}
	return template.HTML(head.String()) // #nosec G203 -- the names of forge's own files
}
