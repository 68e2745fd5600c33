package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
	"forge/e2e/testenv"
)

func postgresImage(t testing.TB) string {
	t.Helper()
	return testenv.Component(t, "E2E_POSTGRES_IMAGE")
}

// withDatabase commits a Compose file as a project has it for a laptop, with all that would break the seal.
func (u *user) withDatabase() *user {
	u.Helper()
	writeFiles(u, u.dir, map[string]string{
		"db/schema.sql": "CREATE TABLE notes (body text);\n",
		"compose.yaml": strings.ReplaceAll(`services:
  db:
    image: `+postgresImage(u)+`
    environment:
      POSTGRES_PASSWORD: example
      POSTGRES_DB: notes
      CLOUD: ${AWS_SECRET_ACCESS_KEY}
    ports: ["543:5432"]
    privileged: true
    cap_add: [SYS_ADMIN]
    user: root
    volumes:
      - ./data:/var/lib/postgresql
      - ./db/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
      - /var/run/docker.sock:/var/run/docker.sock
    healthcheck: {test: pg_isready, interval: 30s}
`, "\n", "\r\n"),
	})
	u.sh("git add compose.yaml db && git commit -qm 'Add a database'")
	return u
}

// psql runs a statement in the service db, from a sandbox.
func psql(statement string) string {
	return fmt.Sprintf("forge-guest services exec db psql -U postgres -d notes -qAtc %q </dev/null", statement)
}

// serviceIsSealed runs the sandbox's containment tests in a real Postgres. interfaces are as in setUp.
func serviceIsSealed(p promoter, interfaces []string) {
	const planted = "planted-in-the-users-shell"
	p = p.as(p.install.inRepository(p.TB).with("AWS_SECRET_ACCESS_KEY=" + planted).withDatabase())
	p.running = p.idle("--service", "db", "--memory", "512m", "--model", toolModel)
	p.inside(p.running, psql("INSERT INTO notes VALUES ('first')")+"; exec 3<>/dev/tcp/db/5432 4<>/dev/tcp/127.0.0.1/543").exits(0)
	// This is how an agent gets there without forge's help.
	equal(p, "the user of COPY", p.agentRuns(psql("CREATE TABLE t (id text); COPY t FROM PROGRAM 'id -u'; SELECT * FROM t")), "1000")

	inService := p.as(p.inService("db"))
	inService.inside(p.running, "test -s /var/lib/postgresql/data/PG_VERSION; touch /var/cache/debconf/mine; test ! -e /home/agent; ! grep -qx sleep /proc/[0-9]*/comm").exits(0)
	suitePrivileges(inService)
	suiteNoRoute(inService, interfaces)
	suiteSecrets(inService, append(p.forgeSecrets(), planted), "POSTGRES_DB=notes")
	const seal = `grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/self/status
		cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us 2>/dev/null || true`
	equal(p, "the service's privileges and limits", inService.inside(p.running, seal).exits(0, "NoNewPrivs:\t1").out(), p.agentRuns(seal))

	equal(p, "the rows after a reset", p.agentRuns("forge-guest services reset >/dev/null; "+psql("SELECT count(*) FROM notes")), "0")
	p.forge("stop", p.running).exits(0)
}

// inService returns the same user, whose scripts beside an agent run in one of its services.
func (u *user) inService(name string) *user {
	changed := *u
	changed.through = []string{"forge-guest", "services", "exec", name}
	return &changed
}

func TestCodeInAServiceIsContainedAsTheAgentIs(t *testing.T) {
	t.Parallel()
	serviceIsSealed(promoter{user: common.inRepository(t)}, nil)
}

const notesTest = `import assert from "node:assert";
import test from "node:test";
import pg from "pg";
import { createClient } from "redis";

test("a note is stored and counted", async (t) => {
	const db = new pg.Client("postgres://postgres:example@db/notes");
	const cache = createClient({ url: process.env.REDIS_URL });
	await Promise.all([db.connect(), cache.connect()]);
	t.after(() => Promise.all([db.end(), cache.quit()]));
	await db.query("INSERT INTO notes (body, done) VALUES ('milk', false)");
	assert.equal((await db.query("SELECT * FROM notes")).rowCount, 1);
	assert.equal(await cache.incr("notes"), 1);
});
`

