package setup

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
)

func TestTheSourcesOfWhatASetUpHasBuilt(t *testing.T) {
	testenv.IsolateGit(t)
	installed := func(origin, file string) string {
		return `d=.venv/lib/python3.13/site-packages/a-1.dist-info; mkdir -p $d; touch .venv/pyvenv.cfg
			echo '` + origin + `' > $d/direct_url.json; echo ` + file + ",sha256=x,1 > $d/RECORD"
	}
	for script, want := range map[string][]string{
		"mkdir -p node_modules/a .yarn vendor/bundle; touch {node_modules/a,.yarn,vendor/bundle}/a.{js,so} .pnp.cjs src/_version.py": nil,
		"mkdir -p build/reports; touch build/reports/report.js":                                                                      nil,
		"mkdir dist; touch dist/main.js":                       scriptSources,
		"touch src/speed.so src/made.mjs":                      union(nativeSources, scriptSources),
		installed(`{"vcs_info": {}}`, "a.so"):                  nil,
		installed(`{"dir_info": {"editable": true}}`, "a.pth"): nil,
		installed(`{"dir_info": {"editable": true}}`, "a.so"):  nativeSources,
		installed(`{"dir_info": {}}`, "a.py"):                  pythonSources,
	} {
		b := newBox(t)
		b.result(script)
		if got, err := b.Built(b.app); err != nil || !slices.Equal(got, union(want, nil)) {
			t.Errorf("%s gives %q, %v", script, got, err)
		}
	}
}

func TestASetUpStartsWithoutWhatTheLastOneBuilt(t *testing.T) {
	testenv.IsolateGit(t)
	result, _ := newBox(t).result("mkdir node_modules dist ../tool; touch {node_modules,dist,../tool}/a.js dist/a.map {.,node_modules}/a.tsbuildinfo a.lock")
	for unbuilt, want := range map[bool]string{
		false: "../tool/a.js a.lock a.tsbuildinfo dist/a.js dist/a.map node_modules/a.js node_modules/a.tsbuildinfo",
		true:  "../tool/a.js a.lock node_modules/a.js",
	} {
		taker := newBox(t)
		taker.must(taker.Stage("id", bytes.NewReader(result)))
		taker.must(taker.Place(t.Context(), guestapi.PlaceRequest{Dir: taker.app, Unbuilt: unbuilt}))
		got := strings.Fields(taker.sh("shopt -s nullglob; echo ../tool/* a.* */a.*"))
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("with Unbuilt %t the copy has %q", unbuilt, got)
		}
	}
}

func TestSourceIsNewerThanWhatTheSetUpBuiltAndManifestsAreOlder(t *testing.T) {
	testenv.IsolateGit(t)
	earlier := newBox(t)
	earlier.sh("touch src/new.js; find . -exec touch -d '1 hour ago' {} +")
	result, _ := newBox(t).result("touch -d '1 minute ago' built")
	later := newBox(t)
	later.sh("touch src/new.js")
	for _, taker := range []box{earlier, later} {
		taker.take(result, taker.digest())
		if got := taker.sh("find package.json src -type f -newer built | sort | xargs"); got != "src/main.js src/new.js" {
			t.Errorf("%q are newer", got)
		}
		taker.sh("git diff-index --quiet HEAD")
	}
}
