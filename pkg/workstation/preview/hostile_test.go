package preview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"forge/pkg/api/guestapi"
)

func TestAGuestCannotKeepEveryStreamThatWasClosed(t *testing.T) {
	for _, closes := range []bool{true, false} {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = near.Close() })
		go func() {
			for guest, _ := yamux.Server(far, nil); ; {
				stream, err := guest.Accept()
				if err != nil {
					return
				}
				_, _ = io.ReadFull(stream, make([]byte, 2))
				if _, _ = stream.Write([]byte{guestapi.Connected}); closes {
					_ = stream.Close()
				}
			}
		}()
		s, opened := Reach(near), 0
		for opened < 2*maxStreams && s.Listens(t.Context(), 8000) {
			opened++
		}
		if want := map[bool]int{true: 2 * maxStreams, false: maxStreams}[closes]; opened != want {
			t.Errorf("a guest that closes its ends (%t) got %d streams, and not %d", closes, opened, want)
		}
	}
}

func TestAReplysHeaderIsNoLargerThanABrowserTakes(t *testing.T) {
	for size, want := range map[int]string{200 << 10: "200", 1 << 20: "502"} {
		port := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Filler", strings.Repeat("x", size)) })
		p := newProxy(t, newSandbox(t, port))
		conn, err := dialProxy(p, p.name)
		must(t, err)
		if got := exchange(conn, "GET http://"+loopback(port)+"/", loopback(port)); !strings.HasPrefix(got, want) {
			t.Errorf("a header of %d bytes gives %s", size, got)
		}
	}
}

func TestABrowserThatNeverAsksForThePageIsEnded(t *testing.T) {
	defer func(usual time.Duration) { startTimeout = usual }(startTimeout)
	startTimeout = time.Millisecond
	browser := filepath.Join(t.TempDir(), "browser")
	must(t, os.WriteFile(browser, []byte("#!/bin/sh\nexec sleep 600"), 0o700))
	err := Browser(browser).Show(t.Context(), newSandbox(t), "http://localhost/")
	if !strings.Contains(fmt.Sprint(err), "did not ask forge for the page") || errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAConfinedBrowsersProfileIsWhereItCanReadIt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for browser, want := range map[Browser]string{
		"/usr/bin/chromium":                                  os.TempDir(),
		"/snap/bin/chromium":                                 home + "/snap/chromium/common",
		"/var/lib/snapd/snap/bin/brave":                      home + "/snap/brave/common",
		"/var/lib/flatpak/exports/bin/org.chromium.Chromium": home + "/.var/app/org.chromium.Chromium/cache",
	} {
		if got, err := browser.profiles(); got != want || err != nil {
			t.Errorf("%s gets %s: %v", browser, got, err)
		}
	}
}
