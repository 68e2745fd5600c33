package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"forge/pkg/text/problem"
)

const echo Op[string, string] = "echo"

type handler = func(context.Context, *Conn, string) (string, error)

// socketPair has a real socket's buffering and ways of closing, which net.Pipe lacks.
func socketPair(t *testing.T) (ends [2]net.Conn) {
	t.Helper()
	descriptors, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "socket")
		ends[i], err = net.FileConn(file)
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = ends[i].Close() })
	}
	return ends
}

// dial returns a connection to a server that answers echo with handle.
func dial(t *testing.T, handle handler) net.Conn {
	t.Helper()
	mux, ends := Mux{}, socketPair(t)
	echo.Handle(mux, handle)
	go mux.Serve(t.Context(), ends[1])
	return ends[0]
}

func repeat(_ context.Context, _ *Conn, text string) (string, error) { return text, nil }

func feed(r io.Reader) Exchange {
	return Exchange{Feed: func(_ context.Context, conn *Conn) error { return conn.SendStream(r) }}
}

func TestAStreamComesBackWholeAndBeforeTheResult(t *testing.T) {
	mirror := func(ctx context.Context, conn *Conn, text string) (string, error) {
		return text, conn.SendStream(conn.ReceiveStream(ctx))
	}
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.String().Draw(rt, "text")
		sent := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 0, 7).Draw(rt, "pattern"), rapid.IntRange(0, dataChunk).Draw(rt, "times"))
		var back []byte
		exchange := feed(bytes.NewReader(sent))
		exchange.OnFrame = func(_ context.Context, _ *Conn, frame Frame) error {
			back = append(back, frame.Payload...)
			return nil
		}
		if got, err := echo.Call(t.Context(), dial(t, mirror), text, exchange); got != text || err != nil || !bytes.Equal(back, sent) {
			rt.Fatalf("got %q, %v, and %d of %d bytes", got, err, len(back), len(sent))
		}
	})
}

