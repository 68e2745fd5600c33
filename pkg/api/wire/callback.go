package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"forge/pkg/text/problem"
)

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
	stream, w := io.Pipe()
	defer func() { _ = stream.Close() }()
	go func() { w.CloseWithError(problem.Guard(func() error { return write(ctx, asked.Input, w) })) }()
	return conn.SendStream(stream)
}
