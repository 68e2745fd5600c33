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
	s.id, image = s.installID(s.name), s.imageOf(s.name)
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

// These share an install. The first needs its one repository to be the forge's only one.
func TestOnADiskThatFails(t *testing.T) {
	t.Parallel()
	known, image := knownInstall(t)
	in := func(u *user) faultScene { return faultScene{user: u.with(noSpare), id: known.id} }
	t.Run("the forge mends what a kill leaves half done", func(t *testing.T) { testHalfDone(t, in(known.during(t))) })
	t.Run("a first push that the forge never noted", func(t *testing.T) { testUnnotedFirstPush(t, in(known.install.inRepository(t))) })
	t.Run("a measurement that a kill left does not keep the volume", func(t *testing.T) {
		u := known.install.inRepository(t).with(noSpare)
		volume := "forge-" + known.id + "-s-" + u.idle("--name", "measured")
		u.docker("create", "--name", volume+".size", "--label", "forge.install="+known.id, "--network", "none", "-v", volume+":/volume", image, "true")
		u.forge("stop", "measured").exits(0)
		equal(t, "the volume", u.volumesNamed(volume), "")
	})
	t.Run("a session goes on once its record can be written again", func(t *testing.T) { testUnwritableRecord(t, in(known.install.inRepository(t))) })
	t.Run("an unrecorded end that nobody saw is taken up by any command", func(t *testing.T) { testUnseenEnd(t, in(known.install.inRepository(t))) })
	t.Run("work survives a full workspace", func(t *testing.T) { testFullWorkspace(t, in(known.install.inRepository(t)), image) })
	t.Run("saved work survives damage to its volume", func(t *testing.T) { testDamageAfterTheSave(t, in(known.install.inRepository(t)), image) })
}

func (u *user) volumesNamed(name string) string {
	u.Helper()
	return u.docker("volume", "ls", "-q", "--filter", "name="+name)
}

// A crash can cut a volume's removal short, or lose what was not yet on disk. Neither may reach the forge.
func testDamageAfterTheSave(t *testing.T, s faultScene, image string) {
	writeFiles(t, s.install.home, map[string]string{"forge/agents/talker.toml": "version = 1\ncommand = ['bash', '-euc']\nstate = ['.said']"})
	for _, fault := range []struct{ name, before, damage string }{
		{"half-removed", "", "rm */loose .said/second"},
		// A conversation that is too large keeps the volume, with the work already saved.
		{"half-written", "truncate -s 300M ~/.said/huge; ", ": > $(echo */loose); rm .said/huge"},
	} {
		volume := "forge-" + s.id + "-s-" + fault.name
		script := leaveWork + "mkdir ~/.said; touch ~/.said/{first,second}; " + fault.before + "touch /tmp/ready; sleep 3600"
		s.forge("--agent", "talker", "--name", fault.name, "-d", "--", script).exits(0)
		s.inside(fault.name, "until [ -e /tmp/ready ]; do sleep 0.05; done").exits(0)
		// The engine will not remove a volume that another container has.
		holder := s.docker("run", "-d", "--network", "none", "-v", volume+":/held", "-w", "/held", image, "sleep", "3600")
		s.Cleanup(func() { s.run("docker", "rm", "-f", holder) })
		s.forge("stop", fault.name).exits(0)
		s.docker("exec", holder, "sh", "-euc", fault.damage)
		s.killSupervisor()
		s.docker("rm", "-f", holder)

		s.recoversWork(fault.name)
		eventually(t, "the volume is removed", func() bool { return s.volumesNamed(volume) == "" })
		s.forge("resume", fault.name, "--", "cat loose; ls ~/.said").exits(0, "2\nfirst\nsecond\n")
	}
}

