package identity

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace/repotest"
)

func TestARepositoryKeepsItsSlug(t *testing.T) {
	playAll(t, map[string]string{
		"renamed, and back":  `project a | a is A | mv a b | b is A | mv b a | a is A`,
		"its parent renamed": `project x/a | x/a is A | mv x y | y/a is A`,
		"through a symlink":  `project a; ln -s a link | link is A | a is A | mv a b; ln -s b a | a is A | b is A`,
		"linked worktrees": `project a; git -C a worktree add -q ../w; commit w | w is A | a is A
			| mv a b; git -C b worktree repair | w is A | b is A`,
		"with no commit":        `git init -q a | a is A | mv a b | b is A | cp -a b c; rm -rf b | c is A | commit c | c is A`,
		"its root amended":      `project a | a is A | git -C a commit -q --amend -m New; forget a; mv a b | b is A`,
		"on an orphan branch":   `project a | a is A | git -C a checkout -q --orphan pages; commit a; mv a b | b is A`,
		"given another remote":  `hosted p; clone p a | a is A | git -C a remote set-url origin /other; mv a b | b is A`,
		"swapped with another":  `project a; project b | a is A | b is B | mv a t; mv b a; mv t b | a is B | b is A`,
		"swapped with a clone":  `hosted p; clone p a; clone p b | a is A | b is B | mv a t; mv b a; mv t b | b is A | a is B`,
		"copied, then deleted":  `project a | a is A | commit a; cp -a a b; rm -rf a | b is A`,
		"copied without times":  `hosted p; clone p a | a is A | cp -r a b; rm -rf a | b is A`,
		"copied with no reflog": `project a; forget a | a is A | cp -a a b; rm -rf a | b is A`,
		"copied, and linked to": `project a | a is A | cp -a a b; rm -rf a; ln -s b a | a is A | b is A`,
		"copied with a new root": `project a | a is A | git -C a commit -q --amend -m New; cp -r a b; rm -rf a
			| b is A`,
		"copied over a clone": `hosted p; clone p a | clone p b | a is A | b is B | rm -rf b; cp -a a b; rm -rf a | b is A`,
		"with no description": `git init -q --template= a | a is A | commit a; mv a b | b is A | cp -r b c; rm -rf b | c is A`,
		"with a damaged HEAD": `project a | a is A | commit a; rm -rf a/.git/objects/?? | a is A`,
	})
}

func TestAFreshCloneIsNoStranger(t *testing.T) {
	playAll(t, map[string]string{
		"without the unpushed commits": `hosted p; clone p a; commit a | a is A | rm -rf a; clone p a | a is A`,
		"of a project that had no remote": `project a | a is A | commit a; git clone -q --bare a p.git; rm -rf a; clone p a
			| a is A`,
		"of a remote that was added later": `project a | a is A | git clone -q --bare a p.git; commit a | a is A
			| git -C a remote add origin "$PWD/p.git" | a is A | rm -rf a; clone p a | a is A`,
		"after a shallow one": `hosted p; clone p a --depth 1 | a is A | rm -rf a; clone p a | a is A`,
		"that is shallow": `hosted p; clone p a | a is A | commit p.src; git -C p.src push -q ../p.git main
			| rm -rf a; clone p a --depth 1 | a is A`,
		"that is partial": `hosted p; clone p a; commit a | a is A | rm -rf a; clone p a --filter=blob:none | a is A`,
		"after an orphan branch": `hosted p; clone p a | a is A | git -C a checkout -q --orphan pages; commit a | a is A
			| rm -rf a; clone p a | a is A`,
		"with several roots": `project a; project b; git -C a pull -q --no-rebase --no-edit -s ours --allow-unrelated-histories ../b
			| a is A | commit a; git clone -q --bare a p.git; rm -rf a; clone p a | a is A`,
		"after another project was there": `hosted p; clone p a | a is A | rm -rf a; project a | a is B
			| rm -rf a; clone p a | a is A`,
		"and the old clone does not share its slug": `hosted p; clone p a | a is A | mv a old; clone p a | a is A
			| old is B | a is A`,
	})
}

