package bring

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
)

// token is in pieces, so that no scanner takes this file for a leak.
const token = "ghp_" + "Zk3v9QmT1xLr7WbN5cHy" + "2JdP8sFg4AeU6oKi"

func gather(t *testing.T, kinds string, env map[string]string) (Bundle, error) {
	t.Helper()
	claude, err := agent.Find(t.TempDir(), "claude")
	parsed, parseErr := model.ParseOwn(kinds)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	return Gather(claude, parsed, func(name string) string { return env[name] })
}

func paths(h Bundle) (names []string) {
	for _, file := range h.Files {
		names = append(names, strings.TrimPrefix(file.Path, ".claude/"))
	}
	return names
}

func TestProseAndScriptsComeAndCredentialsStay(t *testing.T) {
	home := t.TempDir()
	testenv.WriteTree(t, home, map[string]string{
		"dotfiles/rules.md": "\ufeffBe brief.\r\n", "dotfiles/linked/SKILL.md": "Linked.", "private/notes.md": "quince", "private/login": "quince",
		".claude/.credentials.json": "quince", ".claude/settings.json": "quince", ".claude/skills/good/.git/config": "quince",
		".claude/CLAUDE.md": "-> dotfiles/rules.md", ".claude/skills/linked": "-> dotfiles/linked",
		".claude/commands/team/ship.md": "Connect to postgres://app:${PASSWORD}@db, postgres://postgres:postgres@db or x://user:password@host.\npassword = os.environ[\"P\"]\nThe password: ask for it.", ".claude/skills/good/SKILL.md": "Good.", ".claude/skills/good/bin/run": "#!/bin/sh\n",
	})
	left := map[string]string{ // #nosec G101 -- made up, to be left behind
		".claude/commands/data.json":         "quince",
		".claude/commands/leak.md":           "quince\nUse " + token,
		".claude/commands/login.md":          "-> private/login",
		".claude/commands/private":           "-> private",
		".claude/commands/url.md":            "postgres://app:quince123@db",
		".claude/commands/redis.md":          "redis://:quince$12@db",
		".claude/skills/good/db.sh":          "export PGPASSWORD=quince-horse-battery\n",
		".claude/skills/good/db.py":          `PASSWORD = "quince&3x"`,
		".claude/skills/good/credentials.md": "quince",
		".claude/skills/good/ref.md":         "-> private/notes.md",
		".claude/skills/good/.env":           "quince",
		".claude/skills/good/binary.sh":      "quince\x00",
		".claude/skills/good/config.yaml":    "quince",
		".claude/skills/good/credentials.py": "quince",
		".claude/skills/good/deploy.sh":      "quince -----BEGIN OPENSSH PRIVATE" + " KEY-----",
		".claude/skills/good/huge.md":        strings.Repeat("quince ", maxFile/6),
		".claude/skills/good/id_rsa":         "#!quince",
		".claude/skills/home":                "-> private",
	}
	testenv.WriteTree(t, home, left)
	haul, err := gather(t, "all", map[string]string{"HOME": home})
	want := []string{"CLAUDE.md", "commands/team/ship.md", "skills/good/SKILL.md", "skills/good/bin/run", "skills/linked/SKILL.md"}
	if err != nil || !slices.Equal(paths(haul), want) {
		t.Fatalf("got %q, %v", paths(haul), err)
	}
	if haul.Files[0].Content != "Be brief.\n" || haul.Files[0].Executable || !haul.Files[3].Executable {
		t.Errorf("got %+v", haul.Files)
	}
	if all := fmt.Sprint(haul); strings.Contains(all, "quince") || strings.Contains(all, token) {
		t.Errorf("a secret is in %s", all)
	}
	for name := range left {
		if !slices.ContainsFunc(haul.Left, func(line string) bool { return strings.HasPrefix(line, filepath.Join(home, name)+": ") }) {
			t.Errorf("%s is not named in %q", name, haul.Left)
		}
	}
}

func TestOnlyWhatIsAskedForComes(t *testing.T) {
	home := t.TempDir()
	testenv.WriteTree(t, home, map[string]string{".claude/CLAUDE.md": "a", ".claude/commands/b.md": "b", ".claude/skills/c/SKILL.md": "c", "moved/commands/d.md": "d"})
	fileOf := map[string]string{model.OwnInstructions: "CLAUDE.md", model.OwnCommands: "commands/b.md", model.OwnSkills: "skills/c/SKILL.md"}
	rapid.Check(t, func(r *rapid.T) {
		kinds := rapid.SliceOfN(rapid.SampledFrom([]string{model.OwnInstructions, model.OwnCommands, model.OwnSkills}), 1, 3).Draw(r, "kinds")
		haul, err := gather(t, strings.Join(kinds, ", "), map[string]string{"HOME": home, "CLAUDE_CONFIG_DIR": "relative"})
		for kind, file := range fileOf {
			if err != nil || slices.Contains(paths(haul), file) != slices.Contains(kinds, kind) {
				r.Fatalf("got %q, %v", paths(haul), err)
			}
		}
	})
	if haul, err := gather(t, "none", map[string]string{"HOME": home}); len(haul.Files) > 0 || err != nil {
		t.Errorf("got %q, %v", paths(haul), err)
	}
	haul, err := gather(t, "all", map[string]string{"HOME": home, "CLAUDE_CONFIG_DIR": filepath.Join(home, "moved")})
	if !slices.Equal(paths(haul), []string{"commands/d.md"}) || len(haul.Left) > 0 || err != nil {
		t.Errorf("got %+v, %v", haul, err)
	}
}

func TestTooMuchIsAnError(t *testing.T) {
	home := t.TempDir()
	for i := range maxTotal / maxFile {
		testenv.WriteTree(t, home, map[string]string{fmt.Sprintf(".claude/commands/%d.md", i): strings.Repeat("\n", maxFile)})
	}
	if _, err := gather(t, "all", map[string]string{"HOME": home}); err != nil {
		t.Fatal(err)
	}
	testenv.WriteTree(t, home, map[string]string{".claude/CLAUDE.md": "More."})
	if _, err := gather(t, "all", map[string]string{"HOME": home}); err == nil || !strings.Contains(err.Error(), "2 MiB") {
		t.Errorf("got %v", err)
	}
}
