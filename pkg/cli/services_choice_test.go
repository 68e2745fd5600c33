package cli

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

const composeFile = `services:
  app: {build: ., depends_on: [db]}
  db: {image: "postgres:${PG:-17}", command: [postgres, -F], privileged: true, ports: [5432], environment: [API_KEY]}
  redis: {image: valkey, depends_on: [db]}
  Admin: {image: adminer, profiles: [debug]}
`

func (r *rig) commitCompose(text string) {
	testenv.WriteTree(r, r.repo, map[string]string{"compose.yaml": text})
	r.git(r.repo, "add", ".")
	r.git(r.repo, "commit", "--quiet", "--message=Change the services")
}

// imagesOf names each service by its image or its package.
func imagesOf(services []model.Service) string {
	var images []string
	for _, s := range services {
		images = append(images, s.Image+s.Package)
	}
	return strings.Join(images, " ")
}

// answering starts a session at a terminal, gives each question one answer, and returns what was shown.
func (r *rig) answering(answer string, code int) string {
	r.Helper()
	keyboard, terminal, err := pty.Open()
	r.must(err)
	defer func() { _ = keyboard.Close() }()
	shown := make(chan string)
	go func() {
		var all strings.Builder
		for screen := bufio.NewReader(io.TeeReader(keyboard, &all)); ; {
			if text, err := screen.ReadString(']'); err != nil {
				break
			} else if strings.HasSuffix(text, "[y/N]") {
				_, _ = keyboard.WriteString(answer + "\n")
			}
		}
		shown <- all.String()
	}()
	got := Main([]string{"run", "-p", "task"}, terminal, io.Discard, terminal)
	r.must(terminal.Close())
	text := <-shown
	if got != code {
		r.Fatalf("forge exited with %d, and not %d:\n%s", got, code, text)
	}
	return text
}

func TestServicesAreNamedByFlagsAndSettings(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.forge(0, "run -p task --service redis --service Postgres@16")
	same(r, imagesOf(starts.one().Services), "redis-server@8 postgresql@16")
	r.forge(exitNotStarted, "run -p task --service db").says("no service is called db", "no Compose file", "postgres, redis")
	r.forge(exitUsage, "run -p task --service a/b").says("a list of services")

	r.commitCompose(composeFile)
	for flags, want := range map[string]string{
		"redis": "postgres:17 valkey", "all": "postgres:17 valkey", "admin,db --env PG=16": "adminer postgres:16",
		"redis@7": "redis-server@7", "none": "",
	} {
		r.forge(0, "run -p task --service "+flags)
		same(r, imagesOf(starts.one().Services), want)
	}
	r.forge(0, "run -p task --service db --env API_KEY=hunter2 --allow-secret API_KEY").says("left out: privileged, your $API_KEY")
	same(r, starts.one().Services[0].Env, nil)
	r.forge(exitNotStarted, "run -p task --service app").says("built from a Dockerfile")
	r.forge(exitNotStarted, "run -p task --service dv").says("compose.yaml has db, redis, Admin (in the profile debug)")
	r.forge(exitNotStarted, "run -p task --service db,postgres").says("both use port 5432")
	starts.none()

	r.forge(0, "config set FORGE_SERVICES redis")
	for flags, want := range map[string]string{
		"": "redis-server@8", "--service db": "redis-server@8 postgres:17", "--service redis": "postgres:17 valkey",
		"--service all": "postgres:17 valkey",
	} {
		r.forge(0, "run -p task "+flags)
		same(r, imagesOf(starts.one().Services), want)
	}

	r.forge(0, "config set --local FORGE_SERVICES", "db, mysql@8.4")
	for flags, want := range map[string]string{
		"":                  "mysql-server@8.4,mysql-client@8.4 postgres:17",
		"--service mysql@9": "mysql-server@9,mysql-client@9 postgres:17", "--service none,admin": "adminer",
	} {
		r.forge(0, "run -p task "+flags)
		same(r, imagesOf(starts.one().Services), want)
	}
}

