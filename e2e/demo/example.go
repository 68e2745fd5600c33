package main

import (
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
	d.clone = filepath.Join(d.dir, "slug")
	if _, err := d.output(".", "git", "init", "--quiet", "--initial-branch", "main", d.clone); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(d.clone, "slug.go"), []byte(exampleSource), 0o600); err != nil {
		return "", err
	}
	err := d.git(
		[]string{"config", "user.name", "Me"},
		[]string{"config", "user.email", "me@example.com"},
		[]string{"add", "."},
		[]string{"commit", "--quiet", "--message", "Add Slug"})
	if err != nil {
		return "", err
	}
	return d.workScripted(exampleTask, exampleScript()...)
}
