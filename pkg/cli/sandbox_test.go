package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// withIgnored gives the repository some files, and has git ignore them.
func (r *rig) withIgnored(files map[string]string) {
	var rules string
	for name := range files {
		rules += "/" + name + "\n"
	}
	testenv.WriteTree(r, r.repo, files)
	testenv.WriteTree(r, r.repo, map[string]string{".git/info/exclude": rules})
}

func TestVariablesComeFromSettingsThenFilesThenFlags(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	testenv.WriteTree(r, r.repo, map[string]string{"usual.env": "A=usual\nB=usual\n", "flag.env": "C=file\nD=file\nhttps_proxy=x\n"})
	t.Setenv("FORGE_ENV_FILE", "usual.env,absent.env")
	t.Setenv("FORGE_ENV", "B=setting C=setting UNSET")
	t.Setenv("MINE", "a, 'b'")
	t.Setenv("TZ", ":Asia/Tokyo")
	r.forge(0, "run -p task --env D=1,2 --env MINE --env-file flag.env").
		says("absent.env, which does not exist", "UNSET, which is not set", "https_proxy is left out")
	start := starts.one()
	same(r, start.Variables, []string{"A=usual", "B=setting", "C=file", "D=1,2", "MINE=a, 'b'"})
	same(r, start.Given, model.Given{TimeZone: "Asia/Tokyo"})

	r.forge(0, "run -p task --env none --env E=")
	same(r, starts.one().Variables, []string{"E="})

	r.forge(exitUsage, "run -p task --env UNSET").says("not set here")
	r.forge(exitUsage, "run -p task --env =1").says("a variable's name")
	r.forge(exitNotStarted, "run -p task --env-file absent.env").says("absent.env")
	r.forge(exitNotStarted, "run -p task --env", "A="+strings.Repeat("-", 101<<10)).says("more than 100 KiB")
	starts.none()
}

func TestASecretGoesInOnlyByNameAndStaysOutOfTheSpec(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.withIgnored(map[string]string{".env": "PORT=1\n", ".env.prod": "DB_PASSWORD=hunter2\n", "certs/a.key": "", "certs/a.crt": ""})
	for flags, remedy := range map[string]string{
		"--env API_KEY=hunter2": "--allow-secret API_KEY`",
		"--env A_KEY=hunter2 --env B_KEY=hunter2 --allow-secret A_KEY": "`--allow-secret B_KEY`",
		"--env-file .env.prod --allow-secret .env.prod":                "--allow-secret DB_PASSWORD`",
		"--copy .env.prod --allow-secret .env":                         "--allow-secret .env.prod`",
		"--copy certs":                                                 "--allow-secret certs/a.key`",
	} {
		if res := r.forge(exitNotStarted, "run -p task "+flags).says(remedy); strings.Contains(res.err, "hunter2") {
			t.Errorf("the secret is quoted: %s", res.err)
		}
	}
	starts.none()

	r.forge(0, "run -p task --env API_KEY=hunter2 --allow-secret API_KEY --copy .env --copy certs/ --allow-secret ./certs/a.key")
	start := starts.one()
	same(r, start.Given.Secrets, []string{"API_KEY=hunter2"})
	same(r, start.Given.SecretNames(), []string{"API_KEY", "certs/a.key"})
	start.Toolchain = model.Toolchain{}
	same(r, start.Environment, model.Environment{
		SecretNames: []string{"API_KEY"}, Copies: []string{".env", "certs"}, SecretFiles: []string{"certs/a.key"},
	})
}

func TestCopyTakesOnlyWhatGitIgnores(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.withIgnored(map[string]string{"web/CLAUDE.local.md": "Be brief.", "top.db": ""})
	t.Chdir("web")
	for path, cause := range map[string]string{
		"../README": "git does not ignore it", "absent": "no such file", "../.git/config": "not among", "../..": "not among",
	} {
		r.forge(exitNotStarted, "run -p task --copy", path).says(cause)
	}
	starts.none()

	r.forge(0, "run -p task").says("stay behind: web/CLAUDE.local.md. `--copy CLAUDE.local.md`")
	same(r, starts.one().Subfolder, "web")

	t.Setenv("FORGE_COPY", "top.db absent")
	res := r.forge(0, "run -p task --copy CLAUDE.local.md").says("cannot copy absent")
	same(r, strings.Contains(res.err, "stay behind"), false)
	same(r, starts.one().Given.Files, []string{"top.db", "web/CLAUDE.local.md"})
}

