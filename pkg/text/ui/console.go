package ui

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// A step is shown only once it has lasted long enough to notice. In a log, that is much longer.
	spinnerDelay = 400 * time.Millisecond
	spinnerTick  = 100 * time.Millisecond
	plainDelay   = 5 * time.Second
)

// Console is a command's streams. Data goes to Out, and forge's own words to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer

	mu           sync.Mutex
	step, logged string
	timer        *time.Timer
	spinner      int
	drawn        bool
}

// Terminal returns stream as a file if it is a terminal, or nil.
func Terminal[T any](stream T) *os.File {
	if file, isFile := any(stream).(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Interactive reports whether there is a person to ask.
func (c *Console) Interactive() bool { return Terminal(c.In) != nil && Terminal(c.Err) != nil }

// Notice prints a message of forge's own. Like all that a Console prints, it is made inert first.
func (c *Console) Notice(text string) {
	c.Say("forge: " + strings.ReplaceAll(text, "\n", "\n  ") + "\n")
}

// Say prints text to Err as it is laid out.
func (c *Console) Say(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = io.WriteString(c.Err, Text(text))
}

// Print prints data to Out.
func (c *Console) Print(text string) error {
	c.Done()
	_, err := io.WriteString(c.Out, Text(text))
	return err
}

// Progress names the step under way, until the next one or Done.
func (c *Console) Progress(step string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.step = Line(step)
	switch {
	case c.timer != nil:
	case c.animated():
		c.timer = time.AfterFunc(spinnerDelay, c.draw)
	default:
		c.timer = time.AfterFunc(plainDelay, c.draw)
	}
}

// Done takes the progress line away.
func (c *Console) Done() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = nil
	c.erase()
}

func (c *Console) animated() bool { return Terminal(c.Err) != nil && os.Getenv("TERM") != "dumb" }

func (c *Console) draw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return
	}
	if !c.animated() {
		if c.step != c.logged {
			_, _ = fmt.Fprintln(c.Err, "forge: "+c.step)
		}
		c.logged = c.step
		c.timer.Reset(plainDelay)
		return
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	c.spinner, c.drawn = (c.spinner+1)%len(frames), true
	columns, _, _ := term.GetSize(int(Terminal(c.Err).Fd()))
	// With wrapping off, even a line of wide characters stays one line that can be erased.
	_, _ = fmt.Fprintf(c.Err, "\r\x1b[K\x1b[?7l%c %s\x1b[?7h", frames[c.spinner], fit(c.step, columns))
	c.timer.Reset(spinnerTick)
}

// fit leaves room for the spinner, and for the ^C that a terminal echoes. That would wrap, and leave the line behind.
func fit(step string, columns int) string {
	room := columns - len("* ^C ")
	if runes := []rune(step); room > 0 && len(runes) > room {
		return string(runes[:room-1]) + "…"
	}
	return step
}

func (c *Console) erase() {
	if c.drawn {
		_, _ = io.WriteString(c.Err, "\r\x1b[K")
	}
	c.drawn = false
}

// Ask prints a question and returns the line that answers it, trimmed. The end of input is an empty answer.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	c.Done()
	c.dropTypeahead()
	c.Say(question + " ")
	answered := make(chan string, 1)
	go func() { answered <- readLine(c.In) }()
	select {
	case answer := <-answered:
		return strings.TrimSpace(answer), nil
	case <-ctx.Done():
		c.Say("\n")
		return "", ctx.Err()
	}
}

// Confirm asks a question whose default is no.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := c.Ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// dropTypeahead keeps a key that was meant for the pager, or for the last question, from answering this one.
func (c *Console) dropTypeahead() {
	in := Terminal(c.In)
	for in != nil {
		waiting := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}} // #nosec G115 -- a descriptor is a C int
		if n, _ := unix.Poll(waiting, 0); n < 1 || waiting[0].Revents != unix.POLLIN {
			return
		}
		if _, err := in.Read(make([]byte, 4096)); err != nil {
			return
		}
	}
}

// readLine takes no more than the line, so that the next question finds the next.
func readLine(in io.Reader) string {
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		if _, err := io.ReadFull(in, b); err != nil || b[0] == '\n' {
			return string(line)
		}
	}
}
