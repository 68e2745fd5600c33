package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/model"
)

// readIgnore returns the ignore patterns that no commit holds. Without them, the agent's own .env
// would be saved, and git would overwrite the user's ignored one with it.
func readIgnore(ctx context.Context, repo git.Runner, commonDir string) string {
	home, _ := os.UserHomeDir()
	global, err := repo.Output(ctx, "config", "--path", "--get", "core.excludesFile")
	if err != nil {
		global = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	}
	if !filepath.IsAbs(global) {
		global = filepath.Join(repo.Dir, global)
	}
	var patterns strings.Builder
	// The last pattern that matches wins, and git ranks the repository's own file higher.
	for _, file := range []string{global, filepath.Join(commonDir, "info", "exclude")} {
		file, _ = filepath.EvalSymlinks(file)
		content := string(readStart(file))
		if len(content) == startSize {
			// Half a pattern could match more than the whole.
			content = content[:strings.LastIndexByte(content, '\n')+1]
		}
		for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns.WriteString(strings.TrimRight(line, "\r\n") + "\n")
			}
		}
	}
	return patterns.String()
}

func (s *Snapshot) takeIgnore(patterns string) {
	if patterns != "" {
		s.Extras = cmp.Or(s.Extras, &model.Extras{})
		s.Extras.Ignore = patterns
	}
}
