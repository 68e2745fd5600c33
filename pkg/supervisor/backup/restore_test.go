package backup

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
)

const forgetHistory = "; git reflog expire --expire=now --all; git gc -q --prune=now"

func TestARestoreThatIsCutShortGoesOn(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.proposes("one", 1)
	s.checkpoints("one", "echo loose > loose")
	s.flush()
	before := s.refs()
	for commands := 0; ; commands += stride(2) {
		s.losesVolume()
		s.commandsLeft = commands
		if _, err := s.tryRestore(); err == nil {
			equal(s, "whether anything was cut short", commands > 10, true)
			return
		}
		// The next supervisor must not copy the half-restored forge over the backup.
		s.restart()
		s.flush()
		s.restore()
		equal(s, fmt.Sprintf("the refs after %d commands", commands), s.refs(), before)
		equal(s, "whether something is left to do", s.Lost(slug) || s.HasWaiting(slug), false)
	}
}

func TestTheUsersCommitsComeFromTheirRepository(t *testing.T) {
	for name, test := range map[string]struct {
		since string
		waits bool
	}{
		"after an amend":         {since: "cd user; echo new > theirs; git commit -qa --amend -m Amended"},
		"in a fresh clone":       {since: "git clone -q user fresh; rm -rf user; mv fresh user"},
		"after an amend and gc":  {since: "cd user; git commit -q --allow-empty --amend -m Amended" + forgetHistory, waits: true},
		"in a new shallow clone": {since: `git clone -q --depth 1 "file://$PWD/user" fresh; rm -rf user; mv fresh user`, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.begins("one")
			s.proposes("one", 1)
			s.flush()
			before, base := s.refs(), s.sh("cp -a user user.kept; git -C user rev-parse HEAD")
			s.sh(test.since)
			s.losesVolume()
			report := s.restore()
			equal(s, "whether it waits", s.Waiting(slug, "one"), test.waits)
			if test.waits {
				equal(s, "what it lacks", report.Waiting[0].Session+" "+report.Waiting[0].Commit, "one "+base)
				// The forge holds no half of a history, which would stop the backup of other sessions.
				equal(s, "the forge's objects", s.sh(`git -C "$forge" cat-file --batch-all-objects --batch-check`), "")
				s.flush()
				s.sh("rm -rf user; mv user.kept user")
				report = s.restore()
			}
			equal(s, "what is restored", fmt.Sprint(report.Restored, report.Waiting, report.Behind), "[one] [] []")
			equal(s, "the refs", s.refs(), before)
		})
	}
}

func TestAStandInIsMadeAgain(t *testing.T) {
	for name, script := range map[string]string{
		"for a shallow clone":         `git clone -q --depth 1 "file://$PWD/user" fresh; rm -rf user; mv fresh user`,
		"for a branch with no commit": "rm -rf user; git init -qb main user",
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.sh(script)
			user, err := workspace.Open(t.Context(), filepath.Join(s.dir, "user"))
			s.must(err)
			snapshot, err := user.Snapshot(t.Context(), workspace.Options{})
			s.must(err)
			defer func() { s.must(snapshot.Close()) }()
			var pack strings.Builder
			s.must(snapshot.WritePack(t.Context(), nil, &pack))
			s.sh(`rm -rf agent "$forge"; git init -q --bare -b main "$forge"`)
			s.must(repository{s.volume, slug}.script(t.Context(), strings.NewReader(pack.String()), t.Output(),
				`git index-pack --stdin >/dev/null; git branch main "$1"`, snapshot.Commit))
			s.must(s.repo.AddStandIn(snapshot.Commit, snapshot.Head))
			s.sh(`git clone -q "$forge" agent`)
			s.begins("one")
			s.proposes("one", 1)
			s.flush()
			s.sizeIs("with a stand-in", 1, slack)
			before := s.refs()
			s.sh("cd user; git commit -q --allow-empty -m Later")
			s.losesVolume()
			s.restore()
			equal(s, "the refs", s.refs(), before)
		})
	}
}

func TestAPRThatWasMergedInThePageKeepsItsCommits(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.proposes("one", 1)
	s.sh("cd agent; git switch -q main; git merge -q --no-ff origin/one; git push -q")
	s.flush()
	s.losesVolume()
	s.restore()
	equal(s, "the PR", s.sh(`git -C "$forge" show refs/pull/1/head:one`), "one")
	equal(s, "the base", s.sh(`git -C "$forge" rev-parse main`), s.sh("git -C user rev-parse main"))
}

