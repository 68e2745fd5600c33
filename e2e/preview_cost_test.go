package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"
)

const previewSamples = 50

// fetching samples the time of a page's request for a path. A page's clock is coarse, so a sample is the mean of ten.
func (b tab) fetching(path string) func() time.Duration {
	return func() time.Duration {
		return time.Duration(float64(time.Millisecond) * number(b.eval(fmt.Sprintf(`(async () => {
			const began = performance.now();
			for (let i = 0; i < 10; i++) await (await fetch(%q, {cache: "no-store"})).arrayBuffer();
			return String((performance.now() - began) / 10);
		})()`, path))))
	}
}

// requesting samples the time of a program's request for a URL on loopback.
func requesting(b *testing.B, url string) func() time.Duration {
	client := http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return net.Dial("tcp", "127.0.0.1:"+port)
	}}}
	return func() time.Duration {
		began := time.Now()
		reply, err := client.Get(url)
		must(b, err)
		_, err = io.Copy(io.Discard, reply.Body)
		must(b, err)
		must(b, reply.Body.Close())
		equal(b, "the status", reply.StatusCode, http.StatusOK)
		return time.Since(began)
	}
}

// BenchmarkPreview compares requests through a preview with those to the same server on this machine.
func BenchmarkPreview(b *testing.B) {
	u := newInstall(b).inRepository(b).with("FORGE_SPARE=false").withWebApp()
	u.sh("head -c 10240 /dev/urandom > small; git add .; git commit -qm 'Add a file'")
	u.serving()
	port := strconv.Itoa(closedPort(b))
	server := u.command("perl", "serve.pl", "127.0.0.1", port)
	must(b, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	here := "http://127.0.0.1:" + port + "/"
	table := figures{b: b}
	row := func(what string, previewed, native func() time.Duration) {
		var times [2][]time.Duration
		for range previewSamples {
			times[0], times[1] = append(times[0], previewed()), append(times[1], native())
		}
		through, direct := 1000*median(times[0]), 1000*median(times[1])
		measured := fmt.Sprintf("%.2f ms more (%.2f against %.2f)", through-direct, through, direct)
		table.add(what, measured, "at most 5 ms more", through-direct <= 5)
	}

	p, own := u.preview(), u.browser()
	p.tab.open("http://localhost:8000/")
	own.open(here)
	time.Sleep(5 * time.Second) // Both browsers are still starting.
	row("A page's request for 10 kB", p.tab.fetching("/small"), own.fetching("/small"))
	row("The same, if the server closes each connection", p.tab.fetching("/small?close"), own.fetching("/small?close"))
	p.types("\x03").exits(130)

	plain := u.atTerminal("preview", "--plain").shows(".localhost:").shows("/")
	link := plainLink.FindString(plain.raw())
	row("A request to a plain port", requesting(b, link+"small"), requesting(b, here+"small"))
	plain.types("\x03").exits(130)
	table.print()
}
