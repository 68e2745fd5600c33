package e2e

import (
	"crypto/rand"
	"testing"
)

// knownInstall is a new install that has run a session, so that the names of its containers and volumes are known.
func knownInstall(t *testing.T) (s faultScene, image string) {
	t.Helper()
	s = faultScene{user: newInstall(t).inRepository(t), name: "known-" + rand.Text()[:10]}
	s.agent("sleep 3600", "-d", "--name", s.name).exits(0)
	s.id, image = s.installOf(s.name), s.docker("inspect", "--format", "{{.Config.Image}}", s.session(s.name).Container)
	s.forge("stop", s.name).exits(0)
	return s, image
}

// smallVolume makes a volume before forge does. It is in memory, so a container has to hold it, and has it at /small.
func (s faultScene) smallVolume(image, name, size string) (holder string) {
	s.Helper()
	volume := s.docker("volume", "create", "--label", "forge.install="+s.id, "--label", "forge.name="+name,
		"-o", "type=tmpfs", "-o", "device=tmpfs", "-o", "o=uid=1000,gid=1000,size="+size, "forge-"+s.id+"-"+name)
	holder = s.docker("run", "-d", "--network", "none", "-v", volume+":/small", image, "sleep", "3600")
	s.Cleanup(func() { s.run("docker", "rm", "-f", holder) })
	return holder
}

func TestWorkSurvivesAFullWorkspace(t *testing.T) {
	t.Parallel()
	s, image := knownInstall(t)
	for name, filler := range map[string]string{"by-the-work": "filler", "by-a-cache": "~/filler"} {
		holder := s.smallVolume(image, "s-"+name, "4m")
		ran := s.agent(leaveWork+"cat /dev/urandom > "+filler+" || exit 7", "--name", name).exits(7, "No space left", "forge checkout "+name)
		lacks(t, ran.stderr, "NOT SAVED")
		s.recoversWork(name)
		s.docker("rm", "-f", holder)
	}

	// The holder would keep the failed start's volume, and an empty one needs none.
	s.docker("rm", "-f", s.smallVolume(image, "s-cramped", "1m"))
	s.sh("head -c 2000000 /dev/urandom > large; git add large; git commit -qm Large")
	s.agent("true", "--name", "cramped").exits(125, "No space left", "disk")
	s.agent(proposeChange, "--name", "cramped").exits(0, "/pulls/")
}

func TestWorkSurvivesAFullForge(t *testing.T) {
	t.Parallel()
	s, image := knownInstall(t)
	s.forge("down").exits(0)
	s.docker("volume", "rm", "forge-"+s.id+"-gitea")
	holder := s.smallVolume(image, "gitea", "40m")
	name := s.agent(leaveWork+"until [ -e /tmp/go ]; do sleep 0.05; done; exit 7", "-d").exits(0).out()
	s.run("docker", "exec", holder, "sh", "-c", "cat /dev/zero > /small/filler").exits(1, "No space left")
	s.inside(name, "echo more > more; touch /tmp/go")
	s.forge("attach", name).exits(7, "NOT SAVED", "the workspace is kept")
	s.forge("stop", name).exits(1, "NOT SAVED")
	s.install.inRepository(t).agent("true").exits(125, "disk")

	s.docker("exec", holder, "rm", "/small/filler")
	s.recoversWork(name)
	s.agent(proposeChange).exits(0, "/pulls/")
	s.leavesOnlyTheForge()
}

// A kill rarely lands in the instants that leave these behind, so they are put there.
func TestTheForgeMendsWhatAKillLeavesHalfDone(t *testing.T) {
	t.Parallel()
	s, _ := knownInstall(t)
	inForge := func(script string) string {
		return s.docker("exec", "forge-"+s.id+"-gitea", "sh", "-euc", "cd /var/lib/gitea/git/repositories/forge/*.git; "+script)
	}
	name := s.idle()
	s.inside(name, leaveWork+"git push -q").exits(0)
	inForge(`git update-ref refs/heads/unrecorded main; mkdir objects/tmp_objdir-incoming-x
		touch refs/heads/main.lock refs/heads/agent/` + name + `.lock packed-refs.lock HEAD.lock
		for config in $(find /var/lib/gitea -name .gitconfig); do : > $config; touch $config.lock; done`)
	s.killContainer("gitea")

	s.inside(name, proposeChange).exits(0, "/pulls/")
	s.sh("git branch unrecorded; git commit -qm Second --allow-empty")
	s.agent(proposeChange).exits(0, "/pulls/")
	s.sh("git switch -q unrecorded")
	s.agent(proposeChange).exits(0, "/pulls/")
	equal(t, "half-received objects", inForge("find objects -name 'tmp_*'"), "")
}
