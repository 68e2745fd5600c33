package compose

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

func runGit(t *testing.T, repo git.Runner, commands ...string) {
	t.Helper()
	for _, command := range commands {
		must(t, repo.Run(t.Context(), strings.Fields(command)...))
	}
}

func committedRepository(t *testing.T, content, links files) git.Runner {
	t.Helper()
	testenv.IsolateGit(t)
	repo := git.Runner{Dir: writeWorktree(t, content).top}
	for link, target := range links {
		must(t, os.Symlink(target, filepath.Join(repo.Dir, link)))
	}
	runGit(t, repo, "init --quiet --template=", "add .", commit)
	return repo
}

func TestNoDeletionOrRenameInTheWorktreeChangesTheCommittedServices(t *testing.T) {
	repo := committedRepository(t, files{
		"docker-compose.yml":   "services: {db: {extends: {file: shared/common.yml, service: base}, volumes: ['./db/init.sql:/a', './sql:/b']}}",
		"compose.override.yml": "services: {db: {env_file: db.env}}", "db.env": "A=1",
		"lib/common.yml": "services: {base: {image: a}}", "db/init.sql": "", "web/page": "",
	}, files{"shared": "lib", "sql": "shared/../db"})
	readsIt := func(wantEdited ...string) {
		t.Helper()
		project, edited, err := ReadCommitted(t.Context(), repo, "web", nil)
		must(t, err)
		got, leftOut := chosen(t, project, "db")
		same(t, got.Image+" "+strings.Join(got.Env, " ")+leftOut, "a A=1")
		same(t, got.Files, []model.ServiceFile{{Source: "db/init.sql", Target: "/a"}, {Source: "db", Target: "/b", IsDir: true}})
		same(t, edited, wantEdited)
	}
	readsIt()
	runGit(t, repo, "mv docker-compose.yml web/compose.yaml", "rm --quiet -r compose.override.yml db.env lib", "mv db moved")
	readsIt("compose.override.yml", "db.env", "docker-compose.yml", "lib/common.yml", "web/compose.yaml")
}

func TestTheCommitsLinksLeadNowhereElse(t *testing.T) {
	repo := committedRepository(t, files{
		"compose.yaml": "include: [out, abs, loop, up/repo/a.yml, new.yml, near, own.yml]", "own.yml": "", "a.yml": "services: {db: {image: a}}", "../b.yml": "services: {b: {image: b}}",
	}, files{"out": "../b.yml", "abs": "/a.yml", "loop": "loop", "up": "..", "near": "./a.yml"})
	testenv.WriteTree(t, repo.Dir, files{"new.yml": "services: {new: {image: b}}"})
	runGit(t, repo, "add .", "update-index --skip-worktree own.yml")
	project, _, err := ReadCommitted(t.Context(), repo, "", nil)
	must(t, err)
	same(t, project.Names(), []string{"db"})
	const outside, lacking = " (it is outside the repository)", " (git does not track it in your last commit)"
	same(t, project.LeftOut, []string{
		"the file out" + outside, "the file abs" + outside, "the file loop" + lacking, "the file up/repo/a.yml" + outside, "the file new.yml" + lacking,
		"the file own.yml (git does not track it now: it is marked skip-worktree or assume-unchanged)",
	})
}

func TestACommittedFileHasTheSameLimit(t *testing.T) {
	for size, isRefused := range map[int]bool{maxFileSize: false, maxFileSize + 1: true, 8 * maxFileSize: true} {
		const text = "services: {db: {image: a}}\n#"
		repo := committedRepository(t, files{"compose.yaml": text + strings.Repeat("a", size-len(text))}, nil)
		if _, _, err := ReadCommitted(t.Context(), repo, "", nil); isRefused {
			refuses(t, err, "larger than 512 KiB")
		} else {
			must(t, err)
		}
	}
}

func TestTheCommitFindsWhatItsCheckoutWould(t *testing.T) {
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"dir", "file", "link", "other", "..", "."}), 1, 3),
		func(names []string) string { return strings.Join(names, "/") })
	checkout := writeWorktree(t, files{"file": "", "dir/file": ""})
	links := []string{"link", "other", "dir/link"}
	checkout.paths = sortedOnce(append(checkout.paths, links...))
	committed := &tracked{paths: checkout.paths, modes: map[string]string{"file": "100644", "dir/file": "100644"}}
	committed.git = func(args ...string) (string, error) {
		return os.Readlink(filepath.Join(checkout.top, strings.TrimPrefix(args[len(args)-1], "HEAD:")))
	}
	rapid.Check(t, func(rt *rapid.T) {
		for _, link := range links {
			committed.modes[link] = worktree.Symlink
			_ = os.Remove(filepath.Join(checkout.top, link))
			must(t, os.Symlink(paths.Draw(rt, link), filepath.Join(checkout.top, link)))
		}
		file := join(".", paths.Draw(rt, "file"))
		want, wantDir, wantErr := checkout.find(file)
		got, isDir, err := committed.find(file)
		if wantErr == nil && (err != nil || got != want || isDir != wantDir) {
			rt.Fatalf("the commit has %q, %v, %v, and the checkout %q, %v", got, isDir, err, want, wantDir)
		}
		if err == nil && !slices.Contains([]string{".", "dir", "file", "dir/file"}, got) {
			rt.Fatalf("it finds %q", got)
		}
	})
}
