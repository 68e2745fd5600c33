package agent

import "forge/pkg/internal/guestapi"

const (
	guide = `{{template "guide.md" .}}`
	// placeholder satisfies clients that insist on a key. The gateway never forwards it.
	placeholder = "no-key-needed"
	// slowModelMillis covers a local model's prefill, which can be silent for half an hour.
	slowModelMillis = "3600000"
)

// modelEnv points the usual client libraries at the door.
func modelEnv() []string {
	return []string{
		"FORGE_MODEL={{.Model}}",
		"ANTHROPIC_BASE_URL={{.Door}}", "ANTHROPIC_AUTH_TOKEN=" + placeholder,
	}
}

func ollamaEnv() []string {
	return []string{
		"FORGE_MODEL_CONTEXT={{with .Window}}{{.}}{{end}}",
		"OPENAI_BASE_URL={{.Door}}/v1", "OPENAI_API_KEY=" + placeholder,
		"OLLAMA_HOST={{.Door}}",
	}
}

func builtIn() map[string]Agent {
	return map[string]Agent{
		"shell": {Bare: []string{"bash", "--login"}, TaskArgs: []string{"bash", "-c", "--"}},
		"claude": {
			Package:       "@anthropic-ai/claude-code@2.1.358",
			Program:       "claude",
			Command:       []string{"claude", "--dangerously-skip-permissions"},
			TaskArgs:      []string{"--print"},
			TaskOnStdin:   true,
			NeedsModel:    true,
			NeedsTerminal: true,
			State:         []string{".claude/projects", ".claude/todos", ".claude/plans", ".claude/history.jsonl"},
			ResumeArgs:    []string{"--continue"},
			Env: []string{
				// Subagents and background tasks ask for a model by its tier.
				"ANTHROPIC_MODEL={{.Model}}",
				"ANTHROPIC_DEFAULT_OPUS_MODEL={{.Pinned}}",
				"ANTHROPIC_DEFAULT_SONNET_MODEL={{.Pinned}}",
				"ANTHROPIC_DEFAULT_HAIKU_MODEL={{.Pinned}}",
				"CLAUDE_CODE_SUBAGENT_MODEL={{.Pinned}}",
				// Nothing outside can be reached, so trying only costs time.
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
				"CLAUDE_CODE_AUTO_MODE_SERVER=0",
				"ENABLE_CLAUDEAI_MCP_SERVERS=false",
				"DISABLE_INSTALLATION_CHECKS=1",
			},
			LocalEnv: []string{
				"CLAUDE_CODE_MAX_CONTEXT_TOKENS={{with .Window}}{{.}}{{end}}",
				"API_TIMEOUT_MS=" + slowModelMillis,
				"CLAUDE_STREAM_IDLE_TIMEOUT_MS=" + slowModelMillis,
				"API_FORCE_IDLE_TIMEOUT=0",
				// These change the start of the prompt at each turn, which empties Ollama's cache.
				"CLAUDE_CODE_ATTRIBUTION_HEADER=0",
				"CLAUDE_CODE_TOTAL_TOKENS_REMINDER=off",
			},
			Files: []guestapi.File{
				{Path: ".claude/CLAUDE.md", Content: guide},
				{Path: ".claude.json", Content: `{"hasCompletedOnboarding": true, "projects": { {{printf "%q" .Dir}}: {"hasTrustDialogAccepted": true}}}`},
				{Path: ".claude/settings.json", Content: `{
  "skipDangerousModePermissionPrompt": true,
  "skipWebFetchPreflight": true,
  "permissions": {"deny": ["WebSearch"]}
}`},
			},
		},
	}
}
