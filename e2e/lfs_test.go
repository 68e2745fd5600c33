package e2e

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakelfs"
)

// usesLFS gives the user the real git-lfs, a login to the server that stands for GitHub's, and these files there:
// kept.bin, edited.bin, and absent.bin, which they have not downloaded.
func (p promoter) usesLFS() *fakelfs.Server {
	p.Helper()
	hub := &fakelfs.Server{Password: "lfs-password"}
	server := httptest.NewServer(hub)
	p.Cleanup(server.Close)
	p.sh(`git config --global lfs.url ` + server.URL + `; git config --global lfs.locksverify false; git lfs install --skip-repo
		git config credential.helper '!f() { echo username=me; echo password=lfs-password; }; f'
		git lfs track '*.bin'; for name in kept edited absent; do echo $name > $name.bin; done
		git add .; git commit -qm Assets; git lfs push origin main; git push -q
		rm absent.bin $(grep -rl absent .git/lfs/objects); GIT_LFS_SKIP_SMUDGE=1 git checkout -q absent.bin`)
	return hub
}

func TestLFSContentGoesInAndReachesGitHub(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	hub := p.usesLFS()
	p.sh(`mkdir .github; printf '## Why\n<!-- Say why. -->\n' > .github/PULL_REQUEST_TEMPLATE.md
		git config core.hooksPath .githooks; git lfs update
		echo unpublished > unpublished.bin; git add .; git commit -qm Unpublished; echo more >> edited.bin`)
	const large = "seq 400000"

	p.staysUntouched(func() {
		p.agent(`git status --short; cat kept.bin edited.bin; head -c 7 absent.bin; grep -o '[.]github/PULL.*md' ~/FORGE.md
			`+large+` > new.bin; git add .; git commit -qm Add; git push -q; gh pr create --title Assets --template pull_request_template.md
			echo stashed > kept.bin; git stash -q; echo loose > loose.bin`).
			exits(0, " M edited.bin\nkept\nedited\nmore\nversion.github/PULL_REQUEST_TEMPLATE.md", "stay pointers (`git lfs pull` gets them): absent.bin")
	})
	name := p.sessions()[0].Name
	p.resumeWith(name, `git status --short; `+large+` | cmp new.bin; git stash pop -q; cat loose.bin kept.bin edited.bin unpublished.bin`).
		exits(0, "?? loose.bin\nloose\nstashed\nedited\nmore\nunpublished")

	p.sh(`git checkout -q edited.bin`)
	p.staysUntouched(func() {
		p.forge("check", "1", "--check", large+` | cmp new.bin && grep kept kept.bin && test -z "$(git status --short)"`).exits(0)
		lacks(t, p.forge("review", "1").exits(0, "git-lfs file of 2.564MiB added").stdout, "without your filter")
		p.forge("promote", "1", "--dry-run").exits(0, "uploads the content of 3 files")
		equal(t, "the objects after a dry run", len(hub.Contents()), 3)
		p.promotes("1", "--yes")
	})
	lacks(t, p.onHub("Assets").Body, "Say why")
	equal(t, "a fresh clone", p.sh(`cd "$(mktemp -d)"; git clone -qb forge/1-assets `+hubURL+`.git .
		`+large+` | cmp new.bin; cat edited.bin unpublished.bin | xargs`), "edited more unpublished")
	equal(t, "the objects on GitHub", len(hub.Contents()), 6)

	equal(t, "the checkout", p.sh(`git switch -q `+p.forge("checkout", name).exits(0).out()+`
		git status --short; cat loose.bin kept.bin | xargs`), "loose stashed")
}

