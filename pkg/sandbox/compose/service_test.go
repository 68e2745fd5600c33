package compose

import (
	"fmt"
	"strings"
	"testing"

	"forge/pkg/model"
)

const usualFile = `version: "3.8"
x-quiet: &quiet
  restart: always
  logging: {driver: json-file}
  labels: ["a=${UNUSED:?}"]
services:
  db:
    <<: *quiet
    image: postgres:${PG:-17}  # the version
    container_name: shop-db
    hostname: db
    networks:
      back: {aliases: [postgres]}
    command: postgres -c "log_line_prefix=%m "
    working_dir: /tmp
    environment:
      POSTGRES_PASSWORD: pa$$word
      FSYNC: False
      WORKERS: 4
    ports: ["127.0.0.1:15432:5432", 8008]
    expose: ["5432", 9187]
    volumes:
      - data:/var/lib/postgresql/data
      - /scratch
      - ./db/init.sql:/docker-entrypoint-initdb.d/init.sql:ro
      - {type: bind, source: db, target: /seed/}
    tmpfs: /run:size=1m
    configs: [{source: motd, target: /etc/motd}]
    secrets: [password]
    healthcheck:
      test: |
        pg_isready
      interval: 2s
      timeout: 1500ms
      retries: 5
      start_period: 10s
volumes:
  data:
networks:
  back:
configs:
  motd: {content: hello}
secrets:
  password: {file: ./db/password.txt}
`

func usualFiles(text string) files {
	return files{"compose.yaml": text, "db/init.sql": "select 1", "db/password.txt": "dev"}
}

func TestAUsualFileHoweverItIsSaved(t *testing.T) {
	want := model.Service{
		Name: "db", Aliases: []string{"postgres", "shop-db"}, Image: "postgres:17", Dir: "/tmp",
		Command:  []string{"postgres", "-c", "log_line_prefix=%m "},
		Env:      []string{"FSYNC=false", "POSTGRES_PASSWORD=pa$word", "WORKERS=4"},
		Ports:    []model.ServicePort{{Target: 5432, Published: 15432}, {Target: 8008}, {Target: 9187}},
		Health:   &model.HealthCheck{Command: []string{"/bin/sh", "-c", "pg_isready\n"}, Seconds: 28},
		Writable: []string{"/run", "/scratch", "/var/lib/postgresql/data"},
		Files: []model.ServiceFile{
			{Source: "db/init.sql", Target: "/docker-entrypoint-initdb.d/init.sql"}, {Source: "db", Target: "/seed", IsDir: true},
			{Content: "hello", Target: "/etc/motd"}, {Source: "db/password.txt", Target: "/run/secrets/password"},
		},
	}
	for name, text := range map[string]string{
		"clean": usualFile, "CRLF": strings.ReplaceAll(usualFile, "\n", "\r\n"), "BOM": "\ufeff" + usualFile,
		"UTF-16":  "\xff\xfe" + strings.Join(strings.Split(usualFile, ""), "\x00") + "\x00",
		"markers": "---\n" + usualFile + "---\n# nothing\n",
	} {
		t.Run(name, func(t *testing.T) {
			project := mustRead(t, usualFiles(text))
			got, leftOut := chosen(t, project, "db")
			same(t, got, want)
			same(t, leftOut, "")
			same(t, project.LeftOut, nil)
		})
	}
}

func TestAnEmptyCommandIsNotTheImages(t *testing.T) {
	for keys, want := range map[string][]string{`entrypoint: ""`: {}, "entrypoint: []": {}, "entrypoint: null": nil, "entrypoint: [a, 1]": {"a", "1"}} {
		got, _ := chosen(t, mustRead(t, db(keys)), "db")
		same(t, got.Entrypoint, want)
	}
}

func TestHealthChecks(t *testing.T) {
	for keys, want := range map[string]*model.HealthCheck{
		"test: [CMD, a, b]":                         {Command: []string{"a", "b"}, Seconds: 180},
		"test: [CMD-SHELL, a || b], retries: 1":     {Command: []string{"/bin/sh", "-c", "a || b"}, Seconds: 60},
		"test: [CMD, a], retries: 9999999999999999": {Command: []string{"a"}, Seconds: 600},
		"test: [NONE]":                              {},
		"test: [CMD, a], disable: true":             {},
		"interval: 5s":                              nil,
	} {
		got, _ := chosen(t, mustRead(t, db("healthcheck: {"+keys+"}")), "db")
		same(t, got.Health, want)
	}
}

func TestWhatWouldBreakTheSealIsLeftOutAndNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"privileged: true": "privileged", "cap_add: [SYS_ADMIN]": "cap_add", "devices: [/dev/kvm]": "devices",
		"network_mode: host": "network_mode", "pid: host, ipc: host": "ipc; pid", "user: root": "user", "user: 0": "user",
		"security_opt: ['seccomp:unconfined']": "security_opt", "extra_hosts: ['a:host-gateway']": "extra_hosts",
		"use_api_socket: true": "use_api_socket", "volumes_from: [a]": "volumes_from", "post_start: [{command: a}]": "post_start",
		"not_invented_yet: 1": "not_invented_yet", `"a\e[2J\nb": 1`: `a\x1b[2J\x0ab`, "build: .": "build",
		"volumes: ['/var/run/docker.sock:/var/run/docker.sock']": "the mount of /var/run/docker.sock (it is outside the repository)",
		"volumes: ['~/.aws:/aws']":                               "the mount of ~/.aws (it is outside the repository)",
		"volumes: ['./a/../..:/up']":                             "the mount of .. (it is outside the repository)",
		"volumes: [{type: image, source: a, target: /a}]":        "the image mount at /a",
		"ports: ['53:53/udp']":                                   "port 53/udp",
		"hostname: 'a b'":                                        `the host name "a b"`,

		"privileged: false, user: 1000, cap_add: [], network_mode: bridge, x-mine: 1, cap_drop: [ALL], shm_size: 1g": "",
	} {
		got, leftOut := chosen(t, mustRead(t, db(keys)), "db")
		same(t, got, model.Service{Name: "db", Image: "pg"})
		same(t, leftOut, want)
	}
}