func TestAnotherProjectIsAStranger(t *testing.T) {
	const template = `hosted t; git clone -q --bare t.git p.git; git clone -q --bare t.git q.git | `
	playAll(t, map[string]string{
		"after a delete":            `project a | a is A | rm -rf a; project a | a is B | a is B`,
		"in the same folder":        `project a | a is A | rm -rf a/.git; project a | a is B`,
		"in the same git folder":    `project a | a is A | rm -rf a/.git/*; project a | a is B`,
		"copied over it":            `project a | project b | a is A | cp -af b/. a | a is B`,
		"with no commit":            `project a | a is A | rm -rf a; git init -q a | a is B | rm -rf a; git init -q a | a is C`,
		"used before the moved one": `project a | a is A | mv a b; project a | a is B | b is A | a is B`,
		"used after the moved one":  `project a | a is A | mv a b; project a | b is A | a is B | b is A`,
		"that is a fork":            template + `clone p a | a is A | rm -rf a; clone q a | a is B`,
		"that is a shallow fork":    template + `clone p a | a is A | rm -rf a; clone q a --depth 1 | a is B`,
		"that has dropped the remote": template + `clone p a | a is A
			| rm -rf a; clone p a; git -C a remote remove origin | a is B`,
		"from the same template": `project t; cp -a t a; commit a | a is A | rm -rf a; cp -a t a; commit a | a is B`,
		"from the template that was last checked out": `project t; cp -a t a; commit a | a is A
			| git -C a checkout -q HEAD~ | a is A | rm -rf a; cp -a t a | a is B`,
		"that is a partial clone of the template": `hosted t; clone t a; git -C a remote remove origin; commit a | a is A
			| git -C a push -q ../t.git HEAD:refs/kept/x; rm -rf a; clone t a --filter=blob:none | a is B`,
		"at the same address": `hosted p; clone p a | a is A | rm -rf a p.*; hosted p; clone p a | a is B`,
		"that has fetched it": `project a | a is A | project b; git -C b fetch -q ../a main:old; rm -rf a; mv b a | a is B`,
		"that has merged it": `project a | a is A
			| project b; git -C b pull -q --no-rebase --no-edit -s ours --allow-unrelated-histories ../a; rm -rf a; mv b a | a is B`,
	})
}

func TestRepositoriesSideBySideStaySeparate(t *testing.T) {
	playAll(t, map[string]string{
		"clones":                        `hosted p; clone p a; clone p b | a is A | b is B | rm -rf a | b is B`,
		"copies":                        `project a | a is A | cp -r a b; cp -a a c | b is B | c is C | a is A`,
		"a clone, while one has moved":  `hosted p; clone p a | a is A | mkdir far; mv a far; clone p b | b is B | far/a is A`,
		"a copy, while one is renamed":  `project a | a is A | cp -a a b; mv a c | b is B | c is A`,
		"a copy, while one is restored": `project a | a is A | cp -a a b; rm -rf a; cp -a b a | b is B | a is A`,
	})
}