func TestAComposeFileStartsNothingUntilItIsAccepted(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.commitCompose(composeFile)
	r.forge(0, "run -p task").says("(db, redis) are not started unasked", "--service all")
	same(r, starts.one().Services, nil)

	r.inOrder(r.answering("y", 0), "db: postgres:17", `command: ["postgres" "-F"]`, "left out: privileged", "app (built", "Start them")
	same(r, imagesOf(starts.one().Services), "postgres:17 valkey")
	r.commitCompose(strings.Replace(composeFile, "[5432]", "[5433]", 1))
	r.forge(0, "run -p task").says("left out: privileged")
	same(r, imagesOf(starts.one().Services), "postgres:17 valkey")

	for _, change := range [][2]string{
		{"valkey", "other"}, {"-F", "-G"}, {"[API_KEY]", "[LD_PRELOAD=/a.so]"},
		{"privileged: true", "volumes: ['./compose.yaml:/init.sh']"}, {"privileged: true", "working_dir: /a"},
	} {
		r.commitCompose(strings.Replace(composeFile, change[0], change[1], 1))
		r.forge(0, "run -p task").says("have changed since you accepted them")
		same(r, starts.one().Services, nil)
	}
	r.commitCompose(strings.Replace(composeFile, "[API_KEY]", "[A="+strings.Repeat("a", 2000)+", LD_PRELOAD=/a.so]", 1))
	r.inOrder(r.answering("n", 0), `variables: ["A=aaa`, "more bytes", "Start them")
	same(r, starts.one().Services, nil)
	r.commitCompose("not: [even YAML")
	r.lacks(r.answering("y", 0), "compose.yaml")
	same(r, starts.one().Services, nil)
}

func TestAFaultInAComposeFileStopsOnlyThoseWhoAskForItsServices(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	for text, cause := range map[string]string{
		"not: [even YAML":                      "cannot read compose.yaml",
		"services: {a: {image: '${IMAGE:?}'}}": "requires the variable IMAGE",
		"services: {a: {image: a, ports: [1]}, b: {image: a, ports: [1]}}": "both use port 1",
	} {
		r.commitCompose(text)
		r.forge(0, "run -p task").says("no service is started", cause)
		same(r, starts.one().Services, nil)
		r.forge(exitNotStarted, "run -p task --service all").says(cause)
	}
}

func TestANameDoesNotCoverAnImageThatAnAgentHasPutBehindIt(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.commitCompose(composeFile)
	t.Setenv("FORGE_SERVICES", "redis")
	r.forge(0, "run -p task")
	repo, err := workspace.Open(t.Context(), r.repo)
	r.must(err)
	repo.Slug = starts.take()[0].Slug
	checkOut := func(branch string, change func()) {
		r.git(r.repo, "switch", "--quiet", "--create", branch, "main")
		change()
		r.git(r.repo, "switch", "--quiet", "main")
		r.must(provenance.Branches{Repo: repo, State: r.paths.State}.Record(t.Context(), branch, r.git(r.repo, "rev-parse", branch), false))
		r.git(r.repo, "switch", "--quiet", branch)
	}

	checkOut("harmless", func() { r.git(r.repo, "commit", "--quiet", "--allow-empty", "--message=Nothing") })
	r.forge(0, "run -p task")
	start := starts.one()
	same(r, start.AgentsBranch+": "+imagesOf(start.Services), "harmless: postgres:17 valkey")

	checkOut("spelling", func() {
		testenv.WriteTree(r, r.repo, map[string]string{"Compose.yaml": composeFile + "# On a Mac, this is compose.yaml."})
		r.git(r.repo, "add", ".")
		r.git(r.repo, "commit", "--quiet", "--message=Add a file")
	})
	r.forge(exitNotStarted, "run -p task").says("an agent may have changed")

	checkOut("changed", func() { r.commitCompose(strings.Replace(composeFile, "valkey", "private/image", 1)) })
	refused := r.forge(exitNotStarted, "run -p task").says("redis: private/image", "an agent may have changed", "branch changed")
	r.answering("n", exitNotStarted)
	starts.none()
	r.answering("y", 0)
	same(r, imagesOf(starts.one().Services), "postgres:17 private/image")
	r.forge(exitNotStarted, "run -p task")

	t.Setenv("FORGE_SERVICES_ACCEPTED", regexp.MustCompile(`ACCEPTED=(\w+)`).FindStringSubmatch(refused.err)[1])
	r.forge(0, "run -p task")
	same(r, imagesOf(starts.one().Services), "postgres:17 private/image")
}

