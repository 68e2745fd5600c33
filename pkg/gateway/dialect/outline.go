package dialect

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// The bounds on what is kept of a request.
const (
	maxResults = 2 * maxCalls
	maxID      = 100
	maxTexts   = 8
	// maxDecoded is how much of a text is searched for the user's words, and MaxPrompt how much of those is kept.
	maxDecoded = 64 << 10
	MaxPrompt  = 1200
	// maxOpening is how far into a text the words that give a request's purpose are looked for.
	maxOpening = 200
)

// Purpose is why an agent makes a request.
type Purpose int

const (
	// Turn offers tools, so it is a step of the agent's or of a subagent's.
	Turn Purpose = iota
	// Plain offers none. For an agent that has tools, it is a side request.
	Plain
	// Chore is work that the agent's turn waits for and the user has not worded, such as compaction.
	Chore
	// Aside runs beside the conversation, and says nothing of whose turn it is.
	Aside
)

// Outline is where a request stands in its conversation.
type Outline struct {
	Purpose Purpose
	// Results has the ids of the latest tool calls that the conversation answers. Continues says that it ends with an answer.
	Results   []string
	Continues bool
	// Prompt is the start of what the user says at its end, without the agent's own additions.
	Prompt string
}

// openings are how agents word the requests whose shape does not give their purpose.
var openings = map[string]Purpose{
	"[SUGGESTION MODE":                          Aside, // Claude Code
	"The user stepped away and is coming back":  Aside,
	"This is a side question from the user":     Aside,
	"Describe your most recent action in":       Aside,
	"You are now acting as the memory":          Aside,
	"You are a title generator":                 Aside, // OpenCode
	"summarize this partial conversation":       Aside, // Aider
	"generates concise, one-line Git commit":    Chore,
	"CRITICAL: Respond with TEXT ONLY":          Chore, // Claude Code
	"Your task is to create a detailed summary": Chore,
	"performing a CONTEXT CHECKPOINT":           Chore, // Codex
	"You are a context summarization agent":     Chore, // OpenCode
}

// outliner makes an Outline from the objects of a walk, which come after those inside them.
// It keeps texts as JSON strings in the body, and decodes only the few that matter.
type outliner struct {
	hasTools, isProbe bool
	results           []string
	continues         bool
	// blocks are the texts of the message that is being read, and said those of the user's since the model last spoke.
	blocks, said [][]byte
	// system is the first instruction among the messages.
	system []byte
	// answering says that the message that is being read has a tool's result.
	answering bool
}

func (l *outliner) see(o object) {
	kind, _ := o.fields["type"].(string)
	switch {
	case o.under == "tools":
		l.hasTools = true
	case o.depth == 2 && o.under == "content" && kind == "tool_result":
		l.answer(o.noted.id)
	case o.depth == 2 && o.under == "content" && o.noted.text != nil:
		l.blocks = keepLast(l.blocks, maxTexts, o.noted.text)
	case o.depth == 1 && (o.under == "messages" || o.under == "input"):
		l.message(o.noted, kind)
	case o.depth == 0:
		l.isProbe = string(o.noted.maxTokens) == "1"
		if o.noted.text != nil && len(l.said) == 0 {
			l.said = [][]byte{o.noted.text}
		}
	}
}

func (l *outliner) answer(id []byte) {
	l.answering = true
	if text := decodeStart(id, maxID+1); text != "" {
		l.results = keepLast(l.results, maxResults, text)
	}
}

func (l *outliner) message(m noted, kind string) {
	if m.text != nil {
		l.blocks = append(l.blocks, m.text)
	}
	switch role := string(m.role); {
	case role == `"system"` || role == `"developer"`:
		if l.system == nil && len(l.blocks) > 0 {
			l.system = l.blocks[0]
		}
	case role == `"tool"` || strings.HasSuffix(kind, "_output"):
		l.answer(m.id)
		l.said = nil
	case role == `"user"`:
		l.said = keepLast(l.said, maxTexts, l.blocks...)
	default:
		l.said, l.continues = nil, false
	}
	l.continues = l.continues || l.answering
	l.blocks, l.answering = l.blocks[:0], false
}

func (l *outliner) outline() Outline {
	outline := Outline{Purpose: Plain, Results: l.results, Continues: l.continues}
	if l.hasTools {
		outline.Purpose = Turn
	}
	if l.isProbe {
		outline.Purpose = Aside
	}
	worded := [][]byte{l.system}
	if len(l.said) > 0 {
		worded = append(worded, l.said[len(l.said)-1])
	}
	for _, text := range worded {
		opening := decodeStart(text, maxOpening)
		for words, purpose := range openings {
			if strings.Contains(opening, words) {
				outline.Purpose = max(outline.Purpose, purpose)
			}
		}
	}
	for _, text := range slices.Backward(l.said) {
		if words := withoutTagged(decodeStart(text, maxDecoded), len(text) > maxDecoded); words != "" {
			outline.Prompt = strings.Clone(strings.ToValidUTF8(words[:min(len(words), MaxPrompt)], ""))
			break
		}
	}
	return outline
}

func keepLast[T any](list []T, most int, more ...T) []T {
	list = append(list, more...)
	return list[max(0, len(list)-most):]
}

// decodeStart returns the text in about the first size bytes of a JSON string. Any other value has none.
func decodeStart(quoted []byte, size int) (text string) {
	if !bytes.HasPrefix(quoted, []byte(`"`)) {
		return ""
	}
	// The cut may fall inside an escape.
	for end := min(len(quoted)-1, size); end > 0; end-- {
		if json.Unmarshal(append(quoted[:end:end], '"'), &text) == nil {
			break
		}
	}
	return text
}

// withoutTagged drops the elements, such as <system-reminder>, that agents put before the user's words or in their place.
func withoutTagged(text string, isCut bool) string {
	for {
		text = strings.TrimSpace(text)
		tag, rest, _ := strings.Cut(text, ">")
		name, isTag := strings.CutPrefix(tag, "<")
		if !isTag || !strings.ContainsAny(name, "-_") || strings.ContainsAny(name, " \n") {
			return text
		}
		_, after, closed := strings.Cut(rest, "</"+name+">")
		if !closed && !isCut {
			return text
		}
		text = after
	}
}
