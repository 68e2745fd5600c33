package review

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
)

func TestAPackageIsNewUnlessALockfilePinsItsVersion(t *testing.T) {
	for _, c := range []struct{ file, text, pinned, fresh string }{
		{
			"package-lock.json", `"node_modules/a": {"version": "1.0.0", "dependencies": {"b": "^2.0.0"}},
			"node_modules/a/node_modules/@s/c": {"version": "2.0.0", "license": "MIT"}`,
			"npm a@1.0.0,npm @s/c@2.0.0", "npm a@1.0.1,npm b@2.0.0,npm c@2.0.0,npm version@1.0.0,npm license@1.0.0,pypi a@1.0.0",
		},
		{"web/yarn.lock", "a@^1.0.0, a@~1.1.0:\n  version \"1.1.2\"\n\"@s/b@npm:^2\":\n  version: 2.3.0", "npm a@1.1.2,npm @s/b@2.3.0", "npm a@1.0.0"},
		{"pnpm-lock.yaml", "  /a@1.0.0:\n  '@s/b@2.0.0(a@1.0.0)':", "npm a@1.0.0,npm @s/b@2.0.0", "npm b@2.0.0"},
		{"uv.lock", "name = \"zope-event\"\nversion = \"5.0\"", "pypi Zope.event@5.0,pypi zope_event@5.0", "pypi zope-event@5.1"},
		{"requirements/dev.txt", "PyYAML==6.0\nrich>=13.0", "pypi pyyaml@6.0", "pypi rich@13.0"},
		{"go.sum", "x.org/A v1.0.0 h1:x=\nx.org/b v1.0.0/go.mod h1:y=", "go x.org/A@v1.0.0", "go x.org/a@v1.0.0,go x.org/b@v1.0.0"},
		{"Cargo.lock", "name = \"a_b\"\nversion = \"0.1.0\"", "cargo a_b@0.1.0", "cargo a-b@0.1.0"},
		{"gradle.lockfile", "org.x:core:1.2=compileClasspath", "maven org.x:core@1.2", "maven org.y:core@1.2"},
		{"Gemfile.lock", "    rack (3.0.1)\n      nio (~> 2.0)", "rubygems rack@3.0.1", "rubygems nio@2.0"},
	} {
		fresh := strings.Split(c.fresh, ",")
		if got := notPinned(append(strings.Split(c.pinned, ","), fresh...), doorOfLockfile(c.file), c.text); !slices.Equal(got, fresh) {
			t.Errorf("new to %s are %q, not %q", c.file, got, fresh)
		}
	}
}

func TestAReceiptStaysShortHoweverManyPackagesItHas(t *testing.T) {
	names := slices.Repeat([]string{"npm some-package@1.0.0"}, 100)
	for want, fresh := range map[string]*model.NewPackages{
		"900 packages; ":      nil,
		"none new":            {},
		"and 790 more, which": {Names: names[:model.MaxNewPackages], Count: 800},
	} {
		receipt := model.Receipt{Runs: []model.Run{{Agent: "claude"}}, Grants: []string{"npm"}, Packages: names, PackageCount: 900, New: fresh}
		if lines := receipt.Lines(); len(lines) > 13 || len(receipt.Brief()) != 4 || !strings.Contains(strings.Join(lines, "\n"), want) {
			t.Errorf("%q\n%q", lines, receipt.Brief())
		}
	}
}
