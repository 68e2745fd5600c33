package e2e

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// callFault is what goes wrong with a call to the supervisor. Its caller never gets the reply.
type callFault struct {
	// op is the call's name, and holding is a piece of its request.
	op, holding string
	// deliveries is how often the supervisor gets the call.
	deliveries int
	then       func()
}

// behind returns the same promoter, whose calls reach the supervisor through a socket that has a fault.
func (p promoter) behind(fault *callFault) promoter {
	p.Helper()
	home, err := os.MkdirTemp(scratch, "f")
	must(p, err)
	must(p, os.Mkdir(filepath.Join(home, "run"), 0o700))
	listener, err := net.Listen("unix", filepath.Join(home, "run", "forge.sock"))
	must(p, err)
	p.Cleanup(func() { _ = listener.Close() })
	supervisor := filepath.Join(p.install.home, "forge", "run", "forge.sock")
	go acceptEach(listener, func(caller net.Conn) { go fault.serve(caller, supervisor) })
	return p.as(p.with("FORGE_HOME=" + home))
}

func (f *callFault) serve(caller net.Conn, supervisor string) {
	defer func() { _ = caller.Close() }()
	// A frame is its kind, its size and its content. None of promote's calls sends a second.
	request := bytes.NewBuffer(nil)
	if _, err := io.CopyN(request, caller, 5); err != nil {
		return
	}
	if _, err := io.CopyN(request, caller, int64(binary.BigEndian.Uint32(request.Bytes()[1:]))); err != nil {
		return
	}
	deliver := func(replies io.Writer) {
		if conn, err := net.Dial("unix", supervisor); err == nil {
			_, _ = conn.Write(request.Bytes())
			_, _ = io.Copy(replies, conn)
			_ = conn.Close()
		}
	}
	if !bytes.Contains(request.Bytes(), []byte(`"op":"`+f.op+`"`)) || !bytes.Contains(request.Bytes(), []byte(f.holding)) {
		deliver(caller)
		return
	}
	for range f.deliveries {
		deliver(io.Discard)
	}
	if f.then != nil {
		f.then()
	}
}

func TestPromoteResumesAfterAFaultInTheJournalOrTheBackLink(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr unjournalled; pr unlinked; pr unanswered; pr killed; pr overtaken")

	p.behind(&callFault{op: "journal", holding: `"published":true`}).forge("promote", "1", "--yes").exits(1, "is on GitHub as", "again")
	p.behind(&callFault{op: "conclude"}).forge("promote", "2", "--yes").exits(1, "is on GitHub as", "again")
	p.behind(&callFault{op: "conclude", deliveries: 2}).forge("promote", "3", "--yes").exits(1, "is on GitHub as", "again")
	fatal := &callFault{op: "conclude"}
	killed := p.behind(fatal).victim(4)
	fatal.then = killed.kill
	killed.fails(t)
	equal(t, "the state before a rerun", p.listed(4).State, "open")
	for number := 1; number <= 4; number++ {
		p.finishes(number)
	}

	p.behind(&callFault{op: "conclude"}).forge("promote", "5", "--yes").exits(1)
	accepted := p.listed(5).HeadSha
	p.agentRuns("extend overtaken")
	p.refuses([]string{"promote", "5"}, "stays open", "not approved")
	equal(t, "the branch on GitHub", p.hubGit("rev-parse", p.onHub("overtaken").Head), accepted)
	equal(t, "the rerun's status", p.promotes("5", "--yes").Status, "updated")
	p.onHub("overtaken")
}