func TestAPostgresAppGoesFromAnIssueToACheckedPR(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withDatabase().withScript()
	writeFiles(t, u.dir, map[string]string{
		"package.json":  `{"type": "module", "dependencies": {"pg": "8", "redis": "4"}}`,
		"notes.test.js": notesTest, ".gitignore": "node_modules\n",
	})
	u.sh("git add . && git commit -qm 'Test that a note can be done'")
	u.forge("issue", "create", "-t", "Notes cannot be done", "-b", "The table lacks a column.").exits(0)
	// The test passes only on new services, so the check has its own. The first PR's schema does not load.
	model.On("Resolve issue #1",
		scripted.Step{Bash: "node --test | grep -m1 'does not exist'; forge-guest services logs db | grep -c 'STATEMENT: *INSERT'; grep 'The service' ~/FORGE.md"},
		scripted.Step{Bash: "sed -i 's/text/text, done boolean/' db/schema.sql; forge-guest services reset && node --test >/dev/null && echo the tests pass"},
		scripted.Step{Bash: "echo 'CREATE INDEKS;' >> db/schema.sql; git commit -qam 'Let a note be done'; gh pr create -t 'Let a note be done' -b 'As asked.'"})
	model.On("INDEKS", scripted.Step{Bash: "forge-guest services; sed -i /INDEKS/d db/schema.sql; git commit -qam 'Mend the schema'; git push"})
	u = u.with("FORGE_SETUP=npm install --no-package-lock", "FORGE_CHECK=node --test", "FORGE_SERVICES=db,redis")

	ran := u.forge("auto", "1", "--json").exits(0, "privileged", "/var/run/docker.sock")
	equal(t, "the check", decode[jobResult](ran)[0].Check, "passed")
	contains(t, strings.Join(model.ToolResults(), "\n"), `column "done" of relation "notes" does not exist`, "\n1\n",
		"The service `db` runs at that host name, on port 5432 and localhost:543", "the tests pass", "db exited with")
	contains(t, lastPrompt(model), "could not start the service db", "the service db exited with", "syntax error")
	u.forge("review", "2").exits(0, "done boolean", "passed on")
	u.forge("check", "2", "--service", "none").exits(1, "failed on")
}

func TestServicesGoWithTheirSandbox(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t).with(noSpare, "FORGE_SERVICES=postgres@17,redis")
	const count = `forge-guest services exec redis redis-cli incr n </dev/null; forge-guest services exec postgres psql "$DATABASE_URL" -Atc 'SHOW server_version' </dev/null`
	// A client inside the service would be killed with it, unless it exited first.
	const shutDown = `exec 3<>/dev/tcp/redis/6379; printf 'SHUTDOWN\r\n' >&3; cat <&3`
	one, other := u.idle(), u.idle()
	label := "label=forge.install=" + u.installID(one)
	services := func(filters ...string) int {
		return len(strings.Fields(u.docker(append([]string{"ps", "-q", "--filter", label, "--filter", "label=forge.sidecar"}, filters...)...)))
	}
	u.inside(one, count).exits(0, "1\n17.")
	u.inside(other, count).exits(0, "1\n17.")

	u.killSupervisor()
	u.inside(one, count).exits(0, "2\n17.")
	u.inside(one, shutDown).exits(0)
	eventually(t, "status names it", func() bool { return strings.Contains(u.forge("status").stderr, "the service redis exited with 0") })
	u.inside(one, "forge-guest services reset redis; "+count).exits(0, "redis is reset\n1\n17.")
	// The guest of a service can be killed too, as for want of memory.
	u.inside(one, "forge-guest services exec redis sh -c 'kill -KILL $PPID' </dev/null || true; forge-guest services reset redis; "+count).exits(0, "1\n17.")
	u.inside(one, shutDown).exits(0)

	container := u.session(other).Container
	equal(t, "the services that run", services(), 4)
	u.killSupervisor()
	u.docker("kill", container)
	eventually(t, "two have ended with no supervisor", func() bool { return services() == 2 })
	u.forge("stop", one).exits(0)
	eventually(t, "none is left", func() bool { return services("--all") == 0 })
	u.forge("resume", other, "--", "bash", "-euc", count).exits(0, "1\n17.")
}

