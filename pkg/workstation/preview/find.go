package preview

import (
	"os"
	"os/exec"
	"path/filepath"

	"forge/pkg/text/problem"
)

const orPlain = "--plain uses your own browser, in which the page can reach any site."

// Browser is the path of a browser of Chromium's family.
type Browser string

// FindBrowser returns the one that the user has named, or with no name the first that is installed.
func FindBrowser(named string) (Browser, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", problem.Wrap(err, "cannot run FORGE_PREVIEW_BROWSER", "Set it to the program of Chrome, Chromium, Edge or Brave.")
		}
		return Browser(path), nil
	}
	for _, name := range usualBrowsers() {
		if path, err := exec.LookPath(name); err == nil {
			return Browser(path), nil
		}
	}
	return "", problem.New("a preview opens in Chrome, Chromium, Edge or Brave, and none is installed",
		"Install one, or set FORGE_PREVIEW_BROWSER to its program. "+orPlain)
}

func usualBrowsers() []string {
	names := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge", "brave-browser", "brave"}
	for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
		for _, top := range []string{"/", os.Getenv("HOME")} {
			names = append(names, filepath.Join("/", top, "Applications", app+".app", "Contents", "MacOS", app))
		}
	}
	return names
}

// profiles returns the folder for a throwaway profile. A snap has a /tmp of its own, and reads no hidden folder.
func (b Browser) profiles() (string, error) {
	if filepath.Dir(string(b)) != "/snap/bin" {
		return os.TempDir(), nil
	}
	dir := filepath.Join(os.Getenv("HOME"), "snap", filepath.Base(string(b)), "common")
	return dir, os.MkdirAll(dir, 0o700) // #nosec G703 -- the user's own home
}
