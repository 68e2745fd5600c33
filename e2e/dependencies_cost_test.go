package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// largeManifest has over 30,000 files of dependencies.
const largeManifest = `{"name": "large", "private": true, "scripts": {"test": "jest --no-cache --silent"}, "devDependencies": {
	"jest": "29", "eslint": "9", "typescript": "5", "webpack": "5", "@babel/preset-env": "7", "core-js": "3", "date-fns": "3",
	"rxjs": "7", "lodash": "4", "lodash-es": "4", "react": "18", "react-dom": "18", "@mui/material": "5", "express": "4",
	"@emotion/react": "11", "@emotion/styled": "11", "ramda": "0.30", "es-toolkit": "1"}}`

// largeTest reads many of those files, as a real one does.
const largeTest = `const React = require("react"), server = require("react-dom/server"), {Button} = require("@mui/material");
const {addDays} = require("date-fns"), {sum, range} = require("ramda");
test("renders", () => expect(server.renderToString(React.createElement(Button, null, "Go"))).toContain("Go"));
test("counts", () => expect(addDays(new Date(2020, 0, 1), sum(range(0, 4))).getDate()).toBe(7));
`

// BenchmarkDependencies prints the table of docs/performance.md on set-ups. This machine needs Node and npm.
func BenchmarkDependencies(b *testing.B) {
	const rounds = 7
	table := &figures{b: b}
	defer table.print()
	u := newInstall(b).inRepository(b).with("FORGE_SETUP=auto")
	files := map[string]string{"package.json": largeManifest, ".gitignore": "node_modules\n"}
	for i := range 8 {
		files[fmt.Sprintf("part%d.test.js", i)] = largeTest
	}
	writeFiles(b, u.dir, files)
	// The sandbox gets this machine's release of Node, or the nearest.
	u.sh("npm install --ignore-scripts --no-audit --no-fund; node --version > .nvmrc; git add .; git commit -qm 'Add dependencies'")
	count := number(u.sh("find node_modules -type f | wc -l"))
	table.add("files of dependencies", fmt.Sprintf("%.0f", count), "30000 or more", count >= 30_000)

	u.with("FORGE_SETUP=none").agent(proposeChange, "--name", "maker").exits(0)
	u.installLabel()
	var cold []time.Duration
	for range 3 {
		must(b, os.RemoveAll(u.resultsFolder()))
		u.with("FORGE_SETUP=none").agent("true").exits(0)
		cold = append(cold, u.atRest().timeToAgent())
	}
	table.add("a first session, with the cold install", fmt.Sprintf("%.1f s", median(cold)), "", true)

	image := u.spareImage()
	var floor, later, named, checks, resumes, inside, outside []time.Duration
	const hasThem = "test -f node_modules/ramda/package.json"
	for round := range rounds {
		floor = append(floor, u.staged().timed("docker", "run", "--rm", "--network", "none", image, "true"))
		later = append(later, u.staged().timeToOutput("--agent", "shell", "--", "sh", "-c", hasThem+" && echo started"))
		named = append(named, u.staged().timeToAgent("--name", fmt.Sprint("named-", round)))
		resumes = append(resumes, u.staged().timeToOutput("resume", "maker", "--setup", "auto", "--", "sh", "-c", hasThem+" && echo started"))
		checks = append(checks, u.staged().timed(program, "check", "1", "--check", hasThem))
		// Each run of the tests is the first instruction of its sandbox.
		const timedTests = `TIMEFORMAT=%R; { time npm test >/dev/null 2>&1; } 2>&1`
		inside = append(inside, seconds(u.staged().agent(timedTests).exits(0).out()))
		outside = append(outside, seconds(u.staged().sh(timedTests)))
	}
	var unaided []time.Duration
	for range 3 {
		u.agent("true").exits(0)
		unaided = append(unaided, u.staged().with(noSpare).timed(program, "check", "1", "--check", hasThem))
	}
	row := func(what string, times, of []time.Duration, unit string, most float64) {
		ratio, aim := median(times)/median(of), ""
		if most > 0 {
			aim = fmt.Sprintf("%g x", most)
		}
		table.add(what, fmt.Sprintf("%5.0f ms  %.2f x %s", median(times)*1000, ratio, unit), aim, most == 0 || ratio <= most)
	}
	row("the floor", floor, floor, "the floor", 0)
	row("a later session, to its first instruction", later, floor, "the floor", 2)
	row("  with --name", named, floor, "the floor", 2)
	row("a resume, to its first instruction", resumes, cold, "the cold install", 0.1)
	row("a whole check", checks, cold, "the cold install", 0.1)
	row("  with no spare", unaided, cold, "the cold install", 0)
	row("the tests, outside", outside, outside, "outside", 0)
	row("the tests, inside", inside, outside, "outside", 1.1)
}

func seconds(text string) time.Duration { return time.Duration(number(text) * float64(time.Second)) }

// staged is atRest for a spare that is given dependencies. It waits until their size is steady.
func (u *user) staged() *user {
	u.Helper()
	spare, last := u.atRest().spare(), ""
	eventually(u, "the spare has its dependencies", func() bool {
		before := last
		last = strings.TrimSpace(u.docker("exec", spare, "du", "-s", "/home/agent"))
		return last == before
	})
	return u.atRest()
}
