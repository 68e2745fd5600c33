package gateway

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"forge/e2e/testenv"
)

func TestAPanicFailsOneRequestAndLeavesItsTrace(t *testing.T) {
	logged := testenv.CaptureLog(t)
	door := openDoor(t, func(s *Session) {
		s.Model.Allows = func(name string) bool { return name[:len("coder")] == "coder" }
	}, echoRequest)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go door.Serve(listener)
	ask := func(body string) error {
		res, err := http.Post("http://"+listener.Addr().String()+"/api/chat", "application/json", strings.NewReader(body))
		if err != nil {
			return err
		}
		return res.Body.Close()
	}
	for range 2 {
		if ask(`{"model":"x"}`) == nil {
			t.Error("the request was answered")
		}
	}
	if len(logged) != 1 || !strings.Contains(<-logged, "panic_test.go") {
		t.Error("the log does not have the trace once")
	}
	if err := ask(forCoder); err != nil || door.forwarded.Load() != 1 {
		t.Errorf("the next request gave %v", err)
	}
}
