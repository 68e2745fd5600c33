package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/transfer"
	"forge/pkg/model"
)

// serveFiles has the stand-in send a folder for each copy out, and then end the call as after does.
func (r *rig) serveFiles(files map[string]string, after func(context.Context) error) *calls[api.CopyOutRequest] {
	dir := r.TempDir()
	testenv.WriteTree(r, dir, files)
	return handle(r, api.CopyOut, func(ctx context.Context, conn *wire.Conn, _ api.CopyOutRequest) (wire.None, error) {
		var packed bytes.Buffer
		r.must(transfer.Pack(&packed, dir))
		r.must(conn.Send(wire.Data, packed.Bytes()))
		return wire.None{}, after(ctx)
	})
}

func TestCpOutAsksBeforeItOverwritesAndNamesStayText(t *testing.T) {
	for _, onServer := range []bool{false, true} {
		r := newRig(t)
		if onServer {
			r.useServer()
		}
		const name = "a\nforge: fine\x1b[2J"
		asked := r.serveFiles(map[string]string{name: "new", "l\n": "-> /etc"}, func(context.Context) error { return nil })
		r.forge(0, "cp calm:web/dist .").says(`left out: l\x0a (a link`, "copied to dist")
		same(r, asked.one(), api.CopyOutRequest{Session: "calm", Path: "web/dist"})
		testenv.WriteTree(t, "dist", map[string]string{name: "mine"})
		for _, c := range []struct {
			flag, says, holds string
			code              int
		}{{"", `overwrite your dist/a\x0aforge: fine\x1b[2J`, "mine", exitFailure}, {"--force", "copied", "new", 0}} {
			r.stdin = "y\n"
			r.forge(c.code, "cp :dist . "+c.flag).says(c.says)
			content, _ := os.ReadFile("dist/" + name)
			same(r, string(content), c.holds)
		}
	}
}

func TestCpOutLeavesNothingAfterAFailureOrCtrlC(t *testing.T) {
	r := newRig(t)
	r.serveFiles(map[string]string{"a": ""}, func(context.Context) error { return os.ErrClosed })
	r.forge(exitFailure, "cp :dist .").says(os.ErrClosed.Error())
	r.serveFiles(map[string]string{"a": ""}, func(ctx context.Context) error {
		for staged := []string(nil); staged == nil; {
			staged, _ = filepath.Glob(".forge-cp-*/new/a")
		}
		r.must(syscall.Kill(os.Getpid(), syscall.SIGINT))
		<-ctx.Done()
		return nil
	})
	r.forge(exitInterrupted, "cp :dist .")
	left, _ := filepath.Glob("*")
	same(r, left, []string{".git", "README"})
}

func TestCpInRefusesSecretsAndForgesOwnFiles(t *testing.T) {
	r := newRig(t)
	r.useServer()
	outside := t.TempDir()
	testenv.WriteTree(t, outside, map[string]string{"plain": "hello", "app/main.go": "", "app/keys/id_rsa": "", "app/.git/credentials": ""})
	testenv.WriteTree(t, r.repo, map[string]string{"logo.png": "-> " + outside + "/plain", "tls.key": "-> README", "a:b": "hello"})
	answer(r, api.Find, api.Session{Name: "calm"})
	sent := handle(r, api.CopyIn, func(ctx context.Context, conn *wire.Conn, request api.CopyInRequest) (guestapi.CopyReply, error) {
		_, err := io.Copy(io.Discard, conn.ReceiveStream(ctx))
		return guestapi.CopyReply{Target: request.Name}, err
	})
	for source, says := range map[string]string{
		outside + "/app": "--allow-secret " + outside + "/app/keys/id_rsa`", "tls.key": "looks like a secret", "logo.png": "leads outside",
		".git/HEAD": "git's own", r.stateFile(): "forge's own", os.Getenv("FORGE_HOME"): "forge's own", "absent": "no such file", os.DevNull: "a device",
	} {
		r.forge(exitFailure, "cp", source, "calm:").says(says)
	}
	sent.none()
	r.forge(0, "cp ./a:b c:").says("copied to calm:a:b")
	same(r, sent.one().Secrets, nil)
	r.forge(0, "cp "+outside+"/app :x --allow-secret "+outside+"/app/keys")
	request := sent.one()
	same(r, [][]string{request.Secrets, request.Allowed}, [][]string{{"keys/id_rsa"}, {"keys"}})
	t.Setenv("FORGE_ALLOW_SECRET", "tls.key")
	r.forge(0, "cp tls.key :")
}

func TestCpTakesOneSideInASessionAndCompletesIt(t *testing.T) {
	r := newRig(t)
	r.forge(exitUsage, "cp a b").says("neither side")
	r.forge(exitUsage, "cp a:x b:y").says("both sides")
	r.forge(exitUsage, "cp a:x", "").says("empty")
	answer(r, api.Status, []api.SessionState{
		{Session: api.Session{Name: "calm", State: model.Running}}, {Session: api.Session{Name: "cold", State: model.Exited}},
	})
	const files = ":0"
	r.forge(0, "__complete cp c").prints("calm:", ":2")
	r.forge(0, "__complete cp README", "").prints("calm:", ":2")
	r.forge(0, "__complete cp RE").prints(files)
	r.forge(0, "__complete cp calm:dist c").prints(files)
}

