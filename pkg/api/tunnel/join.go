package tunnel

import "io"

// Join copies both ways between two connections, and closes both as soon as either ends.
// It suits a browser, which never closes half of one. Splice would keep a stream for as long as a server likes.
func Join(a, b io.ReadWriteCloser) {
	carry := func(to, from io.ReadWriteCloser) {
		_ = Copy(to, from)
		_, _ = to.Close(), from.Close()
	}
	go carry(a, b)
	carry(b, a)
}
