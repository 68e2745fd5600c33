package wire

import (
	"context"
	"net"
	"strings"
	"testing"

	"forge/e2e/testenv"
)

func TestAPanicFailsOneCallAndLeavesItsTrace(t *testing.T) {
	logged := testenv.CaptureLog(t)
	const divide Op[int, int] = "divide"
	mux := Mux{}
	divide.Handle(mux, func(_ context.Context, _ *Conn, by int) (int, error) { return 6 / by, nil })
	call := func(by int) (int, error) {
		near, far := net.Pipe()
		go mux.Serve(t.Context(), far)
		return divide.Call(t.Context(), near, by, Exchange{})
	}
	if _, err := call(0); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("the call gave %v", err)
	}
	if trace := <-logged; !strings.Contains(trace, "panic_test.go") {
		t.Errorf("the log has %s", trace)
	}
	if got, err := call(2); got != 3 || err != nil {
		t.Errorf("the next call gave %d, %v", got, err)
	}
}
