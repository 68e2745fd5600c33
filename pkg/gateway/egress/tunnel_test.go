package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model/grant"
)

func TestARefusalNamesTheLeastGrantAndResolvesNothing(t *testing.T) {
	w := newWorld(t, "open.test:{port}")
	for request, wanted := range map[string]string{
		"GET https://secret.docs.test/a":                               "read:secret.docs.test",
		"GET http://docs.test/a":                                       "read:docs.test",
		"POST https://docs.test/a":                                     "docs.test",
		"GET https://git.test/a.git/info/refs?service=git-upload-pack": "git.test",
		"GET https://db.test:5432/":                                    "db.test:5432",
		"GET https://sub.open.test:{port}/":                            "sub.open.test:{port}",
		"GET https://npm.test:{port}/left-pad":                         "npm",
		"GET https://go.test:{port}/example.com/m/@v/list":             "go",
		"GET https://pypi.org/simple/six/":                             "pypi",
		"GET https://index.crates.io/config.json":                      "cargo",
	} {
		w.has(w.do(request), "`forge allow ann "+wanted+"`")
		w.has(w.logged(), " "+wanted+"\n")
	}
	w.has(w.do("GET https://npm.test:{port}/left-pad", "User-Agent", "npm/9"), `403 {"error":"forge: this needs the grant npm.`)
	w.has(w.do("GET http://2130706433/"), "403", "usual form")
	if w.sawNothing(); len(w.resolved) > 0 {
		t.Errorf("%v were resolved", w.resolved)
	}
	w.has(w.do("POST https://open.test:{port}/a?b", "body", "data"), "200 POST /a?b at "+public)
	w.has(w.logged(), "host open.test:{port}")
	w.has(w.do("GET "+guestapi.DoorURL+"/v1/models"), "200 the gateway")
}

func TestAPrivateAddressNeedsItsOwnGrant(t *testing.T) {
	w := newWorld(t, "private.test:{port} *.wild.test:{port}", approval(grant.Auto))
	w.has(w.do("GET https://private.test:{port}/"), "no public address", "`forge allow ann 127.0.0.1:{port}`")
	w.has(w.do("GET https://private.wild.test:{port}/"), "is not at a public address", "not "+private+":")
	w.has(w.do("GET https://private.auto.test:{port}/"), "is not at a public address", "not "+private+":")
	for _, host := range []string{private, "localhost", "LOCALHOST.", "[::ffff:7f00:1]"} {
		w.has(w.do("GET https://"+host+":{port}/"), "needs the grant 127.0.0.1:{port}")
	}
	w.sawNothing()
	w.has(w.do("GET https://a.wild.test:{port}/")+w.do("GET https://auto.test:{port}/"), "200 GET / at "+public, "not forge:")
	w.has(w.logged(), "host auto.test:{port}")
	w.change(grant.Policy.Denying, "a.wild.test:{port} auto.test")
	w.has(w.do("GET https://a.wild.test:{port}/")+w.do("GET https://auto.test:{port}/"), "said no", "not =200")

	w.change(grant.Policy.Allowing, "127.0.0.1:1")
	w.has(w.do("GET https://private.test:{port}/"), "no public address")
	w.change(grant.Policy.Allowing, "localhost:{port}")
	w.has(w.do("GET https://private.test:{port}/")+w.do("GET https://localhost:{port}/"), "200 GET / at "+private, "not forge:")
}

func TestAnAnswerOfDNSThatChanges(t *testing.T) {
	w := newWorld(t, "flip.test:{port} read:flop.test:{port}")
	w.answers["flip.test"], w.answers["flop.test"] = []string{public, private}, []string{public, private}
	w.has(w.do("GET https://flip.test:{port}/"), "200 GET / at "+public)
	w.has(w.do("GET https://flip.test:{port}/"), "no public address")
	w.has(fmt.Sprint(w.resolved), "[flip.test flip.test]")
	// The server ends the connection after robots.txt, so the page needs a second one.
	w.serves("/robots.txt", http.StatusNotFound, "", "Connection", "close")
	w.seen()
	w.has(w.do("GET https://flop.test:{port}/page"), "403", "no public address")
	w.has(w.seen(), "/robots.txt", "not /page")
}

