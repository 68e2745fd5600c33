package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

func exited(code int) api.Session {
	return api.Session{Name: "calm", Branch: "forge/calm", State: model.Exited, ExitCode: &code}
}

// play answers op as a session does that prints a line on each stream, and ends.
func play[In any](r *rig, op wire.Op[api.Request[In], api.Outcome], ended api.Session) *calls[In] {
	return handle(r, op, func(_ context.Context, conn *wire.Conn, _ In) (api.Outcome, error) {
		return api.Outcome{Session: ended}, errors.Join(
			wire.SendValue(conn, wire.Started, api.Session{Name: ended.Name, State: model.Running}),
			conn.Send(wire.Data, []byte("output\n")),
			conn.Send(wire.Stderr, []byte("errors\n")))
	})
}

func (r *rig) grants(list string) []grant.Grant {
	grants, err := grant.ParseList(list)
	r.must(err)
	return grants
}

func TestRunSendsItsFlagsAndTheRepository(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.forge(0, "run --agent codex --model small --memory 1g --cpus 1.5 --timeout 90s --max-requests 7 --max-tokens 2k "+
		"--toolchain go --allow a.test --approval manual --plan --name calm -p task -- --quiet")
	start := starts.one()
	same(r, start.Spec, model.Spec{
		Agent: "codex", Model: "small", Plan: true, Bring: "none",
		Environment: model.Environment{Toolchain: model.Toolchain{Names: []string{"go"}}},
		Egress:      grant.Policy{Grants: r.grants("a.test"), Approval: grant.Manual},
		Limits:      model.Limits{Memory: 1 << 30, CPUs: 1.5, PIDs: 4096},
		Author:      model.Author{Name: "forge agent", Email: "agent@forge.invalid"},
		Budget:      start.Budget,
	})
	limits := start.Budget
	same(r, []int64{limits[budget.Time], limits[budget.Requests], limits[budget.Tokens]}, []int64{90, 7, 2000})
	same(r, []string{start.Name, *start.Task, start.Args[0]}, []string{"calm", "task", "--quiet"})
	same(r, []string{start.Path, start.Branch, start.Head, start.Commit}, []string{r.repo, "main", r.head, r.head})
}

func TestAFlagWinsOverASetting(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	t.Setenv("FORGE_AGENT_MEM_LIMIT", "2g")
	t.Setenv("FORGE_ALLOW", "a.test")
	r.forge(0, "-p task --allow b.test")
	start := starts.one()
	same(r, start.Limits.Memory, 2<<30)
	same(r, start.Egress.Grants, r.grants("a.test b.test"))
	r.forge(0, "-p task --memory 1g --allow none,b.test")
	start = starts.one()
	same(r, start.Limits.Memory, 1<<30)
	same(r, start.Egress.Grants, r.grants("b.test"))
}

func TestTheUsualModelIsOnlyForAnAgentThatUsesOllama(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	t.Setenv("FORGE_AGENT_MODEL", "usual")
	t.Setenv("FORGE_AGENT_API_KEY", "key")
	for line, want := range map[string]string{
		"-p task":                          "usual",
		"--agent shell":                    "",
		"--agent shell --model small":      "small",
		"-p task --claude":                 "",
		"-p task --passthrough --model ab": "ab",
	} {
		r.forge(0, line)
		start := starts.one()
		same(r, start.Model, want)
		same(r, start.Anthropic != nil, strings.Contains(line, "--claude") || strings.Contains(line, "--passthrough"))
	}
}

func TestRunRefusesABadFlagBeforeItAsksTheSupervisor(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	for _, c := range []struct{ bad, good, cause string }{
		{"-p task --memory lots", "-p task --memory 1g", "in --memory"},
		{"-p task --approval never", "-p task --approval auto", "--approval is never"},
		{"-p task --allow a_b/", "-p task --allow a.test", "A grant is"},
		{"-p task --name 12", "-p task --name a12", "cannot name a session"},
		{"-p task --name=", "-p task", "cannot name a session"},
		{"--prompt=", "--prompt=task", "the task is empty"},
		{"run", "run -d", "needs a terminal"},
	} {
		r.forge(exitUsage, c.bad).says(c.cause)
		starts.none()
		r.forge(0, c.good)
		starts.one()
	}
}

func TestRunExitsAsItsSessionEnded(t *testing.T) {
	r := newRig(t)
	for code, c := range map[int]struct {
		session api.Session
		ending  string
	}{
		0:           {exited(0), "ended"},
		3:           {exited(3), "exited with 3"},
		exitLimit:   {api.Session{Name: "calm", Limit: "its time limit"}, "reached its time limit"},
		exitStopped: {api.Session{Name: "calm", State: model.Stopped}, "was stopped"},
		exitLost:    {api.Session{Name: "calm", State: model.Lost}, "was lost"},
	} {
		play(r, api.Run, c.session)
		r.forge(code, "-p task").prints("output").says("errors\n", "session calm "+c.ending)
	}
}

func TestAFailureToStartHasACodeOfItsOwn(t *testing.T) {
	r := newRig(t)
	refuse(r, api.Run, errors.New("no image"))
	r.forge(exitNotStarted, "-p task").says("no image")
	r.forge(exitNotStarted, "-p task --claude").says("needs an Anthropic API key")
	r.forge(exitNotStarted, "-p task --repo", t.TempDir()).says("not a git repository")
	refuse(r, api.Find, errors.New("no such session"))
	r.forge(exitNotStarted, "resume -p task").says("no such session")
}

func TestADetachedRunPrintsOnlyTheName(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(3))
	r.stdin = "from a pipe"
	r.forge(0, "-d -p -").prints("calm")
	start := starts.one()
	same(r, []bool{start.Detached, start.Piped}, []bool{true, false})
	same(r, *start.Task, "from a pipe")
}

func TestUncommittedWorkAndHistoryGoInUnlessLeftOut(t *testing.T) {
	r := newRig(t)
	testenv.WriteTree(t, r.repo, map[string]string{"new": "work"})
	starts := handle(r, api.Run, func(ctx context.Context, conn *wire.Conn, _ api.StartRequest) (api.Outcome, error) {
		stream, err := api.AskPack.Ask(ctx, conn, nil)
		if err != nil {
			return api.Outcome{}, err
		}
		pack, err := io.ReadAll(stream)
		return api.Outcome{Session: api.Session{Name: string(pack[:4])}}, err
	})
	r.forge(0, "-d").prints("PACK")
	start := starts.one()
	same(r, []bool{start.Extras != nil, start.NoHistory, start.Commit == r.head}, []bool{true, false, true})
	r.forge(0, "-d --clean --no-history").says("1 uncommitted change stays behind")
	start = starts.one()
	same(r, []bool{start.Extras != nil, start.NoHistory, start.Commit == r.head}, []bool{false, true, false})
}

func TestAViewAttachesAgainWhenTheSupervisorIsReplaced(t *testing.T) {
	r := newRig(t)
	handle(r, api.Run, func(_ context.Context, conn *wire.Conn, _ api.StartRequest) (api.Outcome, error) {
		return api.Outcome{Interrupted: true}, wire.SendValue(conn, wire.Started, api.Session{Name: "calm"})
	})
	ended := exited(0)
	attaches := answer(r, api.Attach, api.Outcome{Session: ended})
	r.forge(0, "-p task")
	same(r, attaches.one().Session, "calm")

	ended.Streams.Output = 1
	answer(r, api.Attach, api.Outcome{Session: ended})
	r.forge(exitFailure, "-p task").says("some of its input or output did not arrive")
}
