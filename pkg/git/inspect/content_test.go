package inspect

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestScanText(t *testing.T) {
	got, err := ScanText("body", "Use\n"+token(1)+"\nand\U000e0041 "+token(1)+"\napi_key: \""+noise(2, 32)+"\"\napi_key = $API_KEY")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, "secret body:2", "invisible body:3", "secret body:4")
}

func TestInvisible(t *testing.T) {
	const scotland = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	for want, texts := range [][]string{
		{"\ufeffstart", "👩🏽\u200d💻", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "می\u200cخواهم", "क्\u200dष", scotland + scotland, "\xff\xc2"},
		{"a\ufeff", "a\u200db", "a\u200c", "👩\u200d\u200d💻", "م\u200c\u200c", "\u202e", "\u2066", "\u3164", "😀\U000e0100",
			"😀\ufe0f\ufe0e", "a\ufe0f", scotland + "\U000e0041", "\U0001f3f4\U000e0068\U000e0069\U000e007f"},
	} {
		for _, text := range texts {
			if got, err := ScanText("title", text); err != nil || len(got) != want {
				t.Errorf("%+q: got %v, %v; want %d warnings", text, got, err, want)
			}
		}
	}
}

func TestChunkEdgesHideNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edge := rapid.SampledFrom([]int{pieceSize, chunkSize - overlap, chunkSize}).Draw(t, "edge")
		offset := edge - rapid.IntRange(0, 260).Draw(t, "back")
		unit := rapid.SampledFrom([]string{" ", "       \n"}).Draw(t, "filler")
		filler := strings.Repeat(unit, (chunkSize+overlap)/len(unit))
		got, err := ScanText("x", filler[:offset]+"👩\u200d💻 "+token(1)+"\n\u202e\n"+privateKey(2)+filler[offset:])
		if err != nil {
			t.Fatal(err)
		}
		var places []string
		for _, w := range got {
			places = append(places, fmt.Sprint(w.Kind, w.Line-strings.Count(filler[:offset], "\n")))
		}
		if want := fmt.Sprint([]string{fmt.Sprint(Secret, 1), fmt.Sprint(Secret, 3), fmt.Sprint(Invisible, 2)}); fmt.Sprint(places) != want {
			t.Fatalf("got %v, want %v", places, want)
		}
	})
}

// A new release of the rules must not rely on a feature that find leaves out.
func TestEveryRuleIsSupported(t *testing.T) {
	set, err := loadRules()
	if err != nil || len(set.rules) < 200 {
		t.Fatalf("rules did not load: %v", err)
	}
	for _, rule := range set.rules {
		if len(rule.RequiredRules) > 0 || rule.SkipReport || (rule.Regex == nil) != (len(rule.Keywords) == 0) {
			t.Errorf("rule %s needs support", rule.RuleID)
		}
	}
}
