package agent

import (
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func builtIn() map[string]model.Agent {
	return map[string]model.Agent{
		"aider": Aider(), "claude": claude(), "codex": codex(), "opencode": openCode(), "shell": Shell(),
	}
}

// Shell is a plain shell in place of an agent.
func Shell() model.Agent {
	return model.Agent{AgentInstall: model.AgentInstall{Name: "shell"}, Bare: []string{"bash", "--login"}, TaskArgs: []string{"bash", "-c", "--"}}
}

func claude() model.Agent {
	const messageHook = `[{"hooks": [{"type": "command", "command": "` + guestapi.Program + ` message-hook"}]}]`
	return model.Agent{
		AgentInstall: model.AgentInstall{Package: "@anthropic-ai/claude-code@2.1.358", Program: "bin/claude"},
		Command:      []string{"claude", "--dangerously-skip-permissions"},
		TaskArgs:     []string{"--print"},
		TaskOnStdin:  true,
		JoinsInput:   true,
		Models:       []string{Ollama, Anthropic},
		PicksModel:   true,
		State:        []string{".claude/projects", ".claude/todos", ".claude/plans", ".claude/history.jsonl"},
		ResumeArgs:   []string{"--continue"},
		Instructions: ".claude/CLAUDE.md",
		Commands:     ".claude/commands",
		Skills:       []string{".claude/skills"},
		Env: map[string]string{
			// Subagents and background tasks ask for a model by its tier.
			"ANTHROPIC_MODEL":                "{{.Model}}",
			"ANTHROPIC_DEFAULT_OPUS_MODEL":   "{{.Pinned}}",
			"ANTHROPIC_DEFAULT_SONNET_MODEL": "{{.Pinned}}",
			"ANTHROPIC_DEFAULT_HAIKU_MODEL":  "{{.Pinned}}",
			"CLAUDE_CODE_SUBAGENT_MODEL":     "{{.Pinned}}",
			// Nothing outside can be reached, so trying only costs time.
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC":             "1",
			"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
			"CLAUDE_CODE_AUTO_MODE_SERVER":                         "0",
			"ENABLE_CLAUDEAI_MCP_SERVERS":                          "false",
			"DISABLE_INSTALLATION_CHECKS":                          "1",
		},
		LocalEnv: map[string]string{ // #nosec G101 -- these tokens are a model's
			"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "{{with .Window}}{{.}}{{end}}",
			"API_TIMEOUT_MS":                 "{{.PatienceMillis}}",
			"CLAUDE_STREAM_IDLE_TIMEOUT_MS":  "{{.PatienceMillis}}",
			"API_FORCE_IDLE_TIMEOUT":         "0",
			// In a smaller window than Anthropic's, its own skills would leave no room to describe the user's.
			"SLASH_COMMAND_TOOL_CHAR_BUDGET": "16000",
			// These change the start of the prompt at each turn, which empties Ollama's cache.
			"CLAUDE_CODE_ATTRIBUTION_HEADER":    "0",
			"CLAUDE_CODE_TOTAL_TOKENS_REMINDER": "off",
		},
		Files: map[string]string{
			".claude.json": `{"hasCompletedOnboarding": true, "projects": { {{quote .Dir}}: {"hasTrustDialogAccepted": true}}}`,
			".claude/settings.json": `{"skipDangerousModePermissionPrompt": true, "skipWebFetchPreflight": true, "permissions": {"deny": ["WebSearch"]},` +
				`"hooks": {"PostToolUse": ` + messageHook + `, "PostToolUseFailure": ` + messageHook + `}}`,
		},
	}
}

func codex() model.Agent {
	return model.Agent{
		AgentInstall: model.AgentInstall{Package: "@openai/codex@0.177.3", Program: "lib/node_modules/@openai/codex/node_modules/@openai/*/vendor/*/bin/codex"},
		// No setting stops it from fetching announcements. Past the proxy that fails unseen, and its own commands get the usual list.
		Command:      []string{"env", "NO_PROXY=" + guestapi.NoProxy("raw.githubusercontent.com"), "codex"},
		TaskArgs:     []string{"exec"},
		TaskOnStdin:  true,
		Models:       []string{Ollama},
		State:        []string{".codex/sessions", ".codex/history.jsonl"},
		ResumeArgs:   []string{"resume", "--last", "--model={{.Model}}"}, // A conversation remembers its model, which may no longer be the session's.
		Instructions: ".codex/AGENTS.md",
		Skills:       []string{".agents/skills", ".codex/skills"},
		Files:        map[string]string{".codex/config.toml": embedded("codex.toml")},
	}
}

func openCode() model.Agent {
	return model.Agent{
		AgentInstall: model.AgentInstall{Package: "opencode-ai@1.19.5", Program: "bin/opencode"},
		Command:      []string{"opencode"},
		TaskArgs:     []string{"run"},
		TaskOnStdin:  true,
		Models:       []string{Ollama, Anthropic},
		State:        []string{".local/share/opencode/opencode.db", ".local/share/opencode/opencode.db-wal"},
		ResumeArgs:   []string{"--continue", "--model={{if .Anthropic}}anthropic{{else}}forge{{end}}/{{.Model}}"},
		Instructions: ".config/opencode/AGENTS.md",
		Commands:     ".config/opencode/commands",
		Skills:       []string{".config/opencode/skills", ".agents/skills", ".claude/skills"},
		Env: map[string]string{
			"OPENCODE_DISABLE_AUTOUPDATE":      "1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
			"OPENCODE_DISABLE_MODELS_FETCH":    "1",
		},
		Files: map[string]string{
			".config/opencode/opencode.json": embedded("opencode.json"),
			// Without these two it asks npm for its plugin library at every start.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
		},
	}
}

// Aider is the built-in definition of that agent.
func Aider() model.Agent {
	const pinned = `print (or (and .Anthropic "anthropic/") "openai/") .Model`
	return model.Agent{
		AgentInstall: model.AgentInstall{Name: "aider", Package: "aider-chat==0.86.2", Program: "bin/aider", Python: "3.12"},
		Command:      []string{"bash", "/home/agent/.forge/aider.sh"},
		TaskArgs:     []string{"--message-file", "/dev/stdin"},
		TaskOnStdin:  true,
		Models:       []string{Ollama, Anthropic},
		State:        []string{".aider/chat.md", ".aider/input"},
		ResumeArgs:   []string{"--restore-chat-history"},
		Instructions: ".aider/instructions.md",
		Commands:     ".aider/commands",
		Env:          map[string]string{"FORGE_AIDER_MODEL": "{{" + pinned + "}}"},
		Files: map[string]string{
			".forge/aider.sh": embedded("aider.sh"),
			// For a model that is not described here, it downloads a price list.
			".aider/metadata.json": `{ {{quote (` + pinned + `)}}: {"mode": "chat", "litellm_provider": "{{if .Anthropic}}anthropic{{else}}openai{{end}}"` +
				`{{with .Window}}, "max_input_tokens": {{.}}, "max_output_tokens": {{$.ReplyTokens}}{{end}}}}`,
			// It keeps a cache in the checkout.
			".config/git/ignore": ".aider.tags.cache*\n",
		},
	}
}
