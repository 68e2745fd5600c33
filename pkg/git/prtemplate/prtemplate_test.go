package prtemplate

import (
	"slices"
	"testing"
)

func TestTemplatesAreFoundWhereGitHubLooks(t *testing.T) {
	want := []string{
		".github/Pull_Request_Template.MD", "PULL_REQUEST_TEMPLATE", "docs/pull_request_template.txt",
		".github/PULL_REQUEST_TEMPLATE/bug fix.md", "docs/pull_request_template/release.md",
	}
	files := append(slices.Clone(want), "src/pull_request_template.md", "pull_request_template.go", "my_pull_request_template.md",
		".github/PULL_REQUEST_TEMPLATE/old/a.md", ".github/PULL_REQUEST_TEMPLATE/logo.png", ".github/ISSUE_TEMPLATE/a_b.md")
	slices.Reverse(files)
	if got := Sorted(files); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