func TestARefusalArrivesWhileTheCallerIsStillSending(t *testing.T) {
	refuse := func(_ context.Context, conn *Conn, _ string) (string, error) {
		return "", errors.Join(conn.Send(Progress, nil), problem.New("it is full", "Empty it."))
	}
	upload := func(_ context.Context, conn *Conn) error {
		return conn.SendStream(bytes.NewReader(make([]byte, 8<<20)))
	}
	for name, exchange := range map[string]Exchange{
		"not sending": {},
		"in Feed":     {Feed: upload},
		"in OnFrame":  {OnFrame: func(ctx context.Context, conn *Conn, _ Frame) error { return upload(ctx, conn) }},
	} {
		_, err := echo.Call(t.Context(), dial(t, refuse), "", exchange)
		if err == nil || IsBroken(err) || err.Error() != "it is full" || problem.From(err).Remedy != "Empty it." {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnotherConnectionBreakingInOnFrameEndsTheCall(t *testing.T) {
	server := dial(t, func(ctx context.Context, conn *Conn, _ string) (string, error) {
		err := conn.Send(Data, nil)
		<-ctx.Done()
		return "", err
	})
	if _, err := echo.Call(t.Context(), server, "", Exchange{OnFrame: func(context.Context, *Conn, Frame) error { return errBroken }}); !IsBroken(err) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedFeedIsNotTakenForAWholeStream(t *testing.T) {
	failure, started, read := errors.New("disk error"), make(chan struct{}), make(chan error, 1)
	server := dial(t, func(ctx context.Context, conn *Conn, _ string) (string, error) {
		close(started)
		_, err := io.ReadAll(conn.ReceiveStream(ctx))
		read <- err
		return "", err
	})
	if _, err := echo.Call(t.Context(), server, "", feed(io.MultiReader(strings.NewReader("part"), iotest.ErrReader(failure)))); !errors.Is(err, failure) {
		t.Errorf("the caller got %v", err)
	}
	<-started
	if <-read == nil {
		t.Error("the handler read to a clean end")
	}
}

func TestCancellingEndsBothSides(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	server := dial(t, func(ctx context.Context, _ *Conn, _ string) (string, error) {
		defer close(ended)
		cancel()
		<-ctx.Done()
		return "", nil
	})
	if _, err := echo.Call(ctx, server, "", Exchange{}); !errors.Is(err, context.Canceled) {
		t.Errorf("during the call, got %v", err)
	}
	<-ended
	// Nobody reads this pipe, so it is the request itself that is cut off.
	unread, _ := net.Pipe()
	if _, err := echo.Call(ctx, unread, "", Exchange{}); !errors.Is(err, context.Canceled) {
		t.Errorf("before the call, got %v", err)
	}
}

func TestAnUnknownCallIsNamed(t *testing.T) {
	_, err := Op[None, None]("newer").Call(t.Context(), dial(t, repeat), None{}, Exchange{})
	if err == nil || !strings.Contains(err.Error(), `"newer"`) || problem.From(err).Remedy == "" {
		t.Errorf("got %v", err)
	}
}

func TestAResultOverTheLimitIsAnErrorThatSaysSo(t *testing.T) {
	const quotes = 2
	for size, fits := range map[int]bool{maxFrame - quotes: true, maxFrame: false} {
		got, err := echo.Call(t.Context(), dial(t, func(context.Context, *Conn, string) (string, error) { return strings.Repeat("x", size), nil }), "", Exchange{})
		if fits && len(got) != size || !fits && (err == nil || !strings.Contains(err.Error(), "over the limit")) {
			t.Errorf("%d bytes: got %d, %v", size, len(got), err)
		}
	}
}

func TestAPeerThatStopsMakingSenseBreaksTheCall(t *testing.T) {
	for reply, broken := range map[string]bool{
		"\x02\x00\x00\x00\x02\"\"": false,
		"\x02\x00\x00\x00\x03\"\"": true,
		"\x02\xff\xff\xff\xff":     true,
		"":                         true,
	} {
		ends := socketPair(t)
		_, err := io.WriteString(ends[1], reply)
		if err := errors.Join(err, ends[1].(*net.UnixConn).CloseWrite()); err != nil {
			t.Fatal(err)
		}
		go func() { _, _ = io.Copy(io.Discard, ends[1]) }()
		if _, err := echo.Call(t.Context(), ends[0], "", Exchange{}); IsBroken(err) != broken || !broken && err != nil {
			t.Errorf("%q gave %v", reply, err)
		}
	}
}

func TestACallerAnswersOnlyTheCallbacksThatItOffers(t *testing.T) {
	const (
		op     Op[bool, string] = "op"
		repeat Callback[int]    = "repeat"
		isEven Question[int]    = "is even"
	)
	mux := Mux{}
	op.Handle(mux, func(ctx context.Context, conn *Conn, _ bool) (string, error) {
		stream, askErr := repeat.Ask(ctx, conn, 3)
		text, readErr := io.ReadAll(stream)
		two, twoErr := isEven.Ask(ctx, conn, 2)
		three, threeErr := isEven.Ask(ctx, conn, 3)
		return fmt.Sprintf("%s %t %t", text, two, three), errors.Join(askErr, readErr, twoErr, threeErr)
	})
	answers := Answers{}
	call := func() (string, error) {
		near, far := net.Pipe()
		go mux.Serve(t.Context(), far)
		return op.Call(t.Context(), near, true, Exchange{Answers: answers})
	}
	repeat.Answer(answers, func(_ context.Context, times int, w io.Writer) error {
		_, err := io.WriteString(w, strings.Repeat("a", times))
		return err
	})
	if _, err := call(); err == nil || !strings.Contains(err.Error(), `"is even" out of turn`) {
		t.Errorf("a question that was not offered gave %v", err)
	}
	isEven.Answer(answers, func(_ context.Context, number int) (bool, error) { return number%2 == 0, nil })
	if got, err := call(); got != "aaa true false" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
