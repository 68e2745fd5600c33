package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/ui"
)

func hostileText() *rapid.Generator[string] {
	return rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x1b\n\r\t\x7f\u009b\u202e\U000e0041\"\\"))))
}

func TestJSONKeepsAnyTextAndShowsNoControl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := hostileText().Draw(t, "title")
		var out strings.Builder
		var read []string
		if err := printJSON(&ui.Console{Out: &out}, []string{title}); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(out.String()), &read); err != nil || read[0] != title || ui.Text(out.String()) != out.String() {
			t.Fatalf("printed %q, read %q, %v", out.String(), read, err)
		}
	})
}

func TestATitleAddsNoLineToATableOrASummary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := hostileText().Draw(t, "title")
		if out := ui.Table([][]string{{"TITLE"}, {title}}); strings.Count(out, "\n") != 2 {
			t.Fatalf("the table is %q", out)
		}
		told := summary(api.Outcome{Session: api.Session{ExitCode: new(0)}, Items: []api.Item{{Item: model.Item{Title: title, State: model.Open}}}})
		if strings.Count(told, "\n") != 4 {
			t.Fatalf("the summary is %q", told)
		}
	})
}