func TestTheSupervisorGetsNoFileThatWasNotNamed(t *testing.T) {
	r := newRig(t)
	r.withIgnored(map[string]string{"named": "first content", "other": "second content"})
	for path, want := range map[string]bool{"named": true, "other": false} {
		sent := make(chan []byte, 1)
		handle(r, api.Run, func(ctx context.Context, conn *wire.Conn, _ api.StartRequest) (api.Outcome, error) {
			stream, _ := api.AskCopies.Ask(ctx, conn, []string{path})
			content, _ := io.ReadAll(stream)
			sent <- content
			return api.Outcome{}, os.ErrClosed
		})
		r.forge(exitNotStarted, "run -p task --copy named")
		same(r, bytes.Contains(<-sent, []byte("content")), want)
	}
}

// environment differs from what a new session would get in every part.
func environment() model.Environment {
	return model.Environment{
		Toolchain: model.Toolchain{Names: []string{"python"}, Packages: []string{"bc"}}, Setup: model.Setup{Command: "make deps"},
		Variables: []string{"A=1", "B=1"}, SecretNames: []string{"API_KEY"},
		Copies: []string{"gone", "id_rsa"}, SecretFiles: []string{"id_rsa"}, Subfolder: "web",
	}
}

func TestAResumeARevisionAndACheckHaveTheSessionsEnvironment(t *testing.T) {
	r := newRig(t)
	r.withIgnored(map[string]string{"id_rsa": ""})
	session := r.stored(r.repo)
	session.Environment = environment()
	answer(r, api.Find, session)
	answer(r, api.Earlier, []api.Session{session})
	resumes, orders := play(r, api.Resume, exited(0)), answer(r, api.Auto, nil)
	answer(r, api.Linked, nil)
	checks := answer(r, api.RunCheck, model.Check{State: model.CheckPassed})
	for key, value := range map[string]string{
		"FORGE_TOOLCHAIN": "go", "FORGE_PACKAGES": "zip", "FORGE_SETUP": "other", "FORGE_ENV": "A=usual API_KEY=hunter2",
	} {
		t.Setenv(key, value)
	}
	for command, launched := range map[string]func() api.Launch{
		"resume -p task":       func() api.Launch { return resumes.one().Launch },
		"auto 4 -d":            func() api.Launch { return orders.one().Launches()[0] },
		"check 4 --check make": func() api.Launch { return checks.one().Launch },
	} {
		r.forge(0, command).says("had the secret API_KEY", "cannot copy gone")
		launch := launched()
		same(r, launch.Environment, environment())
		same(r, launch.Limits.Memory, session.Limits.Memory)
		same(r, [][]string{launch.Given.Secrets, launch.Given.Files}, [][]string{nil, {"id_rsa"}})

		r.forge(0, command+" --package cmake --setup none --env B=2 --copy none --allow-secret API_KEY --memory 2g")
		launch, want := launched(), environment()
		want.Toolchain.Packages, want.Setup, want.Variables = []string{"bc", "cmake"}, model.Setup{}, []string{"A=1", "B=2"}
		want.Copies, want.SecretFiles = nil, nil
		same(r, launch.Environment, want)
		same(r, launch.Limits.Memory, 2<<30)
		same(r, launch.Given.Secrets, []string{"API_KEY=hunter2"})
	}
}

