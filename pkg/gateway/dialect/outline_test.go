package dialect

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func outlineOf(members string) Outline {
	request, _ := Native.Check([]byte(`{"model":"m",`+members+`}`), Rules{Allows: func(string) bool { return true }})
	return request.Outline
}

func TestARequestIsOutlinedInEveryDialect(t *testing.T) {
	const tools = `"tools":[{"name":"Bash"}],`
	const reminder = `{"type":"text","text":"<system-reminder>\nRules.\n</system-reminder>\n"}`
	const called = `{"role":"user","content":"Old."},{"role":"assistant","content":[{"type":"tool_use","id":"a","input":{"text":"no"}}]},`
	const result = `{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"Output."}]}`
	answered := Outline{Results: []string{"a"}, Continues: true}
	for members, want := range map[string]Outline{
		tools + `"messages":[{"role":"user","content":[` + reminder + `,{"text" : "Fix it.","type":"text"},` + reminder + `]},{"role":"system","content":"Today."}]`: {Prompt: "Fix it."},
		tools + `"messages":[` + called + `{"role":"user","content":[` + result + `,` + reminder + `]}]`:                                                             answered,
		tools + `"messages":[` + called + `{"role":"user","content":[` + result + `,{"type":"text","text":"Stop."}]}]`:                                               {Results: []string{"a"}, Continues: true, Prompt: "Stop."},
		tools + `"messages":[` + called + `{"role":"tool","tool_call_id":"a","content":"Output."}]`:                                                                  answered,
		tools + `"messages":[` + called + `{"role":"tool","content":"Output."}]`:                                                                                     {Continues: true},
		tools + `"input":[{"type":"function_call","call_id":"b"},{"type":"function_call_output","call_id":"a","output":"x"}]`:                                        answered,
		tools + `"input":[{"type":"function_call_output","call_id":"a"},{"role":"assistant"},{"role":"user","content":[{"type":"input_text","text":"Next."}]}]`:      {Results: []string{"a"}, Prompt: "Next."},
		tools + `"messages":[` + called + `{"role":"user","content":"[SUGGESTION MODE: Guess.]"}]`:                                                                   {Purpose: Aside, Prompt: "[SUGGESTION MODE: Guess.]"},
		tools + `"messages":[{"role":"user","content":"[SUGGESTION MODE"},{"role":"assistant"},{"role":"user","content":"<b> is lost"}]`:                             {Prompt: "<b> is lost"},
		tools + `"container":"refused","messages":[` + called + `{"role":"tool","tool_call_id":"a"}]`:                                                                answered,
		`"messages":[{"role":"system","content":"You are a context summarization agent."}]`:                                                                          {Purpose: Chore},
		`"max_tokens":1,"messages":[{"role":"user","content":"quota"}]`:                                                                                              {Purpose: Aside, Prompt: "quota"},
		`"tools":[],"input":"Hello."`:                                             {Purpose: Plain, Prompt: "Hello."},
		`"prompt":"<my-notes>x</my-notes> Hello."`:                                {Purpose: Plain, Prompt: "Hello."},
		`"prompt":"<my-notes>` + strings.Repeat("x", maxDecoded) + `</my-notes>"`: {Purpose: Plain},
	} {
		if got := outlineOf(members); !reflect.DeepEqual(got, want) {
			t.Errorf("%.300s\ngives %+v, want %+v", members, got, want)
		}
	}
}

func TestAPromptIsTheStartOfWhatWasSaid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		said := "Do " + strings.Repeat(rapid.String().Draw(t, "words"), rapid.SampledFrom([]int{1, 100, 5000}).Draw(t, "times")) + "."
		quoted, _ := json.Marshal(said)
		prompt := outlineOf(fmt.Sprintf(`"messages":[{"role":"user","content":%s}]`, quoted)).Prompt
		if !strings.HasPrefix(said, prompt) || !strings.HasPrefix(prompt, "Do") || (len(said) <= MaxPrompt && prompt != said) {
			t.Fatalf("the prompt is %q", prompt)
		}
	})
}

func FuzzAnOutlineIsBounded(f *testing.F) {
	f.Add(`"messages":[` + strings.Repeat(`{"role":"tool","tool_call_id":"`+strings.Repeat("a", 2*maxID)+`"},`, 2*maxResults) + `{"role":"user","content":"\ud83d\ude00"}]`)
	f.Add(`"input":"` + strings.Repeat("é", MaxPrompt) + `"`)
	f.Fuzz(func(t *testing.T, members string) {
		outline := outlineOf(members)
		if len(outline.Prompt) > MaxPrompt || !utf8.ValidString(outline.Prompt) || len(outline.Results) > maxResults ||
			len(strings.Join(outline.Results, "")) > 3*maxResults*maxID {
			t.Errorf("%+v", outline)
		}
	})
}
