package e2e

import (
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func TestTerminalSizeColoursAndInterrupt(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("TERM=xterm-kitty", "COLORTERM=truecolor")
	s := u.atTerminal("--agent", "shell").shows("$").types("stty size\n").shows("40 120")
	must(t, pty.Setsize(s.keyboard, &pty.Winsize{Rows: 31, Cols: 97}))
	s.types(`until [ "$(stty size)" != '40 120' ]; do sleep 0.05; done; stty size` + "\n").shows("31 97")
	s.types(`echo "$COLORTERM/$(tput colors)/$TERM"` + "\n").shows("truecolor/256/xterm-")

	// Shift-Enter works where a program's request for kitty's keys gets out, and the key gets in.
	s.types(`printf '\e[38;2;1;2;3m\e[>1u%s\e[m' ke''ys; read -rsn7 key; printf '\e[<u%q\n' "$key"` + "\n").shows("key\"").shows("keys").types("\x1b[13;2u").shows(`\E[13;2u`)
	contains(t, s.raw(), "\x1b[38;2;1;2;3m\x1b[>1u")

	s.types("sh -c 'echo think$((1+1)); exec sleep 600'\n").shows("think2").types("\x03").shows("$").types("echo code $?\n").shows("code 130")
	s.types("exit 0\n").shows("ended").exits(0)
}

func TestSequencesThatActOnTheHostAreDroppedUnlessWanted(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	args := []string{"--agent", "shell", "--", "printf", `\e]52;c;aGk=\a\e]1337;File=:aGk=\a\ePtmux;\e\e]52;c;aGk=\a\e\\\e[1mbold\e[m`}
	filtered := u.atTerminal(args...).shows("bold").exits(0).raw()
	contains(t, filtered, "\x1b[1mbold")
	lacks(t, filtered, "\x1b]52", "\x1b]1337", "\x1bP")
	contains(t, u.with("FORGE_TERMINAL_PASSTHROUGH=true").atTerminal(args...).shows("bold").exits(0).raw(), "\x1b]52", "\x1b]1337", "\x1bPtmux")
}

func TestDetachAttachAndAClosedTerminal(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	// Not bash, which can stop running a trap for good if its signal comes again meanwhile.
	const redrawing = `$| = 1; $SIG{WINCH} = sub { print "drawn at ", qx(stty size) }; print "\e[?1049h\e[?25lready\n";
		my $input; 1 until select($input = "\1", undef, undef, 0.2) > 0; print "got ", scalar <STDIN>; exit 4`
	s := u.atTerminal("--agent", "shell", "--name", "roamer", "--", "perl", "-e", redrawing).shows("ready").types("\x1d").shows("forge attach roamer").exits(0)
	contains(t, s.raw(), "\x1b[?1049l", "\x1b[?25h")
	cooked := s.settings()

	first := u.atTerminal("attach").shows("drawn at 40 120")
	contains(t, first.raw(), "\x1b[?1049h")
	equal(t, "the terminal is raw, which", first.settings() != cooked, true)
	second := u.atTerminal("attach", "roam").shows("drawn at 40 120")
	equal(t, "the displaced terminal's settings", first.shows("another terminal").exits(0).settings(), cooked)

	must(t, second.cmd.Process.Signal(syscall.SIGHUP))
	equal(t, "the settings after a hang-up", second.exits(129).settings(), cooked)
	killed := u.atTerminal("attach").shows("drawn at 40 120")
	must(t, killed.cmd.Process.Kill())
	killed.exits(-1)

	last := u.atTerminal("attach").shows("drawn at 40 120").types("bye\n").shows("got bye").exits(4)
	equal(t, "the settings after the agent's exit", last.settings(), cooked)
}

func TestSignalsWithoutATerminal(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 9, syscall.SIGTERM: 143} {
		s := u.atTerminal("--agent", "shell", "-p", "trap 'exit 9' INT; touch work; echo ready; while :; do sleep 0.1; done").shows("ready")
		must(t, s.cmd.Process.Signal(signal))
		s.shows("uncommitted files").exits(code)
	}
}
