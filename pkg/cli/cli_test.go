package cli

import (
	"errors"
	"os"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestAMistypedCommandLineIsAFaultOfUsage(t *testing.T) {
	r := newRig(t)
	answer(r, api.Status, nil)
	r.forge(exitUsage, "statsu").says("did you mean status?")
	r.forge(exitUsage, "refactor everything").says("a task follows -p")
	r.forge(exitUsage, "status --everything").says("unknown flag", "See `forge status --help`.")
	r.forge(exitUsage, "status calm").says("See `forge status --help`.")
	r.forge(exitUsage, "serve --stdio --exit-when-idle").says("See `forge serve --help`.")
	r.forge(0, "status")
}

func TestARefusalIsShownWithItsRemedy(t *testing.T) {
	r := newRig(t)
	refuse(r, api.List, problem.New("the forge is down", "Start it."))
	same(r, r.forge(exitFailure, "list").prints().err, "forge: the forge is down\n  Start it.\n")
}

func TestTheRepositoryIsTheCurrentFolderOrTheOneNamed(t *testing.T) {
	r := newRig(t)
	lists := answer(r, api.List, nil)
	other, _ := r.newRepository()
	r.forge(0, "list")
	r.forge(0, "list --repo", other)
	t.Chdir(t.TempDir())
	r.forge(exitFailure, "list").says("not a git repository")
	r.forge(0, "list --repo", r.repo)
	got := lists.take()
	if len(got) != 3 || got[0].Slug == got[1].Slug || got[0].Slug != got[2].Slug {
		t.Errorf("the requests were %+v", got)
	}
	same(r, got[0].Host.Engine.Host, os.Getenv("DOCKER_HOST"))

	answer(r, api.Status, nil)
	r.forge(0, "status")
	r.forge(exitFailure, "status --repo absent").says("cannot open the folder")
}

func TestAnInstallWithNoStateAsksNoSupervisor(t *testing.T) {
	r := newRig(t)
	r.must(os.Remove(r.stateFile()))
	r.forge(0, "status --json").prints("[]")
	r.forge(0, "list").says("no PR or issue")
	r.forge(0, "stop --all").says("no session is running")
	r.forge(0, "prune").says("nothing to prune")
	r.forge(0, "down --purge").says("no state")
}

func TestCompletionOffersWhatACommandCanTake(t *testing.T) {
	r := newRig(t)
	answer(r, api.Status, []api.SessionState{
		{Session: api.Session{Name: "calm", State: model.Running}},
		{Session: api.Session{Name: "keen", State: model.Exited}},
	})
	const noFiles = ":4"
	for _, command := range []string{"attach", "logs", "checkout", "checkpoints"} {
		r.forge(0, "__complete "+command, "").prints("calm running", "keen exited", noFiles)
	}
	for _, command := range []string{"stop", "shell", "send"} {
		r.forge(0, "__complete "+command, "").prints("calm running", noFiles)
	}
	r.forge(0, "__complete resume", "").prints("keen exited", noFiles)
	r.forge(0, "__complete attach calm", "").prints(noFiles)
	r.forge(0, "__complete stop calm", "").prints(noFiles)
	r.forge(0, "__complete allow", "").prints("calm running", "packages", "npm", "go", "pypi", "cargo", "maven", "rubygems", noFiles)
	r.forge(0, "__complete allow calm", "").prints("packages", "npm", "go", "pypi", "cargo", "maven", "rubygems", noFiles)
	for _, command := range []string{"", "run", "resume", "auto", "check"} {
		r.forge(0, "__complete "+command+" --approval", "").prints("deny", "manual", "auto", noFiles)
	}
	refuse(r, api.Status, errors.New("busy"))
	r.forge(0, "__complete attach", "").prints(noFiles)
}
