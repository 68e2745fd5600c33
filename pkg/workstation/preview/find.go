package preview

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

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

// profiles returns the folder for a throwaway profile. A snap or a Flatpak has a /tmp of its own, and one folder that it can always write to.
func (b Browser) profiles() (dir string, err error) {
	switch bin, name := filepath.Split(string(b)); {
	case strings.HasSuffix(bin, "/snap/bin/"):
		dir = filepath.Join(os.Getenv("HOME"), "snap", name, "common")
	case strings.HasSuffix(bin, "/flatpak/exports/bin/"):
		dir = filepath.Join(os.Getenv("HOME"), ".var", "app", name, "cache")
	default:
		return os.TempDir(), nil
	}
	return dir, os.MkdirAll(dir, 0o700) // #nosec G703 -- the user's own home
}
