package activity

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"forge/pkg/gateway"
	"forge/pkg/gateway/dialect"
	"forge/pkg/model"
)

// followed is a running Tracker, with what it has told its listener.
type followed struct {
	*Tracker
	t       *testing.T
	kept    Memory
	told    model.Activity
	alerted chan model.ActivityState
}

func follow(t *testing.T, tracker *Tracker) *followed {
	f := &followed{Tracker: tracker, t: t, alerted: make(chan model.ActivityState, 100)}
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	go tracker.Run(ctx, Listener{
		Remember: func(memory Memory) { f.kept = memory },
		Changed:  func() { f.told = tracker.Activity() },
		Alert:    func(why model.ActivityState) { f.alerted <- why },
	})
	return f
}

// is checks the state two seconds on, and the alerts since the last check.
func (f *followed) is(state model.ActivityState, alerts ...model.ActivityState) {
	f.t.Helper()
	time.Sleep(2 * time.Second)
	synctest.Wait()
	var alerted []model.ActivityState
	for len(f.alerted) > 0 {
		alerted = append(alerted, <-f.alerted)
	}
	// Activity takes the lock, which orders this read before the listener's next write.
	if told := f.told; told.State != state || told != f.Activity() || fmt.Sprint(alerted) != fmt.Sprint(alerts) {
		f.t.Errorf("%q with the alerts %v, want %q with %v", told.State, alerted, state, alerts)
	}
}

func (f *followed) takesATurn() { f.Asking(dialect.Outline{Prompt: "Go."})(gateway.Outcome{}) }

func TestOnlyAUserWhoIsAwayIsCalledAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		record := model.Session{Intake: model.AsPrompt, OnTerminal: true}
		f := follow(t, Start(record))
		f.is(model.AgentWaiting)
		leave := f.Attached()
		f.takesATurn()
		f.is(model.AgentWaiting)
		leave()
		f.is(model.AgentWaiting)

		ended := f.Asking(dialect.Outline{})
		f.is(model.AgentWorking)
		f.Holding(true)()
		release := f.Holding(false) // The client has tried again.
		f.is(model.AgentBlocked, model.AgentBlocked)
		release()
		f.is(model.AgentWorking)
		ended(gateway.Outcome{})
		f.is(model.AgentWaiting, model.AgentWaiting)
		f.is(model.AgentWaiting)

		next := follow(t, Resume(record, f.kept))
		if next.is(model.AgentWaiting); next.told != f.told {
			t.Errorf("the next supervisor has %+v, and the last had %+v", next.told, f.told)
		}
		for range maxAlerts {
			next.takesATurn()
			next.is(model.AgentWaiting, model.AgentWaiting)
		}
		next.takesATurn()
		next.is(model.AgentWaiting)
		next.Answered()
		next.takesATurn()
		next.is(model.AgentWaiting, model.AgentWaiting)
	})
}

func TestTheSetUpIsNoPartOfAnAgentsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := Start(model.Session{Intake: model.AsPrompt, OnTerminal: true})
		time.Sleep(time.Hour)
		launched, f := time.Now(), follow(t, tracker)
		if f.is(model.AgentWaiting); !f.told.Since.Equal(launched) {
			t.Errorf("it has waited since %s, and began at %s", f.told.Since, launched)
		}
	})
}

func TestAHeadlessAgentNeverWaitsAndAShellIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		headless := follow(t, Start(model.Session{Intake: model.AsPrompt}))
		headless.is(model.AgentWorking)
		headless.takesATurn()
		headless.is(model.AgentWorking)

		shell := follow(t, Start(model.Session{Intake: model.AsLine, OnTerminal: true}))
		shell.Typed([]byte("ls\r"))
		shell.is("")
		release := shell.Holding(true)
		shell.is(model.AgentBlocked, model.AgentBlocked)
		release()
		shell.is("")
	})
}

