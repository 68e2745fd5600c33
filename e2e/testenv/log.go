package testenv

import (
	"log/slog"
	"testing"
)

// CaptureLog returns what is logged until the test ends.
func CaptureLog(t *testing.T) <-chan string {
	lines, before := make(logLines, 10), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(lines, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return lines
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}
