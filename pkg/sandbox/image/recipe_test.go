package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"testing"

	"forge/pkg/model"
)

func TestATagFollowsTheContentAndNothingElse(t *testing.T) {
	base := recipe{name: "a", dockerfile: "tools"}
	tag := base.tag("parent")
	if !regexp.MustCompile(`^localhost/forge/a:[0-9a-f]{16}$`).MatchString(tag) {
		t.Errorf("got %s", tag)
	}
	if got := (recipe{name: "a", dockerfile: "tools", title: "other words"}).tag("parent"); got != tag {
		t.Errorf("the same content has the tags %s and %s", tag, got)
	}
	seen := []string{tag, base.tag("another parent")}
	for _, r := range []recipe{
		{name: "a", dockerfile: "sandbox"},
		{name: "a", dockerfile: "tools", files: []string{"app.ini"}},
		{name: "a", dockerfile: "tools", guest: true},
		{name: "a", dockerfile: "tools", step: "node"},
		{name: "a", dockerfile: "tools", script: "one"},
		{name: "a", dockerfile: "tools", script: "two"},
		{name: "a", dockerfile: "tools", goRelease: "1.30.1"},
		{name: "a", dockerfile: "tools", source: &recipe{dockerfile: "step", script: "one"}},
		{name: "a", dockerfile: "tools", source: &recipe{dockerfile: "step", script: "two"}},
		{name: "a", dockerfile: "tools", args: map[string]string{"A": "1", "B": "2"}},
		{name: "a", dockerfile: "tools", args: map[string]string{"A": "1 B:2"}},
	} {
		seen = append(seen, r.tag("parent"))
		if again := r.tag("parent"); again != seen[len(seen)-1] {
			t.Errorf("%+v has two tags", r)
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(seen))); len(distinct) != len(seen) {
		t.Errorf("different content shares a tag: %q", seen)
	}
}

func TestABuildIsGivenItsFilesAndArguments(t *testing.T) {
	r := recipe{dockerfile: "forge", files: []string{"app.ini"}, args: map[string]string{"A": "1"}, script: "true"}
	options := model.ImageOptions{Network: "host", Proxy: map[string]string{"HTTPS_PROXY": "proxy"}}
	build := r.request("tag", "parent", options)
	if build.Network != "host" || build.Args["PARENT"] != "parent" || build.Args["A"] != "1" || build.Args["HTTPS_PROXY"] != "proxy" {
		t.Fatalf("got %+v", build)
	}
	if sealed := (recipe{dockerfile: "sandbox"}).request("tag", "parent", options); sealed.Network != "none" || len(sealed.Args) != 1 {
		t.Errorf("a build that downloads nothing got %+v", sealed)
	}
	var context bytes.Buffer
	if err := r.writeContext(&context, map[string][]byte{"forge-guest": []byte("program")}, ""); err != nil {
		t.Fatal(err)
	}
	var names []string
	for archive := tar.NewReader(&context); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || header.Size == 0 {
			t.Fatalf("got %+v, %v", header, err)
		}
		names = append(names, header.Name)
	}
	if !slices.Equal(names, []string{"Dockerfile", "app.ini", "forge-guest", "online.sh", "step.sh"}) {
		t.Errorf("got %q", names)
	}
}