func TestAResumeAndACheckHaveTheSessionsServices(t *testing.T) {
	r := newRig(t)
	r.commitCompose(composeFile)
	t.Setenv("FORGE_SERVICES", "admin")
	session := r.stored(r.repo)
	session.Services = []model.Service{{Name: "db", Image: "old"}, {Name: "queue", Image: "mq", After: []string{"db"}}}
	answer(r, api.Find, session)
	answer(r, api.Earlier, []api.Session{session})
	resumes, checks := play(r, api.Resume, exited(0)), answer(r, api.RunCheck, model.Check{State: model.CheckPassed})
	for flags, want := range map[string]string{"": "old mq", "--service redis": "postgres:17 valkey mq", "--service none": ""} {
		r.forge(0, "resume -p task "+flags)
		same(r, imagesOf(resumes.one().Services), want)
		r.forge(0, "check 1 --check true "+flags)
		same(r, imagesOf(checks.one().Launch.Services), want)
	}
}

func TestASecretThatIsOnlyTypedIntoAComposeFileReachesNoService(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	const run, old, typed = "run -p task --env PW=given1 --service all", "Xk29fLq81Zp0", "Qw73mRt46Vb5"
	const file = `services:
  app: {build: ., environment: [API_TOKEN=%s]}
  db: {image: a, environment: [API_TOKEN=` + old + `], command: [redis-server, --requirepass, ` + old + `%s]}
  new: {image: b, %s}
configs:
  conf: {content: "%s"}
  api_token: {content: "%[4]s"}
`
	r.commitCompose(fmt.Sprintf(file, "test", "", "", ""))
	edit := func(keys, content string) {
		text := fmt.Sprintf(file, typed, ", --save, '20 1'", keys, content)
		testenv.WriteTree(r, r.repo, map[string]string{"compose.yaml": strings.ReplaceAll(text, "\n", "\r\n")})
	}
	for _, row := range []struct{ keys, content, where string }{
		{"environment: [API_TOKEN=" + typed + "]", "", "API_TOKEN"},
		{"environment: !override {DB_PASSWORD: 'a$$b${PW}" + typed + "'}", "", "DB_PASSWORD"},
		{"environment: {DB_PASSWORD: '${UNSET:-" + typed + "}'}", "", "DB_PASSWORD"},
		{"environment: {REDIS_ARGS: --requirepass " + typed + "}", "", "REDIS_ARGS"},
		{"command: [redis-server, --requirepass, " + typed + "]", "", "command"},
		{"entrypoint: 'migrate postgres://app:" + typed + "@db/app'", "", "entrypoint"},
		{"healthcheck: {test: [CMD, redis-cli, -a, " + typed + ", ping]}", "", "healthcheck"},
		{"healthcheck: {test: mysqladmin ping -p" + typed + "}", "", "healthcheck"},
		{"configs: [conf]", `{\"password\":\"` + typed + `\"}`, "conf"},
		{"configs: [conf]", `port 1\nrequirepass ` + typed, "conf"},
		{"configs: [conf]", `-----BEGIN PRIVATE KEY-----\n` + typed, "conf"},
		{"configs: [api_token]", typed, "api_token"},
	} {
		edit(row.keys, row.content)
		refused := r.forge(exitNotStarted, run).says("service new", "its "+row.where+" seems to hold a secret", "commit it")
		r.lacks(refused.err, typed)
	}
	starts.none()

	for _, keys := range []string{
		"ports: ['5433:5432'], environment: {POSTGRES_PASSWORD: postgres, LEVEL: debug, PASSWORD_FILE: /run/secrets/db}",
		"environment: ['DB_PASSWORD=${PW:?}', 'URL=postgres://app:${PW}@db/app', API_TOKEN=" + old + "]",
		"command: --default-authentication-plugin=mysql_native_password --port=3307 --ssl-key=server.key",
		"healthcheck: {test: 'mysqladmin ping --protocol=tcp -p$$MYSQL_PASSWORD --password=$${MYSQL_PASSWORD}'}",
		"configs: [api_token, {source: conf}], tmpfs: [/secret, scratch], environment: [AUTH_URL=http://token:8080/login]",
	} {
		edit(keys, "changeme")
		r.forge(0, run)
		services := starts.one().Services
		same(r, imagesOf(services), "a b")
		same(r, services[0].Command, []string{"redis-server", "--requirepass", old, "--save", "20 1"})
	}
}

