package gh

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPicturesTakeTheirPlacesInTheBody(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "no#1.png", "a.png", "b.png")
	for _, c := range []struct{ body, attach, want string }{
		{"Text\r\n", "", "Text\r\n"},
		{"![a](a.png) <img src='./a.png' width=9> ![b](b.png)", "", "![a](1:a.png) <img src='1:a.png' width=9> ![b](2:b.png)"},
		{"![Mine](./a.png) ![b](shot)", "a.png#Other,shot", "![Mine](1:a.png) ![b](2:shot)"},
		{"Text\n", "out/a.png,b.png#The [new] form,b.png", "Text\n\n![a.png](1:out/a.png)\n\n![The \\[new\\] form](2:b.png)"},
		{"", "no#1.png", "![no#1.png](1:no#1.png)"},
		{"`![a](a.png)`", "a.png", "`![a](a.png)`\n\n![a.png](1:a.png)"},
	} {
		uploads := 0
		got, err := withPictures(c.body, strings.FieldsFunc(c.attach, func(r rune) bool { return r == ',' }), func(file string) (string, error) {
			uploads++
			return fmt.Sprint(uploads, ":", file), nil
		}, func(err error) { t.Error(err) })
		if got != c.want || err != nil {
			t.Errorf("%q with %q gave %q, %v", c.body, c.attach, got, err)
		}
	}
}

func TestAPictureThatOnlyTheTextNamesCannotFailTheCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "app/logo.svg", "app/a.WebP", "app/damaged.png", "app/private/scan.png", "app/good.png")
	err := errors.Join(os.WriteFile(".app.forge-copied", []byte(`["private"]`), 0o600), os.Symlink("app/private/scan.png", "link.png"))
	if err != nil {
		t.Fatal(err)
	}
	upload := func(file string) (string, error) {
		if strings.Contains(file, "scan") || strings.Contains(file, "link") || strings.Contains(file, "good") {
			return "stored", nil
		}
		return "", errors.New("refused")
	}
	for file, reason := range map[string]string{
		"absent.png": "no file", "app/logo.svg": "no PNG", "app/a.WebP": "no PNG", "app/damaged.png": "refused",
		"app/private/scan.png": "copied in", "link.png": "copied in",
	} {
		var warnings []error
		warn := func(err error) { warnings = append(warnings, err) }
		text := "![a](" + file + ") <img src=" + file + ">"
		got, err := withPictures(text+" ![b](app/good.png)", nil, upload, warn)
		if got != text+" ![b](stored)" || err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), reason) {
			t.Errorf("%s gave %q, %v and %v", file, got, err, warnings)
		}
		got, err = withPictures(text, []string{file}, upload, warn)
		if isStored := err == nil && got == "![a](stored) <img src=stored>"; isStored != (reason == "copied in") || isStored == (err != nil) {
			t.Errorf("--attach %s gave %q and %v", file, got, err)
		}
	}
}

func writeFiles(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