// whileRecordsFail has the supervisor's database refuse to change or remove a session, as it does on a full disk.
func (u *user) whileRecordsFail(do func()) {
	u.Helper()
	db := u.state()
	defer func() { _ = db.Close() }()
	_, err := db.Exec(`CREATE TRIGGER no_update BEFORE UPDATE ON sessions BEGIN SELECT RAISE(ABORT, 'no room'); END;
		CREATE TRIGGER no_delete BEFORE DELETE ON sessions BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	must(u, err)
	defer func() {
		_, err := db.Exec("DROP TRIGGER no_update; DROP TRIGGER no_delete")
		must(u, err)
	}()
	do()
}

// No step here may need a new supervisor.
func testUnwritableRecord(t *testing.T, s faultScene) {
	name := s.idle("--name", "unrecorded")
	s.inside(name, leaveWork).exits(0)
	s.whileRecordsFail(func() { s.forge("stop", name).exits(1, "is not recorded", "forge stop "+name) })
	s.forge("stop", name).exits(0)
	s.recoversWork(name)

	s.whileRecordsFail(func() { s.forge("resume", name, "--", "true").exits(125, "no room") })
	s.forge("stop", name).exits(0)
	equal(t, "the volume of a resume that failed", s.volumesNamed("forge-"+s.id+"-s-"+name), "")
	s.forge("resume", name, "--", "cat", "loose").exits(0, "2\n")

	s.whileRecordsFail(func() { s.agent("true", "--name", "unstarted").exits(125, "no room") })
	s.agent("true", "--name", "unstarted").exits(0)

	// The message's advice holds even when the supervisor has missed the session.
	s.forge("stop", "unstarted").exits(0)
	s.stored(`UPDATE sessions SET workspace = 'unsaved', document = json_set(document, '$.state', 'running', '$.workspace', 'unsaved')
		WHERE name = 'unstarted' RETURNING name`)
	s.forge("stop", "unstarted").exits(1, "is not recorded")
	s.forge("stop", "unstarted").exits(0, "only the last checkpoint remains")
	s.forge("resume", "unstarted", "--", "true").exits(0)
}

func testUnseenEnd(t *testing.T, s faultScene) {
	name := s.agent(leaveWork+"until [ -e /tmp/end ]; do sleep 0.05; done", "--name", "unseen", "-d").exits(0).out()
	sandbox := "forge-" + s.id + "-s-" + name
	s.whileRecordsFail(func() {
		s.docker("exec", "-d", sandbox, "touch", "/tmp/end")
		eventually(t, "the container is removed", func() bool { return s.docker("ps", "-aq", "--filter", "name="+sandbox) == "" })
	})
	equal(t, "the volume that is kept", s.volumesNamed(sandbox), sandbox)
	eventually(t, "the volume is removed", func() bool {
		s.forge("status").exits(0)
		return s.volumesNamed(sandbox) == ""
	})
	s.recoversWork(name)
}

func testFullWorkspace(t *testing.T, s faultScene, image string) {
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
	s.leavesOnlyTheSpare()
}

// A kill rarely lands in the instants that leave these behind, so they are put there.
func testHalfDone(t *testing.T, s faultScene) {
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

// The forge is killed when it has the branch, and still takes the repository for empty. It sets its own hooks again when it starts.
func testUnnotedFirstPush(t *testing.T, s faultScene) {
	inForge := func(script string) string {
		return s.docker("exec", "forge-"+s.id+"-gitea", "sh", "-euc", "cd /var/lib/gitea; "+script)
	}
	s.agent("true").exits(0)
	s.user = s.install.inRepository(t)
	inForge(`mkdir stall; printf '#!/bin/sh\npwd > /tmp/stalled; sleep 3600' > stall/post-receive; chmod +x stall/post-receive
		git config --file "$(find . -name .gitconfig)" core.hooksPath $PWD/stall`)
	struck := s.atTerminal("--agent", "shell", "-p", "true")
	stored := inForge("until [ -s /tmp/stalled ]; do sleep 0.05; done; cat /tmp/stalled")
	s.killContainer("gitea")
	_ = struck.cmd.Wait()

	s.agent(proposeChange, "--name", "mended").exits(0, "/pulls/")
	equal(t, "the default branch, and all", inForge("cd "+stored+"; git symbolic-ref --short HEAD; git branch --format '%(refname:short)'"), "main\nagent/mended\nmain")
}