func TestEachTargetOfAnOrderHasItsOwnEnvironment(t *testing.T) {
	r := newRig(t)
	made := func(language string) api.Session {
		return api.Session{Name: language, Spec: model.Spec{Environment: model.Environment{Toolchain: model.Toolchain{Names: []string{language}}}}}
	}
	answer(r, api.Earlier, []api.Session{made("python"), {}, made("rust"), made("python")})
	orders := answer(r, api.Auto, nil)
	answer(r, api.Linked, nil)
	t.Setenv("FORGE_TOOLCHAIN", "go")
	t.Setenv("FORGE_SETUP", "make deps")
	r.forge(0, "auto 1 2 3 4 -d")
	order := orders.one()
	var got []string
	for _, target := range order.Targets {
		launch := order.LaunchFor(target)
		got = append(got, launch.Toolchain.Names[0]+", "+launch.Setup.Command)
	}
	same(r, got, []string{"python, make deps", "go, make deps", "rust, make deps", "python, make deps"})
	same(r, len(order.Launches()), 3)
}

func TestAServersRecordChoosesNoFileAndNoVariable(t *testing.T) {
	r := newRig(t)
	r.withIgnored(map[string]string{"id_rsa": ""})
	session := r.stored(r.repo)
	session.Environment = environment()
	answer(r, api.Find, session)
	resumes := play(r, api.Resume, exited(0))
	r.useServer()
	t.Setenv("API_KEY", "hunter2")
	t.Setenv("TZ", "UTC")

	r.forge(0, "resume -p task").says("had a copy of id_rsa")
	resume := resumes.one()
	same(r, resume.Given, model.Given{TimeZone: "UTC"})
	same(r, resume.Environment, environment())
	r.forge(exitNotStarted, "resume -p task --copy id_rsa").says("looks like a secret")
	r.forge(0, "resume -p task --copy id_rsa --allow-secret id_rsa")
	same(r, resumes.one().Given.Files, []string{"id_rsa"})
}

func TestTheTimeZoneOfAFileIsItsName(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"zoneinfo.default/America/Lima": ""})
	link := filepath.Join(dir, "localtime")
	if err := os.Symlink("zoneinfo.default/America/Lima", link); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TZ", ":"+link)
	if got := timeZone(); got != "America/Lima" {
		t.Errorf("got %q", got)
	}
}

func TestAVariableThatHoldsASecretIsOneToo(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	testenv.WriteTree(r, r.repo, map[string]string{
		"a.env": "DB_PASSWORD=Tr0ub4dor9z\nDB_DSN=\"app:${DB_PASSWORD}@tcp(db.test:3306)/app\"\nARGS=-p$DB_PASSWORD\nPORT=3306\n",
	})
	for _, flags := range []string{"", " --env DB_PASSWORD=another", " --env PIN=33 --allow-secret PIN"} {
		r.forge(0, "run -p task --env-file a.env --allow-secret DB_PASSWORD"+flags).says("DB_DSN is handled as a secret")
		start := starts.one()
		same(r, start.Variables, []string{"PORT=3306"})
		same(r, start.Given.Secrets[len(start.Given.Secrets)-2:], []string{"DB_DSN=app:Tr0ub4dor9z@tcp(db.test:3306)/app", "ARGS=-pTr0ub4dor9z"})
		same(r, start.SecretNames, start.Given.SecretNames())
	}
}

func TestARepositorysLinkPicksNoFileOfTheUsers(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	outside := t.TempDir()
	testenv.WriteTree(r, outside, map[string]string{"a.env": "A=outside\n"})
	testenv.WriteTree(r, r.repo, map[string]string{"b.env": "A=inside\n", ".git/info/exclude": "/own*\n/tracked\n"})
	file := filepath.Join(outside, "a.env")
	for link, target := range map[string]string{"tracked": file, "dir": outside, "near": "b.env", "own": file, "own-dir": outside} {
		if err := os.Symlink(target, filepath.Join(r.repo, link)); err != nil {
			t.Fatal(err)
		}
	}
	r.git(r.repo, "add", "-f", "tracked", "dir", "near")
	for _, path := range []string{"tracked", "dir/a.env"} {
		t.Setenv("FORGE_ENV_FILE", path)
		r.forge(0, "run -p task").says("leads outside it")
		same(r, len(starts.one().Variables), 0)
	}
	for path, want := range map[string]string{"near": "A=inside", "own": "A=outside", "own-dir/a.env": "A=outside", file: "A=outside"} {
		t.Setenv("FORGE_ENV_FILE", path)
		r.forge(0, "run -p task")
		same(r, starts.one().Variables, []string{want})
	}
}
