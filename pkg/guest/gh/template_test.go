package gh

import (
	"strings"
	"testing"

	"forge/pkg/workstation/workspace/repotest"
)

func TestTemplates(t *testing.T) {
	repo := repotest.New(t).Repo("app")
	t.Chdir(repo.Path + "/dir")
	if _, err := namedTemplate("a.md"); err == nil || adviceOnTemplate("Text.") != "" {
		t.Fatalf("with no template: %v, %q", err, adviceOnTemplate("Text."))
	}
	repo.Sh(`mkdir -p .github/PULL_REQUEST_TEMPLATE; printf '\357\273\277## Bug \r\nSteps' >.github/PULL_REQUEST_TEMPLATE/Bug.md
		echo '## Why' >pull_request_template.md; git add .; git commit -qm templates`)
	for _, name := range []string{"bug.md", "./.github/PULL_REQUEST_TEMPLATE/Bug.md"} {
		if text, err := namedTemplate(name); text != "## Bug \nSteps" {
			t.Errorf("%s gave %q, %v", name, text, err)
		}
	}
	if _, err := namedTemplate("a.txt"); err == nil || !strings.Contains(err.Error(), "pull_request_template.md") {
		t.Errorf("a file that is no template gave %v", err)
	}
	if advice := adviceOnTemplate("Text."); !strings.Contains(advice, "Bug.md") {
		t.Errorf("a body of its own got %q", advice)
	}
	if advice := adviceOnTemplate("## Bug\nIt crashed."); advice != "" {
		t.Errorf("a body from the template got %q", advice)
	}
	wantMistake(t, "only one of --template and --body", "pr", "create", "-T", "bug.md", "-b", "x")
}