func TestASlugWithoutARecordGoesToItsRepository(t *testing.T) {
	playAll(t, map[string]string{
		"where it was":           `project a | a ran A | commit a | a is A | mv a b | b is A`,
		"with only a setting":    `project a | a set A | a is A`,
		"with no commit":         `git init -q a | a ran A | commit a | a is A`,
		"from a linked worktree": `project a; git -C a worktree add -q ../w; commit w | w ran A | rm -rf w | a is A`,
		"with its root amended":  `project a | a ran A | git -C a commit -q --amend -m New | a is A`,
		"with its last commit dropped": `project a | a ran A | commit a | a ran A
			| git -C a commit -q --amend -m New; forget a | a is A`,
		"cloned again":       `hosted p; clone p a | a ran A | rm -rf a; clone p a | a is A`,
		"moved":              `project a | a ran A | mv a b; commit b | b is A`,
		"copied and deleted": `project a | a ran A | cp -a a b; rm -rf a | b is A`,
		"moved and linked":   `project a | a ran A | mv a b; ln -s b a | a is A`,
		"swapped":            `project a; project b | a ran A | b ran B | mv a t; mv b a; mv t b | a is B | b is A`,

		"and not to its replacement":     `project a | a ran A | rm -rf a; project a | a is B`,
		"nor one used before it":         `project a | a ran A | mv a b; project a | a is B | b is A`,
		"nor one used after it":          `project a | a ran A | mv a b; project a | b is A | a is B`,
		"nor an older one moved there":   `project a; project b | a ran A | rm -rf a; mv b a | a is B`,
		"nor a newer one with a setting": `project a | a set A | rm -rf a; project a | a is B`,
		"nor a newer empty one":          `git init -q a | a ran A | rm -rf a; git init -q a | a is B`,
		"nor one from its template": `project t; cp -r t a | a ran A | commit a | a ran A | rm -rf a; cp -r t a; commit a
			| a is B`,
		"nor one that merged it": `project a; project b | a ran A
			| git -C b pull -q --no-rebase --no-edit -s ours --allow-unrelated-histories ../a; rm -rf a; mv b a | a is B`,
		"nor a clone beside it":   `hosted p; clone p a; clone p b | a ran A | b is B | a is A`,
		"nor a later clone":       `hosted p; clone p a | a ran A | mv a c; clone p b | b is B | c is A`,
		"nor a worktree's clones": `hosted p; clone p a; clone p b; git -C a worktree add -q ../w | w ran A | rm -rf w | b is B`,
	})
}

func TestThePathSlugNeverChanges(t *testing.T) {
	if slug := PathSlug("/home/me/My Project/.git"); slug != "my-project-19b17f95" {
		t.Errorf("the slug is %s", slug)
	}
}

func TestAnyMovesAndReplacementsKeepRepositoriesApart(t *testing.T) {
	parent := repotest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		m, holds := newMachine(t, parent), map[string]string{}
		places := rapid.SampledFrom([]string{"a", "b", "c"})
		for step := range 20 {
			from, to := places.Draw(t, "from"), places.Draw(t, "to")
			switch action := rapid.SampledFrom([]string{"use", "use", "commit", "mv", "cp -a", "replace"}).Draw(t, "action"); {
			case holds[from] == "" || action == "replace":
				m.sh(fmt.Sprintf("rm -rf %[1]s; project %[1]s", from))
				holds[from] = fmt.Sprint("project ", step)
			case action == "commit":
				m.sh("commit " + from)
			case action == "use" || from == to:
				m.expect(from, holds[from])
			default:
				m.sh(fmt.Sprintf("rm -rf %[3]s; %[1]s %[2]s %[3]s; rm -rf %[2]s", action, from, to))
				holds[to] = holds[from]
				delete(holds, from)
			}
		}
		for _, place := range slices.Sorted(maps.Keys(holds)) {
			m.expect(place, holds[place])
		}
	})
}

func TestAnUnchangedRepositoryNeedsNoGitAndNoState(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a | a is A`)
	repo := m.open("a")
	t.Setenv("PATH", "")
	if found, err := Find(t.Context(), m.paths, repo, nil); err != nil || found.Slug != m.slugs["A"] {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestCommandsAtOnceAgreeAndLoseNoRecord(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a | a is A | mv a b; project a; project c`)
	folders := slices.Repeat([]string{"a", "b", "c"}, 4)
	slugs := make([]string, len(folders))
	var commands sync.WaitGroup
	for i, folder := range folders {
		repo := m.open(folder)
		commands.Go(func() {
			found, err := Find(t.Context(), m.paths, repo, m.readUsage)
			if slugs[i] = found.Slug; err != nil {
				t.Error(err)
			}
		})
	}
	commands.Wait()
	m.play(`mv a d; mv c e | d is B | b is A | e is C`)
	if want := slices.Repeat([]string{m.slugs["B"], m.slugs["A"], m.slugs["C"]}, 4); !slices.Equal(slugs, want) {
		t.Errorf("the slugs were %q, want %q", slugs, want)
	}
}