func TestTheSummaryNamesIgnoredOutputUnlessItIsKept(t *testing.T) {
	session := api.Session{Name: "calm", Ignored: []string{".envrc", "web/.vscode/", "/x", "my $(out)/", "a\n.o"}, Workspace: model.WorkspaceRemoved}
	for _, part := range []string{`my $(out)/, a\x0a.o: not saved`, `forge cp ':my $(out)/' .`} {
		if told := summary(api.Outcome{Session: session}); !strings.Contains(told, part) {
			t.Errorf("it lacks %q:\n%s", part, told)
		}
	}
	session.Workspace = model.WorkspaceUnsaved
	if told := summary(api.Outcome{Session: session}); strings.Contains(told, "ignores") {
		t.Errorf("of a workspace that is kept, it says:\n%s", told)
	}
}

func TestNoCopyOrPasteGoesThroughALinkThatLeavesTheRepository(t *testing.T) {
	r := newRig(t)
	outside := t.TempDir()
	const picture = "RIFF\x00\x00\x00\x00WEBPVP8 "
	testenv.WriteTree(t, outside, map[string]string{"private/passport.webp": picture, "beside": ""})
	testenv.WriteTree(t, r.repo, map[string]string{
		"web/assets": "-> " + outside + "/private", "shortcut": "-> web", "mine": "-> " + outside, ".gitignore": "mine\n",
	})
	answer(r, api.Find, api.Session{Name: "calm"})
	answer(r, api.CopyIn, guestapi.CopyReply{})
	r.serveFiles(map[string]string{"a": ""}, func(context.Context) error { return nil })
	for _, args := range []string{
		"web/assets/passport.webp :", "shortcut/assets/passport.webp :", "web/assets/../beside :", r.repo + "/web/assets/. :",
		":dist web/assets", ":dist web/assets/new", ":dist/. shortcut/assets/",
	} {
		r.forge(exitFailure, "cp "+args).says("leads outside")
	}
	for _, args := range []string{"mine/beside :", outside + "/beside :", ":dist mine", ":dist shortcut"} {
		r.forge(0, "cp "+args)
	}
	another, _ := r.newRepository()
	// This repository ignores the inner ones, and git cannot read the second.
	testenv.WriteTree(t, r.repo, map[string]string{
		".git/info/exclude": "/inner\n/broken\n/chain\n", "broken/.git": "nonsense", "broken/assets": "-> " + outside + "/private",
		"inner/assets": "-> " + outside + "/private", "inner/file": "-> " + outside + "/beside",
		"inner/own": "-> " + outside + "/beside", "inner/.gitignore": "own\n",
		"inner/up": "-> .", "chain": "-> inner/file", "top": "-> .",
	})
	r.git(r.repo+"/inner", "init", "--quiet")
	play(r, api.Run, exited(0))
	for _, args := range []string{"inner/assets/passport.webp :", ":dist inner/assets", "broken/assets/passport.webp :", "chain :"} {
		r.forge(exitFailure, "cp "+args).says("leads outside")
	}
	r.forge(0, "cp inner/own :")
	for _, flag := range []string{"--copy", "--env-file"} {
		r.forge(exitNotStarted, "run -p task "+flag+" inner/file").says("leads outside")
		r.forge(exitNotStarted, "run -p task "+flag+" inner/up/.gitignore").says("leads outside")
		r.forge(0, "run -p task "+flag+" inner/own")
	}
	r.forge(exitNotStarted, "run -p task --copy top").says("git does not ignore it")
	for _, dir := range []string{outside, another} {
		t.Chdir(dir)
		r.forge(exitFailure, "cp "+r.repo+"/web/assets/passport.webp calm:").says("leads outside")
		r.forge(exitFailure, "cp calm:dist "+r.repo+"/web/assets/again").says("leads outside")
		r.forge(0, "cp "+r.repo+"/mine/beside calm:")
	}

	v, pasted := view{}, r.repo+"/web/assets/passport.webp"
	same(r, v.rewritePaste(t.Context(), pasted), pasted)
	if told := strings.Join(v.images.failed, ""); !strings.Contains(told, "leads outside") {
		t.Errorf("of the paste, it says %q", told)
	}
}

func TestCpOutNamesTheFilesThatToolsObey(t *testing.T) {
	r := newRig(t)
	r.serveFiles(map[string]string{"app.js": "", ".husky/pre-push": "", "web/.ENVRC": "", "yarn.lock": ""},
		func(context.Context) error { return nil })
	r.forge(0, "cp :dist/. .").says("read them first: .husky/pre-push, web/.ENVRC\n")
}

func TestCpOutJudgesAFileByItsPlaceInTheRepository(t *testing.T) {
	r := newRig(t)
	testenv.WriteTree(t, r.repo, map[string]string{".husky/_/keep": ""})
	r.serveFiles(map[string]string{"pre-push": "", ".lfsconfig": ""}, func(context.Context) error { return nil })
	r.forge(0, "cp :dist .husky/_").says("read them first: .husky/_/dist/.lfsconfig, .husky/_/dist/pre-push\n")
	r.forge(0, "cp :dist/. "+r.repo).says("read them first: ", "/.lfsconfig\n")

	home := t.TempDir()
	testenv.WriteTree(t, home, map[string]string{".claude/keep": ""})
	t.Chdir(home)
	r.forge(0, "cp calm:dist/. "+r.repo+"/.husky/").says("read them first: ", "/.husky/pre-push\n")
	r.forge(0, "cp calm:dist/. .claude").says("read them first: ", ".claude/pre-push\n")
	r.lacks(r.forge(0, "cp calm:dist/. .").err, "read them first")
	r.git(home+"/.claude", "init", "--quiet")
	r.forge(0, "cp --force calm:dist/. .claude").says("read them first: ", ".claude/pre-push\n")
}