func TestARecordThatIsAheadOfTheBackupGoesBack(t *testing.T) {
	s := newScene(t)
	s.begins("current")
	current := s.checkpoints("current", "echo 0 > file")
	s.begins("ahead")
	copied := s.checkpoints("ahead", "echo 1 > file")
	s.flush()
	late := s.checkpoints("ahead", "echo 2 > file")
	s.must(s.amend("ahead", func(record *model.Session) {
		record.Pushed, record.BeforeCrash = []string{"late"}, &model.Saved{Commit: late}
		record.Dropped = []model.Dropped{{Commit: copied}, {Commit: late}}
	}))
	s.losesVolume()
	equal(s, "the sessions that are behind", fmt.Sprint(s.restore().Behind), "[ahead]")
	for name, want := range map[string]string{"current": current, "ahead": copied} {
		record, err := s.store.Session(name)
		s.must(err)
		equal(s, "the record of "+name, fmt.Sprint(record.Checkpoint.Commit, record.Pushed), want+"[]")
		equal(s, "the commits that "+name+" names", fmt.Sprint(record.Irreplaceable()), "["+want+"]")
	}
}

func TestADamagedPackHoldsUpNoOtherSession(t *testing.T) {
	s := newScene(t)
	for number, name := range []string{"damaged", "sound"} {
		s.begins(name)
		s.proposes(name, int64(number+1))
	}
	s.flush()
	s.sh("truncate -s 40 backup/*/repositories/*/sessions/damaged-*/*.pack")
	s.losesVolume()
	report := s.restore()
	equal(s, "what is restored", fmt.Sprint(report.Restored), "[sound]")
	if len(report.Waiting) != 1 || report.Waiting[0].Session != "damaged" || report.Waiting[0].Failure == nil {
		t.Errorf("what waits is %+v", report.Waiting)
	}
	s.flush()
	s.sh("test -s backup/*/repositories/*/sessions/damaged-*/*.pack")
}

func TestAReviewersWorkOutlivesTheCommitThatItReviewed(t *testing.T) {
	s := newScene(t)
	s.begins("worker")
	s.proposes("worker", 1)
	reviewed := s.sh("git -C agent rev-parse HEAD")
	s.begins("reviewer")
	s.must(s.amend("reviewer", func(record *model.Session) { record.Reviews, record.Commit = 1, reviewed }))
	notes := s.checkpoints("reviewer", "git switch -q --detach "+reviewed+"; echo notes > notes")
	s.sh("cd agent; git commit -q --amend -m Amended; git push -qf origin HEAD:refs/heads/worker HEAD:refs/pull/1/head")
	s.flush()
	s.sizeIs("with a review", 1, slack)
	s.losesVolume()
	report := s.restore()
	equal(s, "what is restored", fmt.Sprint(report.Restored, report.Waiting), "[reviewer worker] []")
	equal(s, "the reviewer's file", s.sh(`git -C "$forge" show `+notes+":notes"), "notes")
}

func TestWorkOnAStrangersPRNeedsOnlyTheUsersRepository(t *testing.T) {
	for name, test := range map[string]struct {
		start string
		most  int64
	}{
		"with its history": {"git switch -q --detach origin/main~", 20_000},
		"on a stand-in":    {"git checkout -q --orphan alone", 520_000},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			commit := s.sh("cd agent; " + test.start + `; echo idea > idea; git add .; git commit -qm Idea
				git push -q origin HEAD:refs/heads/github-pr-34; git rev-parse HEAD`)
			s.must(s.store.AddSession(model.Session{
				Name: "one", State: model.Running, ForgeSlug: slug, RepositoryID: s.repo.ID, Base: "github-pr-34", Commit: commit,
			}))
			s.proposes("one", 1)
			s.checkpoints("one", "echo loose > loose")
			s.flush()
			before := s.refs()
			equal(s, "whether the backup is small", s.sh(fmt.Sprintf("find backup -name '*.pack' -size +%dc", test.most)), "")
			for range 2 {
				s.losesVolume()
				report := s.restore()
				equal(s, "what is restored", fmt.Sprint(report.Restored, report.Waiting, report.Behind), "[one] [] []")
				equal(s, "the refs", s.refs(), before)
				s.flush()
			}
		})
	}
}
