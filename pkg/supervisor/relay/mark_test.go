package relay

import (
	"context"
	"html/template"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The rig has only Gitea 1.25.5, so the other forges' template contexts are written here as their sources have them.
func TestTheImagesTemplatesFindTheMarkInGiteaAndForgejo(t *testing.T) {
	recipe, err := os.ReadFile("../../../docker/forge.Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	source := "<script " + regexp.MustCompile(markAttribute+`="[^"]+"`).FindString(string(recipe)) + "></script>"
	type web struct {
		context.Context
		Req *http.Request
	}
	type forgejo struct{ context.Context }
	request := &http.Request{Header: http.Header{markHeader: {"random"}}}
	for name, c := range map[string]struct {
		ctx  any
		want string
	}{
		"Gitea 1.25":         {map[string]any{"_ctx": &web{Req: request}}, "random"},
		"a later Gitea":      {map[string]any{"_ctx": t.Context(), "_req": request}, "random"},
		"Forgejo":            {&forgejo{&web{Req: request}}, "random"},
		"Gitea's error page": {map[string]any{}, ""},
	} {
		var page strings.Builder
		functions := template.FuncMap{"ctx": func() any { return c.ctx }}
		err := template.Must(template.New(name).Funcs(functions).Parse(source)).Execute(&page, nil)
		if want := "<script " + markAttribute + `="` + c.want + `"></script>`; err != nil || page.String() != want {
			t.Errorf("%s: got %q, %v", name, page.String(), err)
		}
	}
}
