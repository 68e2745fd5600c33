# Aider answers no to every shell command when it asks no questions, so this pushes its commits and opens the pull request.
trap : INT
LITELLM_LOCAL_MODEL_COST_MAP=True HF_HUB_OFFLINE=1 \
	{{if .Anthropic}}ANTHROPIC_API_BASE={{.Door}} ANTHROPIC_API_KEY={{.Key}}{{else}}OPENAI_API_BASE={{.Door}}/v1{{end}} \
	aider --model "$FORGE_AIDER_MODEL" --weak-model "$FORGE_AIDER_MODEL" --editor-model "$FORGE_AIDER_MODEL" \
	--model-metadata-file ~/.aider/metadata.json --timeout $(({{.PatienceMillis}} / 1000)) \
	--chat-history-file ~/.aider/chat.md --input-history-file ~/.aider/input \
	--read ~/.aider/instructions.md --read ~/.aider/commands \
	--yes-always --no-gitignore --no-check-update --no-analytics --no-show-release-notes --no-show-model-warnings \
	--no-detect-urls --disable-playwright --no-suggest-shell-commands {{if .Plan}}--chat-mode ask {{end}}"$@" || exit
{{if not .Plan -}}
[[ -n $(git rev-list --max-count=1 "origin/$FORGE_BASE..HEAD") ]] || exit 0
git push --quiet || exit
[[ $(gh pr view --json state --jq .state 2>/dev/null) == OPEN ]] ||
	gh pr create --title "$(git log --reverse --format=%s "origin/$FORGE_BASE..HEAD" | head -n 1 | cut -c -200 | iconv -c -f UTF-8 -t UTF-8)" \
		--body "$(git log --reverse --max-count=100 --format='- %s' "origin/$FORGE_BASE..HEAD")"
{{end -}}
