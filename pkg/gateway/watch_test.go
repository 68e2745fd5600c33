package gateway

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"forge/pkg/gateway/dialect"
)

func TestTheSessionIsToldHowEachRequestEnds(t *testing.T) {
	const call = `{"message":{"tool_calls":[{"id":"a","function":{"name":"Bash"}}]}}` + "\n"
	const withTools = `{"model":"coder","tools":[{}]}`
	sending := func(status int, body string, breaks bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
			if breaks {
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
		}
	}
	for name, c := range map[string]struct {
		request  string
		upstream http.HandlerFunc
		want     string
	}{
		"a call":          {withTools, sending(200, call+`{"done":true}`, false), "{[{Bash  a}] false 0s}"},
		"the end":         {forCoder, sending(200, `{"done":true,"error":null}`, false), "{[] false 0s}"},
		"a broken stream": {withTools, sending(200, call, true), "{[] true 0s}"},
		"a late error":    {withTools, sending(200, call+`{"error":"no memory"}`, false), "{[] true 0s}"},
		"too many":        {withTools, sending(429, "", false), "{[] true 7s}"},
		"a bad request":   {withTools, sending(400, "", false), "{[] false 7s}"},
		"no answer":       {withTools, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "{[] true 0s}"},
		"a refusal":       {`{"model":"other","tools":[{}]}`, nil, "{[] false 0s}"},
	} {
		outcomes := make(chan Outcome, 2)
		door := openDoor(t, func(s *Session) {
			s.Asking = func(dialect.Outline) func(Outcome) { return func(outcome Outcome) { outcomes <- outcome } }
		}, c.upstream)
		door.send(t, "POST /api/chat", c.request, http.Header{})
		if got := fmt.Sprint(<-outcomes); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
