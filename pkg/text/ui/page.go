package ui

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"forge/pkg/text/problem"
)

// Style colours text, or leaves it plain.
type Style struct {
	Colour bool
}

// Style returns what Out can show.
func (c *Console) Style() Style {
	return Style{Colour: Terminal(c.Out) != nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[m"
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks a detail.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Alarm marks a warning.
func (s Style) Alarm(text string) string { return s.paint("1;33", text) }

// Page shows what write writes, through the user's pager if Out is a terminal. write must make untrusted text inert.
func (c *Console) Page(write func(io.Writer) error) error {
	c.Done()
	pager := os.Getenv("PAGER")
	if _, err := exec.LookPath("less"); err == nil {
		pager = cmp.Or(pager, "less")
	}
	if Terminal(c.Out) == nil || pager == "" {
		return write(c.Out)
	}
	cmd := exec.Command("sh", "-c", pager) // #nosec G204 G702 -- the user's own PAGER
	cmd.Stdout, cmd.Stderr = c.Out, c.Err
	// As git runs it: keep colour, and do not page what fits.
	cmd.Env = append(os.Environ(), "LESS="+os.Getenv("LESS")+" -FRX")
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if err = write(input); errors.Is(err, syscall.EPIPE) {
		err = nil // The reader has quit.
	}
	_ = input.Close()
	if failure := cmd.Wait(); failure != nil {
		return problem.Wrap(failure, "the pager "+pager+" failed", "Set PAGER to one that works, such as less or cat.")
	}
	return err
}