// open asks for a tunnel, and returns it with the first line of the answer.
func (w *world) open(target string) (*bufio.Reader, string) {
	conn := must(net.Dial("tcp", w.proxy.Host))
	w.Cleanup(func() { _ = conn.Close() })
	must(fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: x\r\n\r\n", w.fill(target)))
	reader := bufio.NewReader(conn)
	return reader, must(reader.ReadString('\n'))
}

func TestATunnelEndsWithItsGrantOrItsSession(t *testing.T) {
	w := newWorld(t, "a.test:{port} b.test:{port} private.test:{port} localhost:{port}")
	inward, _ := w.open("private.test:{port}")
	w.change(grant.Policy.Denying, "localhost:{port}")
	must(io.ReadAll(inward))
	first, status := w.open("a.test:{port}")
	second, _ := w.open("b.test:{port}")
	w.has(status, " 200 ")
	w.change(grant.Policy.Denying, "a.test:{port}")
	must(io.ReadAll(first))
	w.has(w.do("GET https://b.test:{port}/"), "200")
	w.stop()
	must(io.ReadAll(second))
	w.has(w.do("GET https://b.test:{port}/"), "not =200")
}

func TestConnectionsAreBoundedAndGivenBack(t *testing.T) {
	w := newWorld(t, "a.test:{port}")
	for _, slots := range []chan struct{}{w.queue, w.sockets} {
		w.has(w.do("GET https://a.test:{port}/"), "=200")
		for len(w.queue)+len(w.sockets) > 0 {
			time.Sleep(time.Millisecond)
		}
		for range cap(slots) {
			slots <- struct{}{}
		}
		_, status := w.open("a.test:{port}")
		w.has(status, " 503 ")
		for range cap(slots) {
			<-slots
		}
	}
}

func (w *world) held(request string, count int) chan string {
	answer := make(chan string, 1)
	go func() { answer <- w.do(request) }()
	for len(w.Questions()) < count && len(answer) == 0 {
		time.Sleep(time.Millisecond)
	}
	return answer
}

func TestManualApprovalHoldsUntilTheUserAnswers(t *testing.T) {
	w := newWorld(t, "", approval(grant.Manual))
	tunnel, page, pack := w.held("GET https://x.a.test:{port}/", 1), w.held("GET http://b.test/", 2), w.held("GET https://npm.test:{port}/left-pad", 3)
	w.has(grant.Join(w.Questions()), "a.test:{port},read:b.test,npm")
	w.has(w.do("GET https://127.0.0.1:{port}/"), "needs the grant")
	w.sawNothing()
	w.change(grant.Policy.Allowing, "*.a.test:{port}")
	w.has(<-tunnel, "200 GET /")
	w.change(grant.Policy.Denying, "read:b.test")
	w.has(<-page, "403", "said no to read:b.test")
	w.has(w.do("POST http://b.test/"), "said no")
	w.has(grant.Join(w.Questions()), "npm", "not test")
	w.change(grant.Policy.Allowing, "npm")
	w.has(<-pack, "200 GET /left-pad")

	var last chan string
	for i := range maxQuestions {
		last = w.held(fmt.Sprintf("GET https://host%d.test:{port}/", i), i+1)
	}
	w.has(w.do("GET https://another.test:{port}/"), "already wait")
	w.stop()
	w.has(<-last, "not =200")
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	asked := make(chan string, 10)
	w := newWorld(t, "unknown.test:{port} private.test:{port} *.wild.test:{port}", func(w *world, session *Session) {
		proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			asked <- r.Host + " " + r.Header.Get("Proxy-Authorization")
			inside, _, _ := http.NewResponseController(reply).Hijack()
			must(io.WriteString(inside, established))
			splice(inside, must(net.Dial("tcp", w.fill(public+":{port}"))))
		}))
		t.Cleanup(proxy.Close)
		session.Keys.Network.Proxy = map[string]string{"HTTPS_PROXY": strings.Replace(proxy.URL, "//", "//ann:pw@", 1)}
	})
	w.has(w.do("GET https://private.test:{port}/")+w.do("GET https://private.wild.test:{port}/")+w.do("GET https://unknown.wild.test:{port}/"), "not =200")
	w.has(w.do("GET https://unknown.test:{port}/"), "200 GET /")
	w.has(<-asked, "unknown.test:{port} Basic YW5uOnB3")
	w.has(w.do("GET https://a.wild.test:{port}/"), "200 GET /")
	w.has(<-asked, public+":{port}")
}
