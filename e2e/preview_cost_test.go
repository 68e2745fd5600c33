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

const previewRequests = 500

// fetchTimes is the median time of a page's requests for a path, in milliseconds.
// A page's clock is coarse, so each sample is the mean of ten requests.
func (b tab) fetchTimes(path string) float64 {
	b.Helper()
	return number(b.eval(fmt.Sprintf(`(async () => {
		const times = [];
		while (times.length < %d) {
			const began = performance.now();
			for (let i = 0; i < 10; i++) await (await fetch(%q, {cache: "no-store"})).arrayBuffer();
			times.push((performance.now() - began) / 10);
		}
		return String(times.sort((a, b) => a - b)[times.length >> 1]);
	})()`, previewRequests/10, path)))
}

// requestTimes is the same for a program that asks for a URL on loopback.
func requestTimes(b *testing.B, url string) float64 {
	client := http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return net.Dial("tcp", "127.0.0.1:"+port)
	}}}
	times := make([]time.Duration, previewRequests)
	for i := range times {
		began := time.Now()
		reply, err := client.Get(url)
		must(b, err)
		_, err = io.Copy(io.Discard, reply.Body)
		must(b, err)
		must(b, reply.Body.Close())
		times[i] = time.Since(began)
		equal(b, "the status", reply.StatusCode, http.StatusOK)
	}
	return median(times) * 1000
}

// BenchmarkPreview compares requests through a preview with those to the same server on this machine.
func BenchmarkPreview(b *testing.B) {
	u := newInstall(b).inRepository(b).with("FORGE_SPARE=false").withWebApp()
	u.sh("head -c 10240 /dev/urandom > small; git add .; git commit -qm 'Add a file'")
	u.serving()
	port := strconv.Itoa(closedPort(b))
	native := u.command("perl", "serve.pl", "127.0.0.1", port)
	must(b, native.Start())
	defer func() { _, _ = native.Process.Kill(), native.Wait() }()
	here := "http://127.0.0.1:" + port + "/"
	table := figures{b: b}
	row := func(what string, through, direct float64) {
		measured := fmt.Sprintf("%.2f ms more (%.2f against %.2f)", through-direct, through, direct)
		table.add(what, measured, "at most 5 ms more", through-direct <= 5)
	}

	p, own := u.preview(), u.browser()
	p.tab.open("http://localhost:8000/")
	own.open(here)
	time.Sleep(5 * time.Second) // Both browsers are still starting.
	row("A page's request for 10 kB", p.tab.fetchTimes("/small"), own.fetchTimes("/small"))
	row("The same, if the server closes each connection", p.tab.fetchTimes("/small?close"), own.fetchTimes("/small?close"))
	p.types("\x03").exits(130)

	plain := u.atTerminal("preview", "--plain").shows(".localhost:").shows("/")
	link := plainLink.FindString(plain.raw())
	row("A request to a plain port", requestTimes(b, link+"small"), requestTimes(b, here+"small"))
	plain.types("\x03").exits(130)
	table.print()
}