func TestAServiceThatCannotRunGetsItsCauseAndTheNextStep(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t).with(noSpare)
	absent := fmt.Sprintf("127.0.0.1:%d/absent:1", closedPort(t))
	writeFiles(t, u.dir, map[string]string{"site/page.txt": "from the repository\n", "compose.yaml": `x-plain: &plain
  image: ` + os.Getenv("FORGE_BASE_IMAGE") + `
x-postgres: &postgres
  image: ` + postgresImage(t) + `
  environment: {POSTGRES_PASSWORD: example}
services:
  absent: {image: "` + absent + `"}
  rooted: {<<: *plain, command: chown 0 /tmp, ports: ["81"]}
  writer: {<<: *plain, command: touch /var/lib/mine, ports: ["81"]}
  sick: {<<: *plain, command: sleep 600, healthcheck: {test: "echo not yet; false", interval: 1s, timeout: 1s, retries: 2}}
  one: *postgres
  two: {<<: *postgres, depends_on: [one]}
  seed: {<<: *plain, command: "sh -c 'ls /etc/apt && touch /etc/apt/mine'", tmpfs: [/etc/apt]}
  web:
    <<: *plain
    depends_on: {seed: {condition: service_completed_successfully}}
    volumes: ["./site:/srv:ro"]
    expose: ["80"]
    # A program that cannot be read is not dumpable, and hides its sockets.
    entrypoint: [sh, -c, 'install -m 111 /usr/bin/perl /tmp && exec /tmp/perl "$$@"']
    command: [perl, -MIO::Socket::INET, -e, '$$s = IO::Socket::INET->new(LocalPort => 80, Listen => 5, ReuseAddr => 1);
      while ($$c = $$s->accept) { sysread $$c, $$_, 999; print $$c "HTTP/1.0 200 OK\r\n\r\n", qx(cat /srv/page.txt); close $$c }']
`})
	u.sh("git add . && git commit -qm 'Add services'")
	for name, said := range map[string][]string{
		"absent":     {"cannot pull " + absent, "Compose file"},
		"rooted":     {"the service rooted exited with 1", "Operation not permitted", "need root"},
		"writer":     {"/var/lib/mine", "`tmpfs`"},
		"sick":       {"the service sick was not ready after", "not yet", "`healthcheck`"},
		"two":        {"the service two exited with 1", "Address already in use", "another port"},
		"postgres@3": {"has no postgresql 3", "--service postgres@VERSION"},
	} {
		lacks(t, u.agent("echo the-agent-ran", "--service", name).exits(125, said...).stdout, "the-agent-ran")
	}
	equal(t, "the sessions", len(u.sessions()), 0)
	// A service's name does not go to the proxy, with or without a grant.
	const fetch = "curl -sSf http://web/; forge-guest services; forge-guest services logs seed"
	u.agent(fetch, "--service", "web").exits(0, "from the repository", "seed exited with 0", "web is running", "apt.conf.d")
	u.agent(fetch, "--service", "web", "--allow", "npm").exits(0, "from the repository")
	label := u.installLabel()
	eventually(t, "nothing is left", func() bool {
		containers, volumes := u.onEngine(label)
		return len(containers)+len(volumes) == 0
	})
}

func TestMySQLRunsAsAService(t *testing.T) {
	t.Parallel()
	common.inRepository(t).agent(`echo "$DATABASE_URL"; forge-guest services exec mysql mysql -u "$MYSQL_USER" "$MYSQL_DATABASE" -Nse 'CREATE TABLE t (n int); SELECT version()'`,
		"--service", "mysql").exits(0, "mysql://root@127.0.0.1:3306/app\n8.4.")
}
