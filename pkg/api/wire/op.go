package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"forge/pkg/text/problem"
)

// Op names a call, and ties its request's type to its result's.
type Op[In, Out any] string

// None is the request or result of a call that has none.
type None struct{}

// Exchange is the caller's part in a call. Each field is optional.
type Exchange struct {
	// Feed runs beside the call, and sends the caller's frames. Its error fails the call.
	Feed    func(ctx context.Context, conn *Conn) error
	Answers Answers
	// OnFrame gets each other frame that comes before the result.
	OnFrame func(ctx context.Context, conn *Conn, frame Frame) error
}

type envelope[In any] struct {
	Op    string `json:"op"`
	Input In     `json:"input"`
}

// Call makes the call on stream, and closes it.
func (op Op[In, Out]) Call(ctx context.Context, stream io.ReadWriteCloser, in In, exchange Exchange) (out Out, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conn, connCtx, _ := open(ctx, stream)
	if err := SendValue(conn, request, envelope[In]{Op: string(op), Input: in}); err != nil {
		return out, cmp.Or(context.Cause(ctx), err)
	}
	// send runs in a goroutine of its own, so that frames are received meanwhile.
	// A broken connection is reported by the loop below, after any result that is on its way.
	send := func(frames func() error) {
		if err := problem.Guard(frames); err != nil && !IsBroken(err) && connCtx.Err() == nil {
			fail(err)
		}
	}
	if exchange.Feed != nil {
		go send(func() error { return exchange.Feed(connCtx, conn) })
	}
	for {
		frame, err := conn.Receive(ctx)
		switch {
		case ctx.Err() != nil:
			return out, context.Cause(ctx)
		case err != nil:
			return out, err
		case frame.Kind == result:
			return Value[Out](frame)
		case frame.Kind == failure:
			refusal, err := Value[problem.Error](frame)
			if err != nil {
				return out, err
			}
			return out, &refusal
		case frame.Kind == ask && exchange.Answers != nil:
			go send(func() error { return exchange.Answers.send(connCtx, conn, frame) })
		case exchange.OnFrame != nil:
			// A peer that stopped reading may have said why, in a frame that is still to be received.
			if err := exchange.OnFrame(connCtx, conn, frame); err != nil && (!IsBroken(err) || !conn.sendFailed.Load()) {
				return out, err
			}
		}
	}
}

// Mux holds a server's handlers.
type Mux map[string]func(context.Context, *Conn, json.RawMessage) error

// Handle answers op with handler, whose context ends when the caller goes away.
func (op Op[In, Out]) Handle(mux Mux, handler func(context.Context, *Conn, In) (Out, error)) {
	mux[string(op)] = func(ctx context.Context, conn *Conn, input json.RawMessage) error {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return err
		}
		out, err := handler(ctx, conn, in)
		if err != nil {
			return err
		}
		return SendValue(conn, result, out)
	}
}

// Serve answers the one call on stream, and closes it.
func (mux Mux) Serve(ctx context.Context, stream io.ReadWriteCloser) {
	conn, ctx, cancel := open(ctx, stream)
	defer cancel()
	err := problem.Guard(func() error { return mux.dispatch(ctx, conn) })
	if err != nil && ctx.Err() == nil {
		_ = SendValue(conn, failure, problem.From(err))
	}
}

func (mux Mux) dispatch(ctx context.Context, conn *Conn) error {
	frame, err := conn.Receive(ctx)
	if err != nil {
		return err
	}
	call, err := Value[envelope[json.RawMessage]](frame)
	if err != nil {
		return err
	}
	handler, known := mux[call.Op]
	if !known {
		return problem.New(fmt.Sprintf("the other end does not know the call %q", call.Op), "Run `forge down`, then try again.")
	}
	return handler(ctx, conn, call.Input)
}

// Callback is a question that a handler puts to its caller. The answer is a stream.
type Callback[In any] string

// Answers holds the call-backs that a caller is willing to answer. Any other fails the call.
type Answers map[string]func(context.Context, json.RawMessage, io.Writer) error

// Ask returns the caller's answer, which must be read to its end before the next is asked for.
func (c Callback[In]) Ask(ctx context.Context, conn *Conn, in In) (io.Reader, error) {
	return conn.ReceiveStream(ctx), SendValue(conn, ask, envelope[In]{Op: string(c), Input: in})
}

// Answer has write answer the call-back.
func (c Callback[In]) Answer(answers Answers, write func(context.Context, In, io.Writer) error) {
	answers[string(c)] = func(ctx context.Context, input json.RawMessage, w io.Writer) error {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return err
		}
		return write(ctx, in, w)
	}
}

// Question is a call-back whose answer is yes or no.
type Question[In any] string

// Ask returns the caller's answer.
func (q Question[In]) Ask(ctx context.Context, conn *Conn, in In) (bool, error) {
	answer, err := Callback[In](q).Ask(ctx, conn, in)
	if err != nil {
		return false, err
	}
	size, err := io.Copy(io.Discard, answer)
	return size > 0 && err == nil, err
}

// Answer has decide answer the question.
func (q Question[In]) Answer(answers Answers, decide func(context.Context, In) (bool, error)) {
	Callback[In](q).Answer(answers, func(ctx context.Context, in In, w io.Writer) error {
		yes, err := decide(ctx, in)
		if yes {
			_, err = io.WriteString(w, "yes")
		}
		return err
	})
}

func (answers Answers) send(ctx context.Context, conn *Conn, frame Frame) error {
	asked, err := Value[envelope[json.RawMessage]](frame)
	if err != nil {
		return err
	}
	write, known := answers[asked.Op]
	if !known {
		return problem.New(fmt.Sprintf("the other end asked for %q out of turn", asked.Op), "Run `forge down`, then try again.")
	}
	return Stream(func(ctx context.Context, w io.Writer) error {
		return problem.Guard(func() error { return write(ctx, asked.Input, w) })
	})(ctx, conn)
}
