package model

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAStoredToolchainKeepsItsGo(t *testing.T) {
	for stored, want := range map[string]string{
		`{"names":["go"]}`:                                     "go " + GoVersion,
		`{"names":["go"],"go":"1.90.2"}`:                       "go 1.90.2",
		`{"image":"a:1","names":["go"],"go":"1.91rc1"}`:        "the image a:1, go 1.91rc1",
		`{"names":["go"],"go":"1.90.2;id"}`:                    "go " + GoVersion,
		`{"go":"1.90.2"}`:                                      "none",
		`{"names":["go"],"go":"1.90","versions":{"go":"1.8"}}`: "go 1.8",
	} {
		var choice Toolchain
		if err := json.Unmarshal([]byte(stored), &choice); err != nil || choice.String() != want {
			t.Errorf("%s: got %s, %v; want %s", stored, choice, err, want)
		}
	}
}

func TestParseToolchains(t *testing.T) {
	detected := Toolchain{Versions: map[string]string{Node: "20", Ruby: "3.3"}}
	for text, want := range map[string]string{
		" None,":                          "none",
		"node@22,python@3.13,java,ruby,c": "c, node 22, python 3.13, java 21, ruby 3.3",
		"NODE@v22.11.0 node":              "node 22.11.0",
		"pnpm=9.1.0,\tmeson\r\n":          "c, meson 1, node 20, pnpm 9.1.0",
		"gradle@8,uv":                     "python 3.13, uv 0.12, java 21, gradle 8",
	} {
		tools, err := ParseToolchains(text)
		if got := detected.With(tools...).String(); err != nil || tools == nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	if tools, err := ParseToolchains("Auto"); tools != nil || err != nil {
		t.Errorf("auto: got %q, %v", tools, err)
	}
	for _, text := range []string{"", "cobol", "node@", "@22", "node@lts", "node@22.", "node@20,node@22", "c@14", "go,none"} {
		if tools, err := ParseToolchains(text); err == nil {
			t.Errorf("%q: got %q", text, tools)
		}
	}
}

func TestParsePackages(t *testing.T) {
	got, err := ParsePackages("Postgresql=17, libpq-dev g++,postgresql")
	if want := []string{"g++", "libpq-dev", "postgresql@17"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"-y", "a;b", "a@", "a@1 a@2", "other::a", "./a.deb", "a*"} {
		if got, err := ParsePackages(text); err == nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestOnlyANumberReachesABuild(t *testing.T) {
	number := regexp.MustCompile(`\A(\d+(\.\d+)*(rc\d+)?)?\z`)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(Toolchains()).Draw(t, "name")
		text := rapid.StringMatching(`[0-9]{1,2}(\.[0-9]{1,3}){0,2}[-+ ;$/\n@a-z.]{0,2}`).Draw(t, "version")
		got := Toolchain{Versions: map[string]string{name: text}}.Version(name)
		isPlain := strings.Trim(text, "0123456789.") == "" && number.MatchString(text)
		if !number.MatchString(got) || isPlain && name != C && name != Browser && got != text {
			t.Fatalf("got %q", got)
		}
	})
}