func TestLFSPublishesNothingThatAnAgentOnlyNames(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	hub := p.usesLFS()
	elsewhere := &fakelfs.Server{Password: hub.Password}
	server := httptest.NewServer(elsewhere)
	t.Cleanup(server.Close)
	private := p.sh(`echo private | git lfs clean`)
	p.sh(`git rm -q absent.bin; git commit -qm Remove; git push -q`)
	p = p.started()
	p.agentRuns(`begin private; echo '` + private + `' > private.bin; commit Private; propose private
		begin secret; echo "token = ghp_""R4nd0mT0k3nV4lu3xYz9AbC8dEf7GhI6jKl5" > secret.bin; commit Secret; propose secret
		begin moved; git config -f .lfsconfig lfs.pushurl ` + server.URL + `; echo moved > moved.bin; commit Moved; propose moved
		begin revived; git checkout -q HEAD~ absent.bin; commit Revived; propose revived`)

	before := strings.Join(hub.Contents(), "")
	p.refuses([]string{"promote", "1", "--yes"}, "private.bin", "whose content is not in the forge")
	p.forge("checkout", "1").exits(0, "its content is not in the forge")
	p.refuses([]string{"promote", "1", "--yes"}, "whose content is not in the forge")
	p.refuses([]string{"promote", "2", "--yes"}, "secret.bin", "--allow-secrets")
	p.promotes("4", "--yes")
	equal(t, "the objects on GitHub", strings.Join(hub.Contents(), ""), before)

	// The user has the agent's .lfsconfig checked out, and adds a file of their own to the PR.
	p.sh(`git switch -q ` + p.forge("checkout", "3").exits(0, "git-lfs settings").out() + `; echo mine > mine.bin; git add .; git commit -qm Mine`)
	p.forge("sync", "3").exits(0)
	equal(t, "the session's files", p.agentRuns(`git switch -q moved; git pull -q; cat moved.bin mine.bin | xargs`), "moved mine")
	url := p.sh(`git config lfs.url; git config --global --unset lfs.url`)
	p.refuses([]string{"promote", "3", "--yes"}, "its .lfsconfig has", "git config lfs.url")
	// With no URL of its own, git-lfs goes where git would.
	p.promotes("2", "--yes", "--allow-secrets")
	contains(t, p.sh(`cat `+p.hub.RepoDir(hubRepo)+`/lfs/objects/*/*/*`), "token = ")
	p.sh(`git config lfs.url ` + url)
	extended := p.as(p.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=lfs.extension.seal.clean", "GIT_CONFIG_VALUE_0=cat"))
	extended.refuses([]string{"promote", "3", "--yes"}, "has not been through your git-lfs extensions")
	signedOut := p.as(p.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0="))
	signedOut.refuses([]string{"promote", "3", "--yes"}, "could not upload git-lfs content")
	p.promotes("3", "--yes")
	equal(t, "the objects on GitHub", strings.Join(slices.Concat(hub.Contents(), elsewhere.Contents()), ""), "absent\nedited\nkept\nmine\nmoved\n")

	p.sh(`git switch -q main; echo newer > kept.bin; git commit -qam Newer`)
	p.forge("sync", p.running).exits(0)
	equal(t, "the moved base's file", p.agentRuns(`git switch -q secret; git rebase -q origin/main; cat kept.bin`), "newer")
}

func TestLFSContentOutlivesACrashAndTheForgesVolume(t *testing.T) {
	t.Parallel()
	p := newInstall(t).promoter(t)
	p.usesLFS()
	job := p.auto(0, `cat kept.bin > job.bin; echo job >> job.bin`, "-p", "Draw", "--check", "grep -x kept job.bin")[0]

	// The revision needs a version that the user's HEAD no longer has.
	p.sh(`git switch -qc other; echo other > kept.bin; git commit -qam Other`)
	p.forge("review", "1").exits(0)
	p.forge("review", "1", "--request-changes", "-m", "More").exits(0)
	p.auto(0, `cat kept.bin >> job.bin`, "1", "--check", `test "$(xargs < job.bin)" = "kept job kept"`)

	p = p.started()
	id := p.installID(p.running)
	p.agentRuns(`echo crashed > edited.bin`)
	p.docker("kill", p.session(p.running).Container)
	p.forge("stop", p.running).exits(0)
	p.forge("down").exits(0)
	p.removesVolumes(id)

	p.forge("list").exits(0, "restored")
	p.resumeWith(p.running, `cat edited.bin kept.bin`).exits(0, "crashed\nother")
	p.resumeWith(job.Name, `xargs < job.bin; cat kept.bin`).exits(0, "kept job kept\nkept")
}

func TestALaterRunGetsOnlyTheLFSContentOfItsOwnBranch(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.usesLFS()
	older := p.sh(`git show HEAD:kept.bin`)
	p.sh(`echo current > kept.bin; git commit -qam Current`)
	p.agent(`echo '`+older+`' > named.bin; git add .; git commit -qm Named`+proposeChange, "--no-history").exits(0)
	hidden := p.sessions()[0].Name
	p.resumeWith(hidden, `cat kept.bin; head -c 7 named.bin`).exits(0, "current\nversion")
	p.forge("check", "1", "--check", "grep -x current kept.bin && grep ^version named.bin").exits(0)

	name := p.idle()
	p.forge("stop", name).exits(0)
	p.sh(`echo newer > kept.bin; git commit -qam Newer; git switch -qc private; echo private > kept.bin; git commit -qam Private`)
	p.resumeWith(name, `git merge -q origin/main; cat kept.bin; grep -r private .git/lfs || echo alone`).exits(0, "newer\nalone")

	private := p.sh(`git show private:kept.bin`)
	p.resumeWith(name, `echo '`+private+`' > kept.bin; git commit -qam Guessed`).exits(0)
	equal(t, "the content of another branch", p.resumeWith(name, "head -c 7 kept.bin").exits(0).out(), "version")

	// The store may be shared with other repositories, and this one has no pointer to that content.
	elsewhere := p.sh(`echo elsewhere | git lfs clean`)
	p.resumeWith(name, `echo '`+elsewhere+`' > named.bin; echo '`+older+`' > older.bin; git config -f .lfsconfig lfs.url /nowhere
		git add .; git commit -qm Named`).exits(0)
	const look = "head -c 7 named.bin; ! grep ^version older.bin"
	equal(t, "the content that the agent has only named", p.resumeWith(name, look).exits(0).out(), "version")
	p.follows(p.forge("checkout", name).exits(0, "GIT_LFS_SKIP_SMUDGE=1", "can name any server")).exits(0)
	equal(t, "the same after a checkout", p.resumeWith(name, "head -c 7 named.bin").exits(0).out(), "version")
	equal(t, "another branch's after a checkout", p.resumeWith(name, "head -c 7 kept.bin").exits(0).out(), "version")
}
