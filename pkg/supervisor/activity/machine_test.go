package activity

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/gateway"
	"forge/pkg/gateway/dialect"
	"forge/pkg/model"
)

// stage runs a machine in simulated time. As in a Tracker, time moves it only when it has asked for that.
type stage struct {
	machine
	now, next time.Time
	// waits counts the times that it has begun to wait.
	waits int
}

func newStage() *stage {
	s := &stage{now: time.Unix(1e9, 0)}
	s.State = model.AgentWaiting
	return s
}

func (s *stage) settle() {
	before := s.State
	if s.next = s.advance(s.now); before == model.AgentWorking && s.State == model.AgentWaiting {
		s.waits++
	}
}

func (s *stage) pass(length time.Duration) {
	end := s.now.Add(length)
	for !s.next.IsZero() && !s.next.After(end) {
		s.now = s.next
		s.settle()
	}
	s.now = end
}

func (s *stage) ask(outline dialect.Outline) int {
	defer s.settle()
	return s.began(s.now, outline)
}

func (s *stage) reply(number int, outcome gateway.Outcome) {
	s.ended(s.now, number, outcome)
	s.settle()
}

func (s *stage) restart() {
	encoded, _ := json.Marshal(s.Memory)
	var memory Memory
	_ = json.Unmarshal(encoded, &memory)
	s.machine = machine{}
	s.restore(s.now, memory)
	s.settle()
}

func calling(tool, id string) gateway.Outcome {
	return gateway.Outcome{Calls: []dialect.Call{{Name: tool, ID: id}}}
}

func answering(id string) dialect.Outline {
	return dialect.Outline{Continues: true, Results: strings.Fields(id)}
}

// play takes a story in words. A reply goes to the latest request that is under way.
func (s *stage) play(t *testing.T, story string) {
	t.Helper()
	purposes := map[string]dialect.Purpose{"turn": dialect.Turn, "plain": dialect.Plain, "chore": dialect.Chore, "aside": dialect.Aside}
	var asked []int
	for i, word := range strings.Fields(story) {
		verb, object, _ := strings.Cut(word, ":")
		length, _ := time.ParseDuration(object)
		switch verb {
		case "turn", "plain", "chore", "aside":
			asked = append(asked, s.ask(dialect.Outline{Purpose: purposes[verb], Prompt: object}))
		case "result":
			asked = append(asked, s.ask(answering(object)))
		case "Bash", "question", "end", "fail":
			outcome := gateway.Outcome{Transient: verb == "fail", RetryAfter: length}
			if verb == "Bash" || verb == "question" {
				outcome = calling(verb, object)
			}
			s.reply(asked[len(asked)-1], outcome)
			asked = asked[:len(asked)-1]
		case "swap":
			asked[0], asked[1] = asked[1], asked[0]
		case "enter", "esc", "key":
			s.pressed(s.now, map[string]key{"enter": submitKey, "esc": interruptKey}[verb])
			s.settle()
		case "quiet":
			s.pass(length)
		case "spin":
			for range length / time.Second {
				s.drew(s.now)
				s.pass(time.Second)
			}
		case "restart":
			s.restart()
		case "working", "waiting":
			if string(s.State) != verb || (object != "" && s.Task != object) {
				t.Errorf("at word %d, %s, it is %s at %q", i+1, word, s.State, s.Task)
			}
		default:
			t.Fatalf("no word %q", word)
		}
	}
}

func TestStories(t *testing.T) {
	// Each waits exactly once, at its end.
	for name, story := range map[string]string{
		"a long tool call":          "turn:fix Bash:a quiet:3h working:fix result:a end quiet:1s working",
		"a slow title":              "enter plain:title turn:fix working:fix end",
		"a title ahead of the turn": "enter aside:title end quiet:3s working turn:fix end",
		"side requests":             "turn:fix Bash:a plain:x end aside:y end quiet:1m working result:a end plain:z aside:z",
		"a subagent":                "turn:fix Bash:a turn:child Bash:b quiet:1h result:b end quiet:5s working:fix result:a end",
		"one in the background":     "turn:fix Bash:a result:a turn:child Bash:b end quiet:9m working:fix result:b end quiet:1s turn end",
		"one that is killed":        "turn:fix Bash:a result:a turn:child Bash:b end quiet:14m working quiet:1m",
		"a question":                "turn:fix question:a",
		"one that is not shown":     "turn:fix question:a quiet:1s result:a quiet:1m working end",
		"one beside a subagent":     "turn:fix Bash:a result:a turn:child Bash:b question:c",
		"a result before its call":  "turn:fix result:a swap Bash:a end",
		"no ids":                    "turn:fix Bash turn:child Bash result end quiet:1m working result end",
		"other ids":                 "turn:fix Bash:a result:x end",
		"compaction with no ids":    "turn:fix Bash:a chore:sum quiet:1m working end turn:resume working:fix end",
		"compaction after the turn": "turn:old end chore:sum quiet:1m working:old end enter turn:fix end",
		"a prompt like a chore":     "enter chore:fix Bash:a quiet:9m working:fix result:a end",
		"a prompt like an aside":    "enter aside:fix Bash:a quiet:9m working:fix result:a end",
		"a chore's ignored call":    "turn:fix Bash:a chore:sum Bash:b chore:sum end turn:resume end",
		"an aside's ignored call":   "turn:fix end aside:guess Bash:a",
		"one after an empty Enter":  "turn:fix Bash:a enter result:a end quiet:1m enter quiet:1m aside:guess Bash:b",
		"no tools":                  "enter plain:fix quiet:1m working:fix end quiet:1s chore:commit end aside:summary",
		"a queued prompt":           "turn:old Bash:a enter result:a Bash:b turn:child working:old end result:b end turn:fix end",
		"Esc in a tool call":        "turn:fix Bash:a turn:child Bash:b spin:9s esc",
		"Esc in a menu":             "turn:fix Bash:a esc spin:9s quiet:1h working result:a end",
		"Esc and a new prompt":      "turn:old Bash:a turn:child Bash:b spin:1s esc spin:2s key spin:2s enter turn:fix end",
		"Esc between retries":       "turn:fix fail:1m spin:9s esc",
		"Esc as a request fails":    "turn:fix esc quiet:10ms fail:1m spin:1s",
		"Esc as a reply ends":       "turn:fix esc quiet:10ms Bash:a spin:1s",
		"retries":                   "turn:fix fail quiet:3s turn fail quiet:8s turn fail quiet:20s turn fail:1m quiet:100s working turn end",
		"the last retry":            "turn:fix fail quiet:3s",
		"a restart in a tool call":  "turn:fix Bash:a restart quiet:1h working:fix plain:x end result:a end",
		"a restart in a reply":      "turn:fix restart quiet:30s working turn end",
		"a restart while waiting":   "turn:fix end quiet:2s restart waiting plain:x",
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage()
			if s.play(t, story+" quiet:2s waiting:fix"); s.waits != 1 {
				t.Errorf("it began to wait %d times", s.waits)
			}
		})
	}
}