func TestAGuessIsNotRecorded(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a | a ran A | mv a b`)
	down := errors.New("the server is down")
	unreachable := func(...string) ([]model.Usage, error) { return nil, down }
	if found, err := Find(t.Context(), m.paths, m.open("b"), unreachable); err != nil || !errors.Is(found.UsageErr, down) {
		t.Fatalf("got %+v, %v", found, err)
	}
	m.play(`b is A | cp -a b c; rm -rf b`)
	found, err := Find(t.Context(), m.paths, m.open("c"), unreachable)
	if err != nil || found.UsageErr != nil || found.Slug != m.slugs["A"] {
		t.Errorf("with a record, got %+v, %v", found, err)
	}
}

func TestTheUserIsToldOnce(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	said := func(folder string) string { return strings.Join(m.find(folder).Notices, "\n") }
	m.play(`project a | a set A`)
	first := said("a")
	m.sh("mv a b; project a")
	stranger, moved := said("a"), said("b")
	m.sh("commit a; commit b")
	if later := said("a") + said("b"); first != "" || later != "" {
		t.Errorf("with no news, forge said %q and %q", first, later)
	}
	if !strings.Contains(stranger, m.paths.RepositoryFile(m.slugs["A"])) || !strings.Contains(moved, "was at "+m.Path+"/a,") {
		t.Errorf("forge said %q and %q", stranger, moved)
	}
}

func TestWithoutRoomForARecordTheChoiceIsTheSame(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a | a is A | mv a b; project a`)
	lock := m.paths.Identities() + ".lock"
	repotest.Check(t, errors.Join(os.Remove(lock), os.Symlink("absent/lock", lock)))
	m.play(`a is B | b is A | a is B`)
	if said := strings.Join(m.find("a").Notices, "\n"); !strings.Contains(said, "cannot record") {
		t.Errorf("forge said %q", said)
	}
	repotest.Check(t, os.Remove(lock))
	m.play(`a is B | b is A`)
}

func TestTheFileReadsAsAnEditorSavesIt(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a; project b | a is A | b is B | mv a c; mv b d`)
	file := m.paths.Identities()
	content, err := os.ReadFile(file)
	repotest.Check(t, err)
	saved := "\ufeff" + strings.ReplaceAll(string(content), "\n", "\r\n\r\n")

	repotest.Check(t, os.WriteFile(file, []byte(saved+`{"slug":"cut`), 0o600))
	_, err = Find(t.Context(), m.paths, m.open("c"), m.readUsage)
	if err == nil || !strings.Contains(problem.From(err).Cause, "line 5 of "+file) {
		t.Errorf("a damaged line gave %v", err)
	}
	repotest.Check(t, os.WriteFile(file, []byte(saved), 0o600))
	m.play(`c is A | d is B`)
}

func TestAnAddressIsTheSameInEverySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z][a-z0-9-]{0,8}`)
		host, path := name.Draw(t, "host")+".example", name.Draw(t, "owner")+"/"+name.Draw(t, "name")
		for _, form := range []string{
			"https://%s/%s", "https://me:p@ss@%s/%s.git/", "ssh://git@%s:2222/%s.git", "git@%s:%s.git", "%s:/%s", "git://%s/%s/",
		} {
			if got := plainAddress(fmt.Sprintf(form, strings.ToUpper(host), path)); got != host+"/"+path {
				t.Fatalf("%s gave %s", form, got)
			}
		}
		for _, form := range []string{"/%s", "file:///%s.git", "/%s/.git"} {
			if got := plainAddress(fmt.Sprintf(form, path)); got != "/"+path {
				t.Fatalf("%s gave %s", form, got)
			}
		}
	})
}

func TestASessionsFolderFollowsItsRepository(t *testing.T) {
	m := newMachine(t, repotest.New(t))
	m.play(`project a; project still; git -C a worktree add -q inner; git -C a worktree add -q ../outer | a is A | still is S
		| mv a b | b is A | mkdir a; mv b a/c | a/c is A | project b | b is B`)
	for _, c := range []struct{ repository, began, now string }{
		{"A", "a", "a/c"}, {"A", "b", "a/c"}, {"A", "a/c", "a/c"}, {"A", "a/inner", "a/c/inner"}, {"A", "outer", "outer"},
		{"A", "removed", "a/c"}, {"B", "b", "b"}, {"S", "removed", "removed"},
	} {
		if got := ReadMoves(m.paths).Follow(m.slugs[c.repository], filepath.Join(m.Path, c.began)); got != filepath.Join(m.Path, c.now) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
