package gitea

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"pgregory.net/rapid"

	"forge/pkg/model"
)

func TestOnlyForgesOwnRepositoriesCanBeNamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]string{"https://git.example", "https://git.example/forge", "http://127.0.0.1:3000/a/b"}).Draw(t, "base")
		prefix := rapid.SampledFrom([]string{"/api/v1/repos/", "/"}).Draw(t, "prefix")
		owner := rapid.SampledFrom([]string{Owner, "forge2", "alice", Reviewer}).Draw(t, "owner")
		rest := rapid.StringMatching(`/(app|forge)(\.git/info/refs\?service=x|/branch_protections/feat%2Fx%231|/forge/1)`).Draw(t, "rest")
		address, err := locate(base, "forge-abc", base+prefix+owner+rest)
		if (err == nil) != (owner == Owner) || (err == nil && address.String() != base+prefix+"forge-abc"+rest) {
			t.Fatalf("%v, %v", address, err)
		}
	})
}

func TestAnAccountIsKnownByItsIDAndNotItsName(t *testing.T) {
	o := &own{ledger: &ledgerFile{content: ledger{Owner: account{ID: 1}, Reviewer: account{ID: 2}}}}
	rapid.Check(t, func(t *rapid.T) {
		user := &sdk.User{ID: rapid.Int64Range(-1, 4).Draw(t, "id"), UserName: rapid.SampledFrom([]string{Owner, Reviewer, "Reviewer", "alice"}).Draw(t, "name")}
		if role := o.role(user); strings.EqualFold(role, Owner) != (user.ID == 1) || strings.EqualFold(role, Reviewer) != (user.ID == 2) {
			t.Fatalf("it is taken for %s", role)
		}
	})
}

// standIn is a forge that answers everything as its administrator, and lists the requests.
func standIn(t *testing.T) (*own, *[]string) {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests = append(requests, r.Method+" "+r.URL.Path)
		_, _ = io.WriteString(w, `{"id": 2, "login": "alice", "is_admin": true}`)
	}))
	t.Cleanup(server.Close)
	o, err := newOwn(filepath.Join(t.TempDir(), "ledger.json"), server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	o.ledger.content.Owner.Name = "forge-abc"
	return o, &requests
}

func TestAnAgentsBranchIsAdvancedWithoutTouchingProtection(t *testing.T) {
	o, requests := standIn(t)
	_ = Actor{forge: o.forge, slug: "app"}.Advance(t.Context(), model.Item{Head: "work", HeadID: strings.Repeat("a", 40)}, strings.Repeat("b", 40))
	if want := []string{"POST /forge-abc/app.git/git-receive-pack"}; !slices.Equal(*requests, want) {
		t.Errorf("the forge got %q, want %q", *requests, want)
	}
}

func TestAProxyIsTakenOnOnlyOnceItWorks(t *testing.T) {
	o, _ := standIn(t)
	access, before := model.ForgeAccess{Token: "token", Network: model.Network{Proxy: map[string]string{"NO_PROXY": "*"}}}, o.next.Load()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := o.identifyOnNetwork(ended, access); err == nil || o.next.Load() != before {
		t.Errorf("a try that should fail and change nothing: %v, %v", err, o.network)
	}
	if _, err := o.identifyOnNetwork(t.Context(), access); err != nil || o.next.Load() == before {
		t.Errorf("a try that should be taken on: %v, %v", err, o.network)
	}
}

func TestAnAttachmentsAddressLeadsNowhereElse(t *testing.T) {
	const base, file = "https://git.example/sub", "/attachments/0b9d5c2e-41f7-4c3a-9e55-7d1f20a6c8b4"
	for path, allowed := range map[string]bool{file: true, file + "/raw/main/a": false, "/attachments/repo": false, "/alice/app" + file: false} {
		if _, err := locate(base, "forge-1", base+path); (err == nil) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
}
