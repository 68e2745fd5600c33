package problem

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestFromKeepsTheWholeCauseAndTheNearestRemedy(t *testing.T) {
	inner := Wrap(io.EOF, "cannot read", "Inner.")
	for _, c := range []struct {
		err           error
		cause, remedy string
	}{
		{io.EOF, "EOF", ""},
		{fmt.Errorf("starting: %w", inner), "starting: cannot read: EOF", "Inner."},
		{Wrap(inner, "cannot start", "Outer."), "cannot start: cannot read: EOF", "Outer."},
		{errors.Join(io.EOF, New("it is full", "Empty it.")), "EOF\nit is full", "Empty it."},
	} {
		if got := From(c.err); got.Error() != c.cause || got.Remedy != c.remedy || !errors.Is(got, io.EOF) {
			t.Errorf("%v gave %+v", c.err, *got)
		}
	}
}
