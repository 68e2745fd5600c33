package cli

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

func TestPreviewRefusesBadInputBeforeItStartsAnything(t *testing.T) {
	r := newRig(t)
	previews := answer(r, api.Preview, guestapi.Exit{})
	r.forge(exitUsage, "preview --port 7437").says("port 7437 cannot be previewed")
	r.forge(exitUsage, "preview --port 0").says("port 0 cannot be previewed")
	r.forge(exitUsage, "preview --port 70000").says("--port")
	r.forge(exitUsage, "preview calm --memory 1g").says("--memory is for the fresh sandbox of a PR")
	r.forge(exitFailure, "preview 1 --plain").says("does not know what starts this app", "forge preview 1 -- ")
	r.Setenv("FORGE_PREVIEW_BROWSER", "missing")
	r.forge(exitFailure, "preview").says("cannot run FORGE_PREVIEW_BROWSER", "Chromium")
	previews.none()
}

func TestPreviewSendsItsCommandAndShowsTheOutputAsText(t *testing.T) {
	r := newRig(t)
	previews := handle(r, api.Preview, func(_ context.Context, conn *wire.Conn, _ api.PreviewRequest) (guestapi.Exit, error) {
		return guestapi.Exit{Code: 3}, conn.Send(wire.Stderr, []byte("\x1b[31mbroken\x1b]52;c;aGk=\a"))
	})
	r.forge(exitFailure, "preview calm --plain -- make serve").says(`│ broken\x1b]52;c;aGk=\x07`, "the command exited with 3")
	same(r, previews.one(), api.PreviewRequest{Session: "calm", Command: "'make' 'serve'", Plain: true})

	answer(r, api.Earlier, nil)
	testenv.WriteTree(r, r.repo, map[string]string{"package.json": `{"scripts": {"dev": "vite"}}`})
	r.forge(exitFailure, "preview #2 --plain --setup none --env A=b").says("the app starts with `npm run dev`")
	request := previews.one()
	same(r, request.Pull.ID, 2)
	same(r, request.Command, "npm run dev")
	same(r, request.Pull.Launch.Agent, "shell")
	r.Setenv("FORGE_PREVIEW", "make serve")
	r.forge(exitFailure, "preview 2 --plain --setup none")
	same(r, previews.one().Command, "make serve")
}

func TestAPreviewEndsThoughItsGuestStallsTheTunnel(t *testing.T) {
	r := newRig(t)
	browser := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(browser, []byte("#!/bin/sh\n/bin/sleep 0.3; exit 1"), 0o700); err != nil {
		t.Fatal(err)
	}
	r.Setenv("FORGE_PREVIEW_BROWSER", browser)
	frame := func(flags byte, stream uint32, body ...byte) []byte {
		header := binary.BigEndian.AppendUint32([]byte{0, 0, 0, flags}, stream)
		return append(append(header, 0, 0, 0, byte(len(body))), body...) // #nosec G115 -- at most one byte
	}
	handle(r, api.Preview, func(ctx context.Context, conn *wire.Conn, _ api.PreviewRequest) (guestapi.Exit, error) {
		const opens, accepts = 1, 2
		_ = conn.Send(wire.Started, nil)
		_, _ = io.ReadFull(conn.ReceiveStream(ctx), make([]byte, 2*len(frame(0, 0))+2))
		err := conn.Send(wire.Data, frame(accepts, 1, guestapi.Connected))
		// The CLI refuses each of these streams, and nothing reads its refusals.
		for stream := uint32(2); err == nil; stream += 2 {
			err = conn.Send(wire.Data, frame(opens, stream))
		}
		return guestapi.Exit{}, err
	})
	defer time.AfterFunc(time.Minute, func() { panic("the preview has outlasted its browser") }).Stop()
	r.forge(exitFailure, "preview calm --port 8000").says("browser failed")
}

func TestAPreviewsWordsReachItsProgramAsTheyAre(t *testing.T) {
	word := rapid.StringOfN(rapid.SampledFrom([]rune("a '\"$`\\;*\né")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 3).Draw(t, "words")
		variables := rapid.SliceOfN(rapid.Just("PORT=1"), 0, 1).Draw(t, "variables")
		line := shellCommand(append(append(variables, "printf", "%s|"), words...))
		if out, err := exec.Command("sh", "-c", line).Output(); err != nil || string(out) != strings.Join(words, "|")+"|" {
			t.Errorf("%s prints %q: %v", line, out, err)
		}
	})
}