func TestAnUntrackedFolderStartsEmpty(t *testing.T) {
	content := db("volumes: ['./data:/a', './absent:/b', './kept:/c', './key.pem:/key.pem', '${PWD}/conf:/conf']")
	content["data/base"], content["kept/.gitkeep"], content["key.pem"], content["conf/a"] = "untracked", "", "untracked", ""
	got, leftOut := chosen(t, mustRead(t, content), "db")
	same(t, got.Writable, []string{"/a", "/b", "/c"})
	same(t, got.Files, []model.ServiceFile{{Source: "conf", Target: "/conf", IsDir: true}})
	same(t, strings.Count(leftOut, "git does not track it"), 4)
}

func TestVariablesAreOnlyThoseGiven(t *testing.T) {
	t.Setenv("MINE", "leak")
	content := db(`env_file: [a.env, {path: raw.env, format: raw}], environment: ["A=${MINE}", MINE, "B=${MINE:-usual}", "C=$GIVEN", GIVEN, OVER=2, UNSET]`)
	content["a.env"] = "# note\rUNSET=1\nOVER=1\r\nexport D=\"x\r\n${OVER}\"\r\n\r\nE=$MINE${GIVEN}\r\nMINE"
	content["raw.env"], content[".env"] = `F="$A"`, "MINE=leak"
	project := mustRead(t, content, "GIVEN=g")
	got, leftOut := chosen(t, project, "db")
	same(t, got.Env, []string{"A=", "B=usual", "C=g", "D=x\n1", "E=g", `F="$A"`, "GIVEN=g", "OVER=2"})
	same(t, leftOut, "your $MINE; your $UNSET")
	same(t, project.LeftOut, []string{"the variables of .env (--env-file gives them)"})
}

func TestABadServiceMattersOnlyIfItIsChosen(t *testing.T) {
	for keys, want := range map[string]string{
		"image: a, environment: ['A=${KEY:?set it}']": "`--env KEY=VALUE`",
		"image: a, command: 'echo ${'":                "should be $$",
		"build: .":                                    "built from a Dockerfile",
		"ports: [1]":                                  "it has no image",
		"image: 'A b'":                                "is not an image's name",
		"image: 'a:${TAG}'":                           "Left out: your $TAG",
		"image: a, depends_on: [gone]":                "gone of compose.yaml, which bad needs, cannot run: the file has no such service",
		"image: a, depends_on: [bad]":                 "cycle: bad → bad",
		"image: a, depends_on: [[1]]":                 "wrong form",
		"image: a, extends: bad":                      "cycle",
		"extends: gone":                               `extends "gone"`,
		"image: a, ports: [7437]":                     "forge's own",
		"image: a, ports: ['x:y']":                    "invalid",
		"image: a, ports: [{target: 70000}]":          "1 to 65535",
		"image: a, expose: ['1-65535']":               "over 64 ports",
		"image: a, healthcheck: {test: [a, b]}":       "CMD-SHELL",
		"image: a, healthcheck: {interval: soon}":     "soon",
		"image: a, secrets: [gone]":                   "not among the file's secrets",
		"image: a, tmpfs: /proc/a":                    "cannot have a volume",
		`image: a, command: "\0"`:                     "not text",
		"image: a, env_file: compose.yaml/..":         "not a plain file",
	} {
		t.Run(keys, func(t *testing.T) {
			project := mustRead(t, files{"compose.yaml": "services:\n  good: {image: a}\n  bad: {" + keys + "}"})
			chosen(t, project, "good")
			_, err := project.Choose("bad")
			refuses(t, err, "compose.yaml", want)
		})
	}
	_, err := mustRead(t, files{"compose.yaml": "services: {a/b: {image: a}}"}).Choose("a/b")
	refuses(t, err, "cannot be a service's host name")
}

func TestAFileThatCannotBeRead(t *testing.T) {
	bomb, doubling, many := "x-0: &a0 [a]\n", "A=aa\n"+strings.Repeat("A=$A$A\n", 99), "services:\n"
	for i := range 20 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for i := range maxDefined + 1 {
		many += fmt.Sprintf("  s%d: {image: a}\n", i)
	}
	for _, row := range []struct{ text, want string }{
		{"services:\n\tdb: 1", "line 2"},
		{"- a", "not a mapping"},
		{"services: {a: 1, a: 2}", "twice"},
		{"x-a: &a [*a]", "contains itself"},
		{bomb, "expands to too much"},
		{many, "over 200 services"},
		{strings.Repeat("#", maxFileSize+1), "larger than 512 KiB"},
		{db("command: '" + strings.Repeat("${A:-a}", 9999) + "'")["compose.yaml"], "expands to too much"},
		{db("command: " + strings.Repeat("a", 200<<10))["compose.yaml"], "expands to too much"},
		{db("entrypoint: [" + strings.Repeat("a,", 9999) + "]")["compose.yaml"] + strings.Repeat("---\nservices: {db: {}}\n", 999), "expands to too much"},
		{db("env_file: doubling.env")["compose.yaml"], "expands to too much"},
	} {
		_, err := read(writeWorktree(t, files{"compose.yaml": row.text, "doubling.env": doubling}), "compose.yaml", nil)
		refuses(t, err, "cannot read compose.yaml", row.want, "--service none")
	}
}
