package gh

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPicturesTakeTheirPlacesInTheBody(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("no#1.png", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ body, attach, want string }{
		{"Text\r\n", "", "Text\r\n"},
		{"![a](a.png) <img src='./a.png' width=9> ![b](b.png)", "", "![a](1:a.png) <img src='1:a.png' width=9> ![b](2:b.png)"},
		{"![Mine](./a.png) ![b](shot)", "a.png#Other,shot", "![Mine](1:./a.png) ![b](2:shot)"},
		{"Text\n", "out/a.png,b.png#The [new] form,b.png", "Text\n\n![a.png](1:out/a.png)\n\n![The \\[new\\] form](2:b.png)"},
		{"", "no#1.png", "![no#1.png](1:no#1.png)"},
		{"`![a](a.png)`", "a.png", "`![a](a.png)`\n\n![a.png](1:a.png)"},
	} {
		uploads := 0
		got, err := withPictures(c.body, strings.FieldsFunc(c.attach, func(r rune) bool { return r == ',' }), func(file string) (string, error) {
			uploads++
			return fmt.Sprint(uploads, ":", file), nil
		})
		if got != c.want || err != nil {
			t.Errorf("%q with %q gave %q, %v", c.body, c.attach, got, err)
		}
	}
	if _, err := withPictures("![a](absent.png)", nil, uploadPicture); err == nil || !strings.Contains(err.Error(), "absent.png") {
		t.Errorf("a missing file gave %v", err)
	}
}
