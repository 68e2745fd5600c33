package ui

import (
	"context"
	"io"
	"strings"

	"golang.org/x/sys/unix"
)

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