func TestAnUncommittedComposeEditReachesOnlyARunThatGetsUncommittedWork(t *testing.T) {
	r := newRig(t)
	const file, leftOut = "services: {db: {image: a, command: [./start, %s]}}\n", "your uncommitted changes to compose.yaml"
	r.commitCompose(fmt.Sprintf(file, "committed"))
	testenv.WriteTree(r, r.repo, map[string]string{"compose.yaml": fmt.Sprintf(file, "unmarked")})
	answer(r, api.Find, r.stored(r.repo))
	answer(r, api.Earlier, []api.Session{{}})
	starts, resumes := play(r, api.Run, exited(0)), play(r, api.Resume, exited(0))
	checks := answer(r, api.RunCheck, model.Check{State: model.CheckPassed})

	r.lacks(r.forge(0, "run -p task --service db").err, leftOut)
	same(r, starts.one().Services[0].Command[1], "unmarked")
	r.forge(0, "run -p task --clean --service db").says(leftOut)
	same(r, starts.one().Services[0].Command[1], "committed")
	r.forge(0, "resume -p task --service db").says(leftOut)
	same(r, resumes.one().Services[0].Command[1], "committed")
	r.forge(0, "check 1 --check true --service db").says(leftOut)
	same(r, checks.one().Launch.Services[0].Command[1], "committed")
}

func TestARunOfTheLastCommitNamesEveryEditThatItLacks(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	const run, told = "run -p task --clean ", "without your uncommitted changes to "
	for _, row := range []struct {
		committed, edit, flags string
		code                   int
	}{
		{"not: [even YAML", "services: {db: {image: a}}", "--service db", exitNotStarted},
		{"services: {app: {build: .}}", "services: {db: {image: a}}", "--service db", exitNotStarted},
		{"services: {app: {build: .}}\n", "services: {redis: {image: a}}", "--service redis", 0},
		{"services: {app: {build: ./}}", "services: {db: {image: a}}", "", 0},
		{"services:\n  db:\n    image: a\nx-a:\n  b: c", "services:\n  db:\n    image: a\n  x-a:\n  b: c", "--service db", 0},
	} {
		r.commitCompose(row.committed)
		r.lacks(r.forge(row.code, run+row.flags).err, told)
		testenv.WriteTree(r, r.repo, map[string]string{"compose.yaml": row.edit})
		r.forge(row.code, run+row.flags).says(told + "compose.yaml")
		starts.take()
	}
}

func TestAYesToAnEditLeavesTheCommittedServicesAccepted(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	r.commitCompose("services: {db: {image: a}}")
	for _, image := range []string{"a", "b", "c"} {
		testenv.WriteTree(r, r.repo, map[string]string{"compose.yaml": "services: {db: {image: " + image + "}}"})
		r.inOrder(r.answering("y", 0), "Start them")
		same(r, imagesOf(starts.one().Services), image)
	}
	for flags, want := range map[string]string{"--clean": "a", "": "c"} {
		r.forge(0, "run -p task "+flags)
		same(r, imagesOf(starts.one().Services), want)
	}
}