func TestAQuestionThatIsLeftBehindHoldsNothingUp(t *testing.T) {
	newStage().play(t, "turn:plan question:a quiet:1h waiting key turn:build quiet:1m working:build Bash:b result:b end quiet:2s waiting")
}

// The model is of conversations that each go from a request to a tool and back, beside requests that are no part of any.
func TestItWorksExactlyWhileSomeConversationDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type conversation struct {
			request int
			call    string
		}
		s, open, calls := newStage(), []conversation{{}}, 0
		open[0].request = s.ask(dialect.Outline{Prompt: "task"})
		for len(open) > 0 {
			at := rapid.IntRange(0, len(open)-1).Draw(t, "conversation")
			switch c, move := &open[at], rapid.IntRange(0, 6).Draw(t, "move"); {
			case move == 0:
				side := s.ask(dialect.Outline{Purpose: rapid.SampledFrom([]dialect.Purpose{dialect.Plain, dialect.Aside}).Draw(t, "side"), Prompt: "x"})
				if rapid.Bool().Draw(t, "ends") {
					s.reply(side, gateway.Outcome{})
				}
			case move == 1 && len(open) < 5 && calls < 20:
				open = append(open, conversation{request: s.ask(dialect.Outline{Prompt: "subagent"})})
			case move == 2 && s.now.Before(time.Unix(1e9, 0).Add(maxOrphaned-time.Minute)):
				s.pass(time.Duration(rapid.IntRange(1, 60).Draw(t, "seconds")) * time.Second)
			case c.call != "":
				*c = conversation{request: s.ask(answering(c.call))}
			case move <= 4:
				calls++
				c.call = strconv.Itoa(calls)
				s.reply(c.request, calling("Bash", c.call))
			default:
				s.reply(c.request, gateway.Outcome{})
				open = append(open[:at], open[at+1:]...)
			}
			if s.State != model.AgentWorking || s.Task != "task" {
				t.Fatalf("%s at %q, with %v open", s.State, s.Task, open)
			}
		}
		if s.pass(2 * time.Second); s.State != model.AgentWaiting || s.waits != 1 {
			t.Fatalf("%s, after %d waits", s.State, s.waits)
		}
	})
}

func TestWhateverComesMemoryIsBoundedAndEscEndsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStage()
		s.headless = rapid.Bool().Draw(t, "headless")
		id := rapid.StringMatching(`[a-c]?`)
		for range rapid.IntRange(1, 3*maxSteps).Draw(t, "requests") {
			outline := answering(id.Draw(t, "result") + " other")
			outline.Purpose = dialect.Purpose(rapid.IntRange(0, 3).Draw(t, "purpose") / rapid.IntRange(1, 4).Draw(t, "bias"))
			outcome := rapid.SampledFrom([]gateway.Outcome{{}, {Transient: true}, calling("question", "a"), calling("Bash", "z")}).Draw(t, "outcome")
			s.reply(s.ask(outline), outcome)
			s.pass(time.Duration(rapid.IntRange(1, 3000).Draw(t, "ms")) * time.Millisecond)
			if len(s.Steps) > maxSteps || len(s.requests) > 0 || (s.headless && s.State != model.AgentWorking) {
				t.Fatalf("%+v", s.machine)
			}
		}
		s.pressed(s.now, interruptKey)
		s.settle()
		if s.pass(2 * time.Second); !s.headless && s.State != model.AgentWaiting {
			t.Fatalf("%+v", s.machine)
		}
	})
}

func TestStepsAreBounded(t *testing.T) {
	s := newStage()
	for i := range 2 * maxSteps {
		s.play(t, fmt.Sprintf("turn Bash:%d", i))
	}
	if len(s.Steps) != maxSteps {
		t.Errorf("%d steps", len(s.Steps))
	}
}
