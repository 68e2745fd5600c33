package cli

import (
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

// stored returns an ended session of a repository, with a spec that differs from every default.
func (r *rig) stored(repo string) api.Session {
	lists := answer(r, api.List, nil)
	r.forge(0, "list --repo", repo)
	session := exited(0)
	session.Path, session.Slug = repo, lists.take()[0].Slug
	session.Spec = model.Spec{
		Agent: "opencode", Model: "old", Window: 4096, Plan: true, Bring: "skills",
		Environment: model.Environment{Toolchain: model.Toolchain{Image: "old:1"}},
		Egress:      grant.Policy{Grants: r.grants("old.test"), Approval: grant.Manual},
		Budget:      budget.Amounts{budget.Time: 1},
		Limits:      model.Limits{Memory: 1 << 30, CPUs: 1, PIDs: 100, Runtime: "runsc"},
		Author:      model.Author{Name: "Ada", Email: "ada@example.com"},
	}
	return session
}

func TestResumeIsTheStoredSpecPlusFlags(t *testing.T) {
	r := newRig(t)
	session := r.stored(r.repo)
	finds, resumes := answer(r, api.Find, session), play(r, api.Resume, exited(0))
	for key, value := range map[string]string{
		"FORGE_AGENT": "claude", "FORGE_AGENT_MODEL": "usual", "FORGE_BRING": "commands", "FORGE_AGENT_IMAGE": "usual:1",
		"FORGE_ALLOW": "usual.test", "FORGE_AGENT_MEM_LIMIT": "8g", "FORGE_AGENT_CPUS": "4",
		// Only these three take the place of what is stored.
		"FORGE_TIMEOUT": "1m", "FORGE_MODEL_CONTEXT": "8k", "FORGE_AGENT_PIDS_LIMIT": "200",
	} {
		t.Setenv(key, value)
	}
	for flags, change := range map[string]func(*model.Spec){
		"":                 func(*model.Spec) {},
		"--agent codex":    func(s *model.Spec) { s.Agent = "codex" },
		"--agent shell":    func(s *model.Spec) { s.Agent, s.Model = "shell", "" },
		"--model new":      func(s *model.Spec) { s.Model = "new" },
		"--plan=false":     func(s *model.Spec) { s.Plan = false },
		"--bring none":     func(s *model.Spec) { s.Bring = "none" },
		"--memory 2g":      func(s *model.Spec) { s.Limits.Memory = 2 << 30 },
		"--cpus 2":         func(s *model.Spec) { s.Limits.CPUs = 2 },
		"--timeout 2m":     func(s *model.Spec) { s.Budget[budget.Time] = 120 },
		"--image new:1":    func(s *model.Spec) { s.Toolchain.Image = "new:1" },
		"--toolchain go":   func(s *model.Spec) { s.Toolchain.Names = []string{"go"} },
		"--allow new.test": func(s *model.Spec) { s.Egress.Grants = r.grants("old.test new.test") },
		"--approval deny":  func(s *model.Spec) { s.Egress.Approval = grant.Deny },
	} {
		want := session.Spec
		want.Budget, want.Window, want.Limits.PIDs = budget.Defaults(true), 8192, 200
		want.Budget[budget.Time] = 60
		change(&want)
		r.forge(0, "resume ca -p task "+flags).prints("output")
		same(r, finds.one(), "ca")
		resume := resumes.one()
		same(r, resume.Session, "calm")
		same(r, resume.Spec, want)
	}
}

func TestAResumedShellKeepsItsModel(t *testing.T) {
	r := newRig(t)
	session := r.stored(r.repo)
	session.Agent = "shell"
	answer(r, api.Find, session)
	resumes := play(r, api.Resume, exited(0))
	r.forge(0, "resume -- make test")
	resume := resumes.one()
	same(r, append(resume.Args, resume.Model), []string{"make", "test", "old"})
}

func TestResumeReadsTheSettingsOfTheSessionsRepository(t *testing.T) {
	r := newRig(t)
	other, _ := r.newRepository()
	session := r.stored(other)
	r.forge(0, "config set --local FORGE_AGENT_PIDS_LIMIT 300")
	r.forge(0, "config set --local FORGE_AGENT_PIDS_LIMIT 400 --repo", other)
	resumes := play(r, api.Resume, exited(0))
	answer(r, api.Find, session)
	r.forge(0, "resume -p task")
	same(r, resumes.one().Limits.PIDs, 400)

	session.Path += "-gone"
	answer(r, api.Find, session)
	r.forge(0, "resume -p task")
	same(r, resumes.one().Limits.PIDs, 4096)
}

func TestResumeGoesToAnotherModelServerOnlyWhenAsked(t *testing.T) {
	r := newRig(t)
	session := r.stored(r.repo)
	session.Agent, session.Model = "claude", "opus"
	session.Server = model.Upstream{Anthropic: true, URL: "https://old.test"}
	answer(r, api.Find, session)
	resumes := play(r, api.Resume, exited(0))
	t.Setenv("FORGE_AGENT_API_KEY", "key")
	t.Setenv("FORGE_AGENT_MODEL", "usual")
	t.Setenv("FORGE_ANTHROPIC_URL", "https://old.test")
	r.forge(0, "resume -p task")
	resume := resumes.one()
	same(r, []string{resume.Model, resume.Anthropic.URL}, []string{"opus", "https://old.test"})

	t.Setenv("FORGE_ANTHROPIC_URL", "https://new.test")
	r.forge(exitNotStarted, "resume -p task").says("used https://old.test, and your settings now name https://new.test")
	resumes.none()
	r.forge(0, "resume -p task --claude")
	same(r, resumes.one().Anthropic.URL, "https://new.test")

	r.forge(0, "resume -p task --claude=false")
	resume = resumes.one()
	same(r, resume.Anthropic, nil)
	same(r, resume.Model, "usual")
}

func TestResumeTakesACheckpointByTheStartOfItsID(t *testing.T) {
	r := newRig(t)
	session := r.stored(r.repo)
	answer(r, api.Find, session)
	checkpoints := []model.Checkpoint{{Saved: model.Saved{Commit: r.head}}}
	works := answer(r, api.Work, api.SessionWork{Session: session, Checkpoints: checkpoints})
	resumes := play(r, api.Resume, exited(0))
	r.forge(0, "resume -p task --at", r.head[:6])
	same(r, works.one(), api.WorkRequest{Session: "calm", Save: true})
	same(r, resumes.one().At, r.head)
	r.forge(exitNotStarted, "resume -p task --at zz").says(`no checkpoint "zz"`)
	resumes.none()
}

func TestResumeKeepsTheIgnoreRulesOfARepositoryThatHasMovedOn(t *testing.T) {
	r := newRig(t)
	session := r.stored(r.repo)
	session.Extras = &model.Extras{Commit: "old", Loose: "tree", Ignore: ".env\n"}
	answer(r, api.Find, session)
	resumes := play(r, api.Resume, exited(0))
	r.forge(0, "resume -p task").says("your repository has moved on")
	same(r, resumes.one().Extras, &model.Extras{Ignore: ".env\n"})

	session.Commit, session.ForgeSlug = r.head, session.Slug
	answer(r, api.Find, session)
	r.forge(0, "resume -p task").says("your uncommitted work has changed")
	same(r, resumes.one().Extras, nil)
}
