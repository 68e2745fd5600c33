package inspect

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"forge/pkg/text/ui"
)

type pathClass struct {
	kind    Kind
	what    string
	pattern *regexp.Regexp
}

var pathClasses = sync.OnceValue(func() []pathClass {
	return []pathClass{
		{Workflow, "CI workflow", pathPattern(`
			/.github/workflows /.github/actions action.yml action.yaml
			/.gitea/workflows /.gitea/actions /.forgejo/workflows /.forgejo/actions
			*.gitlab-ci.yml *.gitlab-ci.yaml /.gitlab/ci /.circleci /.travis.yml /.buildkite /buildkite.yml /buildkite.yaml
			Jenkinsfile Jenkinsfile.* *.jenkinsfile azure-pipelines*.yml azure-pipelines*.yaml /.azure-pipelines /.azuredevops
			/bitbucket-pipelines.yml /.drone.* /.woodpecker /.woodpecker.* /appveyor.yml /.appveyor.yml /.cirrus.*
			/.semaphore /.teamcity /.tekton /codemagic.yaml /bitrise.yml cloudbuild.yml cloudbuild.yaml buildspec.yml buildspec.yaml`)},
		{Hook, "hook or automatic task", pathPattern(`
			.git .githooks .git-hooks .hooks .husky .huskyrc* husky.config.* .pre-commit-config.* .pre-commit-hooks.*
			lefthook.* lefthook-local.* .lefthook* .overcommit.yml .simple-git-hooks.* .lintstagedrc* lint-staged.config.*
			.envrc .envrc.* mise.toml mise.*.toml .mise.toml .mise.*.toml .pnpmfile.cjs
			.vscode/tasks.json .vscode/settings.json .vscode/launch.json *.code-workspace .zed/tasks.json .zed/settings.json
			.idea/workspace.xml .idea/startup.xml .idea/watcherTasks.xml .idea/runConfigurations
			.exrc .nvim.lua .nvimrc .dir-locals.el .devcontainer .devcontainer.json .gitpod.yml`)},
		{AgentConfig, "agent instructions or config", pathPattern(`
			CLAUDE.md CLAUDE.local.md .claude .claude.json .claude-plugin AGENT.md AGENTS.md AGENTS.*.md .agents SKILL.md
			.mcp.json mcp.json .vscode/mcp.json .cursor* .codex GEMINI.md .gemini QWEN.md .qwen
			copilot-instructions.md .github/copilot-instructions.md .github/instructions .github/prompts .github/agents
			.github/chatmodes .github/skills .github/hooks *.instructions.md *.prompt.md
			opencode.json opencode.jsonc .opencode .aider* .windsurf* .clinerules .roo .roorules* .roomodes .kilocode
			.continue .kiro .junie .amazonq .goosehints .openhands CRUSH.md crush.json .crush.json`)},
		{Hook, "git-lfs settings", pathPattern(`/.lfsconfig`)},
		{Submodule, "submodule list", pathPattern(`.gitmodules`)},
		{Lockfile, "lockfile", pathPattern(`
			*.lock *.lockb *.lockfile *.lock.json *.lock.hcl package-lock.json npm-shrinkwrap.json pnpm-lock.yaml
			go.sum go.work.sum Package.resolved pylock.toml pylock.*.toml conda-lock.yml cabal.project.freeze Manifest.toml`)},
	}
})

// pathPattern matches the named files and directories in any letter case, at any depth unless a name starts with a slash.
// It also matches a name's parent: a symlink or submodule there supplies the name.
func pathPattern(names string) *regexp.Regexp {
	var choices []string
	for name := range strings.FieldsSeq(names) {
		name, rooted := strings.CutPrefix(name, "/")
		start := "/"
		if rooted {
			start = "^/"
		}
		name = regexp.QuoteMeta(name)
		choices = append(choices, start+name+"/")
		if parent, _, nested := strings.Cut(name, "/"); nested {
			choices = append(choices, start+parent+"/$")
		}
	}
	return regexp.MustCompile("(?i)" + strings.ReplaceAll(strings.Join(choices, "|"), `\*`, "[^/]*"))
}

// classify returns the classes that path is in, under the spellings that macOS and Windows take for the same file.
func classify(path string) []pathClass {
	path = strings.Map(func(r rune) rune {
		if ui.Invisible(r) {
			return -1
		}
		return r
	}, strings.ReplaceAll(path, `\`, "/"))
	var plain strings.Builder
	for name := range strings.SplitSeq("/"+path, "/") {
		plain.WriteString(strings.TrimRight(name, ". ") + "/")
	}
	var classes []pathClass
	for _, class := range pathClasses() {
		if class.pattern.MatchString(plain.String()) {
			classes = append(classes, class)
		}
	}
	return classes
}

// IsObeyed reports whether path is a hook, an automatic task, or instructions or config for an agent.
func IsObeyed(path string) bool {
	return slices.ContainsFunc(classify(path), func(class pathClass) bool { return class.kind == Hook || class.kind == AgentConfig })
}
