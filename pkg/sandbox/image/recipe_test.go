package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
)

func TestATagFollowsTheContentAndNothingElse(t *testing.T) {
	parent := &recipe{id: "parent"}
	plain := recipe{name: "a", dockerfile: "layer"}
	tag := plain.on(parent).tag
	if !regexp.MustCompile(`^localhost/forge/a:[0-9a-f]{16}$`).MatchString(tag) {
		t.Errorf("got %s", tag)
	}
	if got := (recipe{name: "a", dockerfile: "layer", title: "other words"}).on(parent).tag; got != tag {
		t.Errorf("the same content has the tags %s and %s", tag, got)
	}
	seen := []string{tag, plain.on(&recipe{id: "another"}).tag}
	for _, change := range []func(*recipe){
		func(r *recipe) { r.dockerfile = "sandbox" },
		func(r *recipe) { r.files = []string{"app.ini"} },
		func(r *recipe) { r.guest = true },
		func(r *recipe) { r.install = "one" },
		func(r *recipe) { r.env = "one" },
		func(r *recipe) { r.prefix = "one" },
		func(r *recipe) { r.unless = "one" },
		func(r *recipe) { r.script = "one" },
		func(r *recipe) { r.script = "two" },
		func(r *recipe) { r.script, r.access = "one", online },
		func(r *recipe) { r.source = &recipe{id: "one"} },
		func(r *recipe) { r.source = &recipe{id: "two"} },
		func(r *recipe) { r.script, r.vars = "one", map[string]string{"A": "1", "B": "2"} },
		func(r *recipe) { r.script, r.vars = "one", map[string]string{"A": "1'\nB='2"} },
	} {
		r := plain
		change(&r)
		seen = append(seen, r.on(parent).tag)
		if again := r.on(parent).tag; again != seen[len(seen)-1] {
			t.Errorf("%+v has two tags", r)
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(seen))); len(distinct) != len(seen) {
		t.Errorf("different content shares a tag: %q", seen)
	}
}

func TestABuildIsGivenItsFilesAndArguments(t *testing.T) {
	source := &recipe{tag: "download"}
	r := recipe{dockerfile: "layer", script: "true", access: online, source: source, prefix: "/a"}.on(&recipe{tag: "parent"})
	build := r.request(model.ImageOptions{Network: "host", Proxy: map[string]string{"HTTPS_PROXY": "proxy"}})
	if build.Network != "host" || build.Args["PARENT"] != "parent" || build.Args["HTTPS_PROXY"] != "proxy" {
		t.Fatalf("got %+v", build)
	}
	packed, err := r.context(map[string]string{"extra-ca.pem": "certificates"})
	if err != nil {
		t.Fatal(err)
	}
	if text := string(packed); !strings.Contains(text, "FROM download AS source") || !strings.Contains(text, "--from=source /a /a") {
		t.Errorf("got %q", text)
	}
	var names []string
	for archive := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || header.Size == 0 {
			t.Fatalf("got %+v, %v", header, err)
		}
		names = append(names, header.Name)
	}
	if !slices.Equal(names, []string{"Dockerfile", "extra-ca.pem", "run.sh", "settings.sh", "step.sh"}) {
		t.Errorf("got %q", names)
	}
}
