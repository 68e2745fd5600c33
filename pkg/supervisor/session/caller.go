package session

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

const progressInterval = 200 * time.Millisecond

// Caller is the command at the other end of a call. A job has none, and no Conn.
type Caller struct {
	Conn *wire.Conn
	// StoredExtras is the file that holds what a job's command sent as its extras.
	StoredExtras string
	// StoredSources are what it gave as the settings of every package door.
	StoredSources model.Registries
	canAsk        bool
}

// Notice sends a line that stays on the user's screen. A caller that has gone shows in the call's context.
func (c Caller) Notice(text string) { _ = c.send(wire.Notice, []byte(text)) }

// Progress names the step under way.
func (c Caller) Progress(text string) { _ = c.send(wire.Progress, []byte(text)) }

func (c Caller) send(kind wire.Kind, payload []byte) error {
	if c.Conn == nil {
		return nil
	}
	return c.Conn.Send(kind, payload)
}

// started says that the session exists, and its agent runs.
func (c Caller) started(record model.Session) error {
	if c.Conn == nil {
		return nil
	}
	return wire.SendValue(c.Conn, wire.Started, api.SessionOf(record))
}

// Extras returns the stream that goes with a launch's extras.
func (c Caller) Extras(ctx context.Context) (io.ReadCloser, error) {
	if c.Conn == nil {
		return os.Open(c.StoredExtras)
	}
	stream, err := api.AskExtras.Ask(ctx, c.Conn, wire.None{})
	return io.NopCloser(stream), err
}

// Sources returns the user's settings for every package door. Reading them takes time that a warm start does not have.
func (c Caller) Sources(ctx context.Context) (sources model.Registries, err error) {
	if c.Conn == nil {
		return c.StoredSources, nil
	}
	answer, err := api.AskSources.Ask(ctx, c.Conn, wire.None{})
	if err != nil {
		return nil, err
	}
	encoded, err := io.ReadAll(answer)
	if err == nil {
		err = json.Unmarshal(encoded, &sources)
	}
	return sources, err
}

// lastLines returns a function that shows the last line of some output as the step under way, a few times a second.
func (c Caller) lastLines() func(output []byte) {
	var shown time.Time
	return func(output []byte) {
		text := strings.TrimSpace(string(output))
		if text != "" && time.Since(shown) > progressInterval {
			shown = time.Now()
			c.Progress(fmt.Sprintf("%.200s", text[strings.LastIndexAny(text, "\r\n")+1:]))
		}
	}
}

// Confirm asks the user a question, if there is one to ask.
func (c Caller) Confirm(ctx context.Context, question string) (yes, asked bool, err error) {
	if !c.canAsk {
		return false, false, nil
	}
	yes, err = api.AskUser.Ask(ctx, c.Conn, question)
	return yes, true, err
}

// relay joins the caller to a program. Only output comes back: any other frame would let the sandbox speak as the supervisor.
func (c Caller) relay() wire.Exchange { return c.relayTelling(func([]byte) {}) }

// relayTelling shows typed each part of the caller's input first.
func (c Caller) relayTelling(typed func([]byte)) wire.Exchange {
	return wire.Exchange{
		Feed: func(ctx context.Context, guest *wire.Conn) error {
			for c.Conn != nil {
				frame, err := c.Conn.Receive(ctx)
				if err == nil && frame.Kind == wire.Data {
					typed(frame.Payload)
				}
				if err == nil {
					err = guest.Send(frame.Kind, frame.Payload)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
		OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error { return c.output(frame) },
	}
}

func (c Caller) output(frame wire.Frame) error {
	if frame.Kind != wire.Data && frame.Kind != wire.Stderr && frame.Kind != wire.Taken {
		return nil
	}
	return c.send(frame.Kind, frame.Payload)
}

// counting reports how much of a long stream has passed.
func (c Caller) counting(step string, stream io.Reader) io.Reader {
	return io.TeeReader(stream, &counter{caller: c, step: step, reported: time.Now()})
}

type counter struct {
	caller   Caller
	step     string
	total    int
	reported time.Time
}

func (c *counter) Write(p []byte) (int, error) {
	if c.total += len(p); time.Since(c.reported) > progressInterval {
		c.reported = time.Now()
		c.caller.Progress(c.step + ": " + units.HumanSize(float64(c.total)))
	}
	return len(p), nil
}
