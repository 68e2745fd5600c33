package control

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestTheGreetingIsFoundAfterAnyBannerAndNothingAfterItIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		banner := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"\n", "\r\n", "Welcome", "\x1b[1m", "{", "forge", strings.Repeat("=", 1000)})).Draw(t, "banner"), "")
		rest := rapid.String().Draw(t, "rest")
		reader := bufio.NewReaderSize(iotest.HalfReader(strings.NewReader(banner+greetingMark+`{"protocol":7,"version":"v1","later":1}`+"\n"+rest)), maxBanner)
		got, err := readGreeting(reader)
		if left, _ := io.ReadAll(reader); len(banner) < maxBanner/2 && (err != nil || got != greeting{Protocol: 7, Version: "v1"} || string(left) != rest) {
			t.Fatalf("got %v, %v, and then %q", got, err, left)
		}
	})
}

func TestALoginThatPrintsForEverIsGivenUp(t *testing.T) {
	if _, err := readGreeting(bufio.NewReader(strings.NewReader(strings.Repeat("y\n", maxBanner) + greetingMark + "{}\n"))); err == nil {
		t.Error("it was read to its end")
	}
}

func TestANewFieldAnywhereChangesTheShape(t *testing.T) {
	shapes := map[string]bool{}
	for range 2 {
		{
			type limits struct{ Memory int }
			type launch struct{ Limits []*limits }
			shapes[shapeOf(launch{})] = true
		}
		type limits struct{ Memory, Runtime int }
		type launch struct{ Limits []*limits }
		shapes[shapeOf(launch{})] = true
	}
	if len(shapes) != 2 {
		t.Errorf("two forms have the shapes %v", shapes)
	}
}
