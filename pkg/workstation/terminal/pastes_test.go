package terminal

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"forge/pkg/api/wire"
	"forge/pkg/text/ui"
)

const (
	pasted    = "\x1b[200~/private.png\x1b[201~"
	rewritten = "\x1b[200~/PRIVATE.PNG\x1b[201~"
)

// desk is a bridge at a pseudo-terminal, which rewrites pastes in capitals.
type desk struct {
	*testing.T
	*Bridge
	// keyboard is the terminal's own end.
	keyboard *os.File
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func newDesk(t *testing.T, change func(*desk, *ui.Console, *Options)) *desk {
	keyboard, device, err := pty.Open()
	d := &desk{T: t, keyboard: keyboard}
	d.must(err)
	t.Cleanup(func() { _, _ = keyboard.Close(), device.Close() })
	_, err = term.MakeRaw(int(device.Fd()))
	d.must(err)
	console := &ui.Console{In: device, Out: device, Err: device}
	options := Options{Raw: true, OnPaste: func(_ context.Context, text string) string { return strings.ToUpper(text) }}
	if change != nil {
		change(d, console, &options)
	}
	d.Bridge, err = Open(console, options)
	d.must(err)
	d.fed.Store(true)
	go d.read()
	return d
}

func (d *desk) types(keys string) *desk {
	_, err := io.WriteString(d.keyboard, keys)
	d.must(err)
	return d
}

// gets expects the program's next input.
func (d *desk) gets(want string) *desk {
	d.Helper()
	var got []byte
	for len(got) < len(want) {
		got = append(got, <-d.input...)
	}
	if string(got) != want {
		d.Errorf("the program got %q, and not %q", got, want)
	}
	return d
}

// shown returns what reaches the terminal of the program's output.
func (d *desk) shown(kind wire.Kind, output string) string {
	d.must(d.Show(wire.Frame{Kind: kind, Payload: []byte(output + "\n$")}))
	var got []byte
	for !strings.HasSuffix(string(got), "$") {
		chunk := make([]byte, 4096)
		n, err := d.keyboard.Read(chunk)
		d.must(err)
		got = append(got, chunk[:n]...)
	}
	return string(got)
}

func TestKeysPassAtOnceAndInOrderAroundAPaste(t *testing.T) {
	d := newDesk(t, nil).types("\x1b").gets("\x1b").types("a" + pasted + "\r").gets("a" + rewritten + "\r")
	d.types("\x1b[200~/never/ended").gets("\x1b[200~/never/ended").types(pasted).gets(rewritten)
}

func TestCtrlCEndsEverySlowPasteBeforeIt(t *testing.T) {
	began := make(chan bool, 3)
	d := newDesk(t, func(_ *desk, _ *ui.Console, options *Options) {
		options.OnPaste = func(ctx context.Context, text string) string {
			if began <- true; text == "/private.png" {
				<-ctx.Done()
			}
			return text + fmt.Sprint(" ", ctx.Err())
		}
	}).types(pasted + pasted)
	<-began
	const ended = "\x1b[200~/private.png context canceled\x1b[201~"
	d.types("x").types("\x03").gets(ended + ended + "x\x03")
	d.types("\x1b[200~/next\x1b[201~").gets("\x1b[200~/next <nil>\x1b[201~")
}

func TestALargePasteArrivesWholeAndInOrder(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "/é%d\r", i)
	}
	d, large := newDesk(t, nil), "\x1b[200~"+text.String()+"\x1b[201~"
	go d.types(large + pasted)
	d.gets(large + rewritten)
}

func TestAPasteCountsOnlyWhereNoOutputCanHaveMadeIt(t *testing.T) {
	newDesk(t, nil).types(pasted).gets(rewritten)
	for name, change := range map[string]func(*desk, *ui.Console, *Options){
		"passthrough":  func(_ *desk, _ *ui.Console, options *Options) { options.Passthrough = true },
		"no terminal":  func(_ *desk, _ *ui.Console, options *Options) { options.Raw = false },
		"piped output": func(_ *desk, console *ui.Console, _ *Options) { console.Out = io.Discard },
		"piped errors": func(_ *desk, console *ui.Console, _ *Options) { console.Err = io.Discard },
		"piped input":  func(_ *desk, console *ui.Console, _ *Options) { console.In = strings.NewReader(pasted) },
	} {
		t.Run(name, func(t *testing.T) { newDesk(t, change).types(pasted).gets(pasted) })
	}
	early := func(d *desk, console *ui.Console, _ *Options) {
		for d.types(pasted); !(&Bridge{console: console}).inputWaits(); {
			continue
		}
	}
	newDesk(t, early).gets(pasted).types(pasted).gets(rewritten)
}

// The terminal here is the worst there could be: it sends back all that it is shown.
func TestNoOutputComesBackAsAPasteOrWritesTheClipboard(t *testing.T) {
	d, encoded := newDesk(t, nil), base64.StdEncoding.EncodeToString([]byte("/private.png"))
	for _, output := range []string{
		pasted,
		"\x1b]2;" + pasted + "\a\x1b[21t", "\x1b]1;\u009b200~/private.png\u009b201~\a\x1b[20t", // Titles, and their reports.
		"\x1b]52;c;" + encoded + "\a", "\x1b]52;c;?\x1b\\", "\u009d52;c;" + encoded + "\a", "\x1b]052;c;" + encoded + "\a",
		"\x1b]1337;Copy=:" + encoded + "\a", "\x1b]50;CopyToClipboard=\a", "\x1b]5522;type=wdata;" + encoded + "\x1b\\",
		"\x1bP$q" + pasted + "\x1b\\", "\x1bP+q" + pasted + "\x1b\\", "\x1bP1;1|17/1b5b3230307e\x1b\\", "\x05", // DECRQSS, XTGETTCAP, keys, answerback.
		"\x1b_Gi=1,a=q;" + pasted + "\x1b\\", "\x1b]99;i=" + pasted + ":p=?;\x1b\\", "\x1b]21;" + pasted + "=?\x1b\\", "\x1bP@kitty-cmd{}\x1b\\",
		"\x1bPtmux;\x1b\x1b]52;c;" + encoded + "\a\x1b\\",
	} {
		for _, kind := range []wire.Kind{wire.Data, wire.Stderr} {
			shown := d.shown(kind, output)
			for _, acting := range []string{"\x1b]", "\x1bP", "\x1b_", "\x1b[21t", "\x1b[20t", "\x05", "\u009b", "\u009d"} {
				if strings.Contains(shown, acting) {
					t.Errorf("of %q, the terminal got %q", output, shown)
				}
			}
			d.types(shown).gets(shown)
		}
	}
	title := d.shown(wire.Data, "\x1b]2;[200~/private.png[201~\a\x1b[?2004h")
	if !strings.Contains(title, "\x1b]2;") || !strings.Contains(title, "\x1b[?2004h") {
		t.Errorf("a title and the request for marked pastes arrive as %q", title)
	}
	d.types(title).gets(title).types(pasted).gets(rewritten)
}
