package e2e

import (
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
)

// waitsForGo is a tool call that lasts until the test lets it end.
const waitsForGo = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.2; done; echo work in hand is done"

func (u *user) awaitsTool(session string) {
	u.Helper()
	eventually(u, "the agent is at work", func() bool { return u.inside(session, "until [ -e ~/waiting ]; do sleep 0.2; done").code == 0 })
}

func TestSendReachesClaudeBetweenToolCallsAndOutlastsAStop(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withScript(scripted.Step{Bash: waitsForGo}, scripted.Step{Bash: "echo unsteered"})
	model.On("Take the north road", scripted.Step{Bash: "rm ~/go; " + waitsForGo})
	name := u.forge("-d", "-p", "Travel.").exits(0).out()
	u.awaitsTool(name)
	u.forge("send", name, "bad\x1b[A").exits(2, "control character")
	u.forge("send", name, "Take the north road").exits(0, "sent to "+name)
	u.inside(name, "rm ~/waiting; touch ~/go").exits(0)
	u.awaitsTool(name)
	equal(t, "the tool calls that have ended", len(model.ToolResults()), 1)
	contains(t, model.ToolResults()[0], "work in hand is done")
	u.forge("logs", name).exits(0, "arrived  Take the north road")

	u.typing("/exit, \"quoted\"\r\nand a second line\r\n").forge("send", name, "-").exits(0)
	u.forge("stop", name).exits(0, "1 message of yours")
	u.forge("send", name, "Too late").exits(1, "was not sent")
	model.On("Go on.")
	lacks(t, u.forge("resume", name, "-p", "Go on.").exits(0).stderr, "unread")
	contains(t, lastPrompt(model), `from the user] /exit, \"quoted\"\nand a second line`)
}

func TestSendGivesAnAgentWithoutHooksAnotherTurn(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withScript()
	u = u.with("FORGE_AGENT=relay")
	u.sh(`mkdir -p "$FORGE_HOME/agents"; cat > "$FORGE_HOME/agents/relay.toml" <<'END'
version = 1
command = ["bash", "-euc", '''
` + waitsForGo + `
curl -sS -o /dev/null "$OLLAMA_HOST/v1/chat/completions" -d "{\"model\": \"$FORGE_MODEL\", \"messages\": [{\"role\": \"user\", \"content\": \"$0\"}]}"
echo "did: $0"''']
END`)
	ended := u.inBackground("-p", "First", "--name", "relayed")
	u.awaitsTool("relayed")
	u.forge("send", "Second").exits(0)
	u.inside("relayed", "touch ~/go").exits(0)
	lacks(t, ended().exits(0, "did: First", "from the user] Second").stderr, "unread")
	requests := model.Requests()
	contains(t, string(requests[len(requests)-1].Body), "Second")

	plain := u.idle()
	u.forge("send", plain, "Hello").exits(1, "takes no messages")
}

func TestSendTypesAtATerminal(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withScript()
	model.On("Begin now", scripted.Step{Bash: waitsForGo})
	model.On("And then this", scripted.Step{Bash: "touch ~/waiting"})
	// The first message comes before Claude Code is ready, and the second while it works.
	name := u.forge("-d").exits(0).out()
	t.Cleanup(func() { u.forge("stop", name) })
	u.forge("send", name, "Begin now").exits(0)
	u.awaitsTool(name)
	u.forge("send", name, "And then this").exits(0)
	u.inside(name, "sleep 2; rm ~/waiting; touch ~/go").exits(0)
	u.awaitsTool(name)
	contains(t, strings.Join(model.ToolResults(), "\n"), "work in hand is done")
	equal(t, "the entries for messages", len(u.record(name, "message")), 4)
}
