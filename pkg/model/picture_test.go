package model

import (
	"strings"
	"testing"
)

func TestTheFilesThatMarkdownShows(t *testing.T) {
	attached := PictureLink(strings.Repeat("a", 40), PictureName+".png")
	for text, want := range map[string]string{
		`![a](a.png) and ![](/tmp/B.JPG "Title")`:                                                                      "a.png|/tmp/B.JPG|",
		"![a](<my shot.png>)\r\n![b\\]](my%20shot(1).gif)":                                                             "my shot.png|my shot(1).gif|",
		"[![a](file:///tmp/a.png)](https://a.example/)":                                                                "/tmp/a.png|",
		`<IMG width=4 src="a.png"> <img src=b.jpeg alt='x'>`:                                                           "a.png|b.jpeg|",
		"```\r\n![a](a.png)\r\n```\r\n![b](b.png)":                                                                     "b.png|",
		"```a``` ![b](b.png)\n~~~\n![a](a.png)":                                                                        "b.png|",
		"`![a](a.png)` <!-- ![a](a.png)\n--> \\![a](a.png)":                                                            "",
		"![a](https://a.example/a.png) ![a](//a.example/a.png) ![a](../blob/main/a.png?raw=true) ![a](url) [a](a.png)": "",
		"![a](../raw/main/a.png) ![a](/ann/app/raw/main/a.png) ![b](../b.png)":                                         "../b.png|",
		"````md\n```\n![a](a.png)\n```\n![a](a.png)\n````\n![b](b.png)":                                                "b.png|",
		"> ```\n> ![a](a.png)\n> ```\n> ![b](b.png)":                                                                   "b.png|",
		"![![b](b.png) <!-- ![a](a.png)":                                                                               "b.png|",
		"![a](" + attached + ")":                                                                                       "",
	} {
		got := ""
		ReplaceImages(text, func(image Image) string {
			if file := image.File(); file != "" {
				got += file + "|"
			}
			return ""
		})
		if got != want {
			t.Errorf("%q shows %q, want %q", text, got, want)
		}
	}
}

func TestAnImageBeginsAtItsLastOpening(t *testing.T) {
	if got := ReplaceImages("![a ![b](b.png)", func(image Image) string { return image.Alt }); got != "![a b" {
		t.Errorf("got %q", got)
	}
}

func FuzzImages(f *testing.F) {
	f.Add("![a](<b.png> 'c') <img src='d.png'> `![e](f)`")
	f.Fuzz(func(t *testing.T, text string) {
		if got := ReplaceImages(text, func(image Image) string { return image.Showing(image.Target) }); got != text {
			t.Fatalf("became %q", got)
		}
	})
}
