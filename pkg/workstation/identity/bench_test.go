package identity

import (
	"fmt"
	"testing"

	"forge/pkg/workstation/workspace/repotest"
)

// BenchmarkFind is what every command pays, with a hundred repositories on record.
func BenchmarkFind(b *testing.B) {
	b.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	m := newMachine(b, repotest.Dir{T: b, Path: b.TempDir()})
	m.sh("git init -q a; git -C a config user.name Tester; git -C a config user.email tester@example.com; commit a")
	m.find("a")
	file := registry(m.paths.Identities())
	known, err := file.read()
	repotest.Check(b, err)
	for i := range 99 {
		other := known[len(known)-1]
		other.Slug, other.Stamp, other.Seen = fmt.Sprint("other-", i), fmt.Sprint(i), digest(fmt.Sprint(i))
		known = known.with(other)
	}
	repotest.Check(b, file.write(known))
	for _, c := range []struct{ name, script string }{{"unchanged", ""}, {"after a commit", "commit a"}} {
		b.Run(c.name, func(b *testing.B) {
			repo := m.open("a")
			for b.Loop() {
				if c.script != "" {
					b.StopTimer()
					m.sh(c.script)
					repo = m.open("a")
					b.StartTimer()
				}
				_, err := Find(b.Context(), m.paths, repo, nil)
				repotest.Check(b, err)
			}
		})
	}
}
