package session

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"forge/pkg/model"
)

// slowMeasurer is an engine that keeps the volume for a while after a measurement is cancelled.
type slowMeasurer struct {
	sandboxes
	inUse chan struct{}
	began func()
}

func (e slowMeasurer) VolumeSize(ctx context.Context, _, _ string) (int64, error) {
	e.inUse <- struct{}{}
	e.began()
	<-ctx.Done()
	for range 1000 {
		runtime.Gosched()
	}
	<-e.inUse
	return 0, ctx.Err()
}

func (e slowMeasurer) Discard(context.Context, string) error {
	if len(e.inUse) > 0 {
		return errors.New("the volume is in use")
	}
	return nil
}

func TestAVolumeIsNotMeasuredDuringOrAfterItsRemoval(t *testing.T) {
	m := onStandIn(t, func() {})
	began := make(chan struct{}, 2)
	m.sandboxes = slowMeasurer{inUse: make(chan struct{}, 1), began: func() { began <- struct{}{} }}
	s := newLive(m, model.Session{Name: "measured"})
	go func() { _, _ = s.measure("image") }()
	<-began
	if err := s.discardSandbox(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := s.measure("image"); err == nil || len(began) > 0 {
		t.Fatalf("a removed volume was measured: %v", err)
	}
}
