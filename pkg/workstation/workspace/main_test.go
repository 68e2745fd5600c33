package workspace_test

import (
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(15)
	repotest.Run(m)
}

// start makes a sandbox of user, and checks that no byte below host has changed.
func start(host, user repotest.Dir, options workspace.Options) *repotest.Sandbox {
	host.T.Helper()
	before := host.Contents(true)
	sandbox := host.Sub("..").Start(user, options)
	repotest.Same(host.T, host.Contents(true), before)
	return sandbox
}

func newHost(t *testing.T) repotest.Dir { return repotest.New(t).Sub("host") }

func wantNotices(t *testing.T, sandbox *repotest.Sandbox, endings ...string) {
	t.Helper()
	if got := sandbox.Snapshot.Notices; !slices.EqualFunc(got, endings, strings.HasSuffix) {
		t.Fatalf("notices are %q, want them to end in %q", got, endings)
	}
}

func wantRefusal(t *testing.T, user repotest.Dir, options workspace.Options, cause, remedy string) {
	t.Helper()
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	if _, err = repo.Snapshot(t.Context(), options); err == nil {
		t.Fatal("the repository was taken")
	}
	if got := problem.From(err); !strings.Contains(got.Cause, cause) || !strings.Contains(got.Remedy, remedy) {
		t.Fatalf("refused with %q and %q, want %q and %q", got.Cause, got.Remedy, cause, remedy)
	}
}
