package main

import (
	"errors"
	"os"
	"path/filepath"

	"forge/e2e/internal/scripted"
)

// The example is the small repository of the README's transcript and screenshot.
const (
	exampleTask   = "Slug keeps punctuation. Fix it, and open a PR."
	exampleSource = `// Package slug makes URLs from titles.
package slug

import "strings"

// Slug turns "Hello, World!" into "hello-world".
func Slug(title string) string {
	words := strings.Fields(title)
	return strings.ToLower(strings.Join(words, "-"))
}
`
)

func exampleScript() []scripted.Step {
	return []scripted.Step{
		{Bash: `sed -i -e 's/^import "strings"/import (\n\t"strings"\n\t"unicode"\n)/' ` +
			`-e 's/Fields(title)/FieldsFunc(title, func(r rune) bool {\n\t\treturn !unicode.IsLetter(r) \&\& !unicode.IsDigit(r)\n\t})/' slug.go`},
		{Bash: "git commit -am 'Drop punctuation from slugs' && gh pr create --fill --body 'A word is now a run of letters and digits.'"},
		{Text: "Slug now keeps only letters and digits. I opened a PR."},
	}
}

// workOnExample has the agent open a PR on the example, and returns its number.
func (d *demo) workOnExample() (string, error) {
	if err := d.newRepository("slug", "slug.go", exampleSource); err != nil {
		return "", err
	}
	return d.workScripted(exampleTask, exampleScript()...)
}

// newRepository makes one with a single file, and moves the demo there.
func (d *demo) newRepository(name, file, content string) error {
	d.clone = filepath.Join(d.dir, name)
	if _, err := d.output(".", "git", "init", "--quiet", "--initial-branch", "main", d.clone); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(d.clone, file), []byte(content), 0o600); err != nil {
		return err
	}
	return d.git(
		[]string{"config", "user.name", "Me"},
		[]string{"config", "user.email", "me@example.com"},
		[]string{"add", "."},
		[]string{"commit", "--quiet", "--message", "Add " + file})
}

// addOtherWork gives the home page more to show, in a second repository: an approved PR, an agent that waits, and one that works.
func (d demo) addOtherWork() (stop func(), err error) {
	var servers []*scripted.Server
	stop = func() {
		for _, server := range servers {
			server.Close()
		}
	}
	if err := d.newRepository("shop", "README.md", "# Shop\n"); err != nil {
		return stop, err
	}
	number, err := d.workScripted("Say how to run the shop.",
		scripted.Step{Bash: "echo 'Run `npm start`.' >> README.md && git commit -qam 'Say how to run the shop' && gh pr create --fill"})
	if err != nil {
		return stop, err
	}
	if err := errors.Join(d.forge("review", number), d.forge("review", number, "--approve")); err != nil {
		return stop, err
	}
	for task, step := range map[string]scripted.Step{
		"Add a coupon field to the cart":       {Text: "Should a coupon apply before tax, or after?"},
		"Find out why the checkout test hangs": {Bash: "sleep 100"},
	} {
		server, err := scripted.Start([]scripted.Model{{Name: "scripted", Tools: true}}, step)
		if err != nil {
			return stop, err
		}
		servers, d.env = append(servers, server), append(d.env, "FORGE_OLLAMA_URL="+server.URL())
		if err := d.forge("--detach", "--", task); err != nil {
			return stop, err
		}
	}
	return stop, nil
}