func TestSecretsAreNeitherShownNorKept(t *testing.T) {
	token := "ghp_" + "x7Kq2mZp9LwR4tYv8BnC3dFg6HjS1aE5uIoP"
	if shown := forShow("Fix\nit.\n\nYou MUST use this format."); shown != "Fix it." {
		t.Errorf("the task is %q", shown)
	}
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, Start(model.Session{Intake: model.AsPrompt, OnTerminal: true}))
		f.Asking(dialect.Outline{Prompt: "[message ab12 from the user] Log\n in" + strings.Repeat(" a", maxShown/2-14) + " " + token + " and so on"})(
			gateway.Outcome{Calls: []dialect.Call{{Name: "Bash", Arguments: `{"command":"T=` + token + ` make"}`}}})
		f.is(model.AgentWorking)
		if all := fmt.Sprint(f.told, f.kept); strings.Contains(all, token[:10]) || !strings.HasPrefix(f.told.Task, "Log in a a") ||
			!strings.HasPrefix(f.told.Action, "Bash T=[masked") || utf8.RuneCountInString(f.told.Task) > maxShown {
			t.Error(all)
		}
	})
}

func TestACallIsDescribedByItsMostTellingArgument(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"description":"path","command" : "make"}`:     "tool make",
		`{"questions":[{"question":"Which?"}]}`:         "tool Which?",
		`{"file_path":"a.go","content":"it is cut sho`:  "tool a.go",
		`{"mode":"command","password":"x","path":["a"]`: "tool",
		`*** Begin Patch`: "tool",
	} {
		if got := describe(dialect.Call{Name: "space.tool", Arguments: arguments}); got != want {
			t.Errorf("%s gives %q, want %q", arguments, got, want)
		}
	}
}

func FuzzADescriptionIsBounded(f *testing.F) {
	f.Add("Bash", `{"command":"`+strings.Repeat("é", dialect.MaxPrompt)+`"}`)
	f.Fuzz(func(t *testing.T, name, arguments string) {
		if got := describe(dialect.Call{Name: name, Arguments: arguments}); len(got) > dialect.MaxPrompt || !utf8.ValidString(got) {
			t.Errorf("%q", got)
		}
	})
}

func TestKeys(t *testing.T) {
	for input, want := range map[string]key{
		"\x1b": interruptKey, "\x1b[27u": interruptKey, "\x03": interruptKey, "\x1b[99;5u": interruptKey, "go\r": submitKey, "\x1b[13u": submitKey,
		"\x1b[A": otherKey, "\x1b[27;1:3u": otherKey, "\x1b[13;2u": otherKey, "\x1b[200~a\nb\x1b[201~": otherKey, "\x1b]11;rgb:0/0/0\x1b\\": otherKey,
	} {
		if got := keyIn([]byte(input)); got != want {
			t.Errorf("%q is the key %d, want %d", input, got, want)
		}
	}
}

func TestATurnThatEndsWhileARequestIsHeldCallsAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, Start(model.Session{Intake: model.AsPrompt, OnTerminal: true}))
		release := f.Holding(true)
		f.takesATurn()
		f.is(model.AgentBlocked, model.AgentBlocked)
		release()
		f.is(model.AgentWaiting, model.AgentWaiting)
		f.Holding(false)()
		f.is(model.AgentWaiting)
	})
}

func TestADetachIsNoStillScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, Start(model.Session{Intake: model.AsPrompt, OnTerminal: true}))
		escapesInACall := func() (leave func()) {
			leave = f.Attached()
			f.Asking(dialect.Outline{Prompt: "Go."})(calling("Bash", "a"))
			f.Typed([]byte("\x1b"))
			f.Drew()
			return leave
		}
		leave := escapesInACall()
		f.is(model.AgentWaiting)
		leave()
		escapesInACall()()
		f.is(model.AgentWorking)
		time.Sleep(maxOrphaned) // The key may have stopped it after all.
		f.is(model.AgentWaiting, model.AgentWaiting)
	})
}
