package activity

import (
	"encoding/json"
	"slices"
	"strings"

	"forge/pkg/gateway/dialect"
	"forge/pkg/git/inspect"
	"forge/pkg/text/pattern"
)

// maxShown bounds a task and an action, in characters.
const maxShown = 200

type key int

const (
	otherKey key = iota
	submitKey
	interruptKey
)

// Enter, and Esc or Ctrl-C: in plain form, in kitty's protocol and in xterm's.
var (
	submitKeys    = pattern.Lazy(`[\r\n]$|\x1b\[13(?:;(?:1|65|129|193)(?::1)?)?u`)
	interruptKeys = pattern.Lazy(`\x1b$|\x03|\x1b\[(?:27(?:;(?:1|65|129|193)(?::1)?)?u|99;(?:5|69|133|197)(?::1)?u|27;5;99~)`)
)

func keyIn(input []byte) key {
	input = input[max(0, len(input)-64):]
	switch {
	case interruptKeys().Match(input):
		return interruptKey
	case submitKeys().Match(input):
		return submitKey
	}
	return otherKey
}

// questionTools are the tools that wait for the user, in lower case and with no separators.
var questionTools = []string{
	"askuserquestion", "exitplanmode", "requestuserinput", "question", "planexit", "askuser", "askquestion", "askfollowupquestion",
}

// toolName leaves out the namespace.
func toolName(call dialect.Call) string { return call.Name[strings.LastIndexByte(call.Name, '.')+1:] }

func asksTheUser(call dialect.Call) bool {
	return slices.Contains(questionTools, strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(toolName(call))))
}

// telling are the arguments that say what a call does, from the most telling.
var telling = []string{"command", "cmd", "question", "pattern", "file_path", "filePath", "path", "url", "query", "description", "skill", "message"}

// describe names a call, with its most telling argument. The arguments may be cut short anywhere.
func describe(call dialect.Call) string {
	best, value := len(telling), ""
	decoder := json.NewDecoder(strings.NewReader(call.Arguments))
	for rank := -1; ; {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		text, _ := token.(string)
		isKey := strings.HasPrefix(strings.TrimSpace(call.Arguments[decoder.InputOffset():]), ":")
		if !isKey && text != "" && rank >= 0 && rank < best {
			best, value = rank, text
		}
		if rank = -1; isKey {
			rank = slices.Index(telling, text)
		}
	}
	text := strings.TrimSpace(toolName(call) + " " + value)
	return strings.ToValidUTF8(text[:min(len(text), dialect.MaxPrompt)], "")
}

// messageLabel is what the mailbox puts before the text of `forge send`.
var messageLabel = pattern.Lazy(`^\[message \S+ from the user\] `)

// forShow makes one short line of the first paragraph. Secrets are masked first, as in the audit log, because a part of one would not be found.
func forShow(text string) string {
	if text == "" {
		return "" // The secret rules take a while to load.
	}
	// Some agents add paragraphs of their own to a prompt.
	first, _, _ := strings.Cut(inspect.Mask(messageLabel().ReplaceAllString(text, "")), "\n\n")
	line := []rune(strings.Join(strings.Fields(first), " "))
	if len(line) > maxShown {
		line = append(line[:maxShown-1], '…')
	}
	return string(line)
}
