package e2e

import (
	"fmt"
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

// signs has the user sign commits with a new key, which git on GitHub can check. It returns the key's folder.
func (p promoter) signs() string {
	p.Helper()
	keys := p.TempDir()
	p.sh(fmt.Sprintf(`ssh-keygen -qt ed25519 -N '' -f %[1]s/key; echo "$(git config user.email) $(cat %[1]s/key.pub)" > %[1]s/signers
		git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey %[1]s/key`, keys))
	p.hubGit("config", "gpg.ssh.allowedSignersFile", keys+"/signers")
	return keys
}

func TestPromoteSignsRevisionsOverAColleaguesCommits(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"own": nil, "no history": {"--no-history"}, "outside": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPromoter(t)
			p.signs()
			const branch = "topic"
			number := "1"
			if name == "outside" {
				p.hubGit("branch", branch, "main")
				p.colleaguePushes(branch, "first.txt")
				_, err := p.hub.OpenPull(hubRepo, fakegithub.Item{Author: "alice", Title: "Theirs", Head: branch, Base: "main"})
				must(t, err)
				number = fmt.Sprint(p.auto(0, "echo one > one.txt", hubURL+"/pull/1", "-m", "One")[0].PR)
				p.atTerminal("promote", number, "--yes").shows("Push to alice's branch topic?").types("y\n").exits(0)
			} else {
				p.auto(0, "echo one > one.txt", append(flags, "-p", "One")...)
				number = fmt.Sprint(p.promotes(number, "--yes", "--branch", branch).Number)
			}
			p.colleaguePushes(branch, "theirs.txt")
			theirs := p.hubGit("rev-parse", branch)
			p.auto(0, "test -e theirs.txt; echo two >> one.txt", number, "-m", "Two")
			sent := p.promotes(number, "--yes", "--branch", branch)
			equal(t, "the update", fmt.Sprint(sent.Status, " ", len(sent.Commits), " ", len(p.hub.Items(hubRepo))), "updated 1 1")
			equal(t, "the parent", p.hubGit("rev-parse", branch+"~"), theirs)
			equal(t, "the signatures", strings.Join(strings.Fields(p.hubGit("log", "-3", "--format=%G?", branch)), ""), "GNG")
		})
	}
}
