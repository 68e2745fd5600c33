package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"forge/pkg/text/checklog"
	"forge/pkg/text/problem"
)

// preferences are those of the profile, with the proxy's name and port and its own folder to fill in. That name is a secret, so it is no flag.
// The lists of URLs leave out files, and the schemes that start another program, such as mailto. 3 refuses every download.
const preferences = `{
	"proxy": {"mode": "fixed_servers", "server": "https://%s:%s", "bypass_list": "<-loopback>"},
	"webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
	"net": {"network_prediction_options": 2},
	"alternate_error_pages": {"enabled": false},
	"download_restrictions": 3,
	"download": {"default_directory": %s},
	"policy": {
		"url_blocklist": ["*"],
		"url_allowlist": ["http://*", "https://*", "ws://*", "wss://*", "blob:*", "data:*", "about:*", "chrome://*", "devtools://*"]
	},
	"credentials_enable_service": false,
	"translate": {"enabled": false}
}`

// keeperScript runs the browser until it exits or the script's input ends, and then deletes the profile.
// The input ends with forge, so that happens even if forge is killed. A browser that is ended so leaves its socket's folder.
const keeperScript = `exec 3<&0
"$@" 3<&- &
browser=$!
trap '' TERM
(trap - TERM; read -r _ <&3; kill 0) &
wait $browser
code=$?
kill 0
socket=$(readlink "$0/SingletonSocket") && rm -f "$socket" "${socket%/*}/SingletonCookie" && rmdir "${socket%/*}"
rm -rf "$0" || { sleep 1; rm -rf "$0"; }
exit $code`

// startTimeout is how long a browser has to ask for its first page.
var startTimeout = time.Minute

// Show opens a link in a throwaway profile that reaches only the sandbox. It returns when the browser has gone, and ends it with ctx.
func (b Browser) Show(ctx context.Context, sandbox *Sandbox, link string) error {
	p, err := startProxy(sandbox)
	if err != nil {
		return err
	}
	defer func() { _ = p.server.Close() }()
	profile, err := b.newProfile(p)
	if err != nil {
		return problem.Wrap(err, "cannot make a profile for the browser", "Set TMPDIR to a folder that you can write to.")
	}
	defer func() { _ = os.RemoveAll(profile) }()
	args := slices.Concat([]string{"-c", keeperScript, profile, string(b)}, flags(p, profile), []string{link})
	cmd := exec.CommandContext(ctx, "/bin/sh", args...) //nolint:gosec // the user's own browser
	alive, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	var said checklog.Buffer
	cmd.Stderr, cmd.Cancel, cmd.WaitDelay = logTo{&said}, alive.Close, 5*time.Second
	// The keeper signals its own group, and must outlast the terminal's signals.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var gaveUp atomic.Bool
	defer time.AfterFunc(startTimeout, func() {
		if !p.used.Load() {
			gaveUp.Store(true)
			_ = alive.Close()
		}
	}).Stop()
	err = cmd.Run()
	quit := err == nil || errors.Is(err, exec.ErrWaitDelay)
	switch {
	case ctx.Err() != nil, quit && p.used.Load():
		return ctx.Err()
	case quit, gaveUp.Load():
		return problem.New(string(b)+" did not ask forge for the page, so it has not taken the preview's profile or its proxy",
			"Set FORGE_PREVIEW_BROWSER to the program of Chrome, Chromium, Edge or Brave itself, and not to a launcher: "+
				"a snap's is in /snap/bin, and a Flatpak's in flatpak/exports/bin. "+orPlain)
	}
	lines := strings.Split(strings.TrimSpace(said.String()), "\n")
	lastWords := strings.Join(lines[max(0, len(lines)-5):], "\n")
	return problem.New(strings.TrimSuffix(fmt.Sprintf("%s failed (%v):\n%s", b, err, lastWords), ":\n"),
		"It needs a display. FORGE_PREVIEW_BROWSER names another browser, and "+orPlain)
}

type logTo struct{ log *checklog.Buffer }

func (w logTo) Write(data []byte) (int, error) {
	w.log.Add(data)
	return len(data), nil
}

func (b Browser) newProfile(p *proxy) (string, error) {
	parent, err := b.profiles()
	if err != nil {
		return "", err
	}
	profile, err := os.MkdirTemp(parent, "forge-preview-")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(p.address)
	folder, err := json.Marshal(profile)
	if err = errors.Join(err, os.Mkdir(filepath.Join(profile, "Default"), 0o700)); err == nil {
		text := fmt.Appendf(nil, preferences, p.name, port, folder)
		err = os.WriteFile(filepath.Join(profile, "Default", "Preferences"), text, 0o600)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(profile))
	}
	return profile, nil
}

// flags seal the browser by themselves. If it ignores the profile, or a policy names another proxy, no page loads.
func flags(p *proxy, profile string) []string {
	flags := []string{
		"--user-data-dir=" + profile,
		// The second rule covers addresses as well as names.
		"--host-resolver-rules=MAP *" + proxyDomain + " " + p.address + ", MAP * ^NOTFOUND",
		"--ignore-certificate-errors-spki-list=" + p.pin,
		"--webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--disable-quic",
		// A page could cast to a screen on the user's network.
		"--disable-features=MediaRouter",
		// An extension that the machine installs everywhere could change the proxy.
		"--disable-extensions",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-first-run", "--no-default-browser-check",
		// The profile has nothing to keep, so the user's keyring stays shut.
		"--password-store=basic", "--use-mock-keychain",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium does not start as root otherwise.
	}
	return flags
}
