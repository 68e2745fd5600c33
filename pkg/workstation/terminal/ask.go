package terminal

import (
	"context"
	"io"
	"strings"
	"time"
)

// Answer is what the user said to a question.
type Answer string

// Later means that the question was put off, or withdrawn.
const (
	Later Answer = ""
	Yes   Answer = "yes"
	No    Answer = "no"
)

// plainText ends whatever could hide a question: a style, another alphabet, or text below the cursor.
const plainText = "\x1b[m\x1b(B\x0f\x1b[J"

// reactionTime is how long keys count as meant for the program, after a question has taken its screen.
const reactionTime = 700 * time.Millisecond

// Ask puts a question while the program's output waits. Only a typed yes or no, with Enter, answers it.
func (b *Bridge) Ask(ctx context.Context, question string) Answer {
	b.showing.Lock()
	defer b.showing.Unlock()
	keys := make(chan []byte, 16)
	b.diverted.Store(&keys)
	defer b.diverted.Store(nil)
	b.reading.Do(func() { go b.read() })
	say := func(text string) { _, _ = io.WriteString(b.console.Err, text) }
	prompt, echo := " [y/n] ", func(string) {}
	if b.options.Raw {
		// The other screen has nothing of the program's on it, and keeps the first as it is.
		modes := &b.out.filter.Modes
		say(modes.Undo() + "\x1b[?1049h\x1b[H")
		question, prompt, echo = strings.ReplaceAll(question, "\n", "\r\n"), " [y/n and Enter; Esc leaves it open] ", say
		defer func() {
			say("\x1b[?1049l" + modes.Replay())
			select {
			case b.redraw <- struct{}{}:
			default:
			}
		}()
	} else {
		b.out.reset()
		b.err.reset()
		say("\n")
	}
	say(plainText + question + prompt)
	for line, from := "", time.Now().Add(reactionTime); ; {
		var typed []byte
		select {
		case <-ctx.Done():
			say("\r\n")
			return Later
		case typed = <-keys:
		}
		if time.Now().Before(from) {
			continue
		}
		if text := string(typed); text == "\x1b" || text == "\x03" {
			return Later
		}
		for _, key := range typed {
			switch {
			case key == '\r' || key == '\n':
				if answer := answerIn(line); answer != Later {
					return answer
				}
				line = ""
				say("\r\n" + strings.TrimLeft(prompt, " "))
			case (key == '\x7f' || key == '\b') && line != "":
				line = line[:len(line)-1]
				echo("\b \b")
			case key >= ' ' && key <= '~' && len(line) < 80:
				line += string(key)
				echo(string(key))
			}
		}
	}
}

func answerIn(line string) Answer {
	return map[string]Answer{"y": Yes, "yes": Yes, "n": No, "no": No}[strings.ToLower(strings.TrimSpace(line))]
}
