package setup

import (
	"testing"

	"forge/e2e/testenv"
)

func TestBuiltCodeIsStaleOnlyIfItsSourceDiffers(t *testing.T) {
	testenv.IsolateGit(t)
	const (
		bundle = "mkdir dist; touch dist/main.js"
		native = "touch src/speed.so"
		none   = "mkdir -p node_modules/a .yarn; touch node_modules/a/{a.js,a.node} .yarn/a.js .pnp.cjs src/_version.py"
	)
	for _, c := range []struct {
		uncommitted, setup, change string
		stale                      bool
	}{
		{"", bundle, "touch README.md src/speed.c", false},
		{"", bundle, "echo more >> src/main.js", true},
		{"", bundle, "touch src/New.TS", true},
		{"", bundle, "rm src/main.js", true},
		{"echo more >> src/main.js", bundle, "", true},
		{"", native, "echo more >> src/main.js; touch src/a.py", false},
		{"", native, "touch src/speed.c", true},
		{"", none, "echo more >> src/main.js; touch src/speed.c", false},
	} {
		maker, taker := newBox(t), newBox(t)
		maker.sh(c.uncommitted)
		result, _ := maker.result(c.setup)
		taker.sh(c.change)
		if got := taker.take(result, taker.digest()).Stale; got != c.stale {
			t.Errorf("%+v gives %t", c, got)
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
	}
}
