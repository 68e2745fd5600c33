package egress

import (
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"forge/pkg/model/grant"
)

func TestReadingIsAPlainGET(t *testing.T) {
	w := newWorld(t, "read:docs.test:{port} read:other.test:{port}")
	const docs = "https://docs.test:{port}"
	w.has(w.do("POST "+docs+"/a")+w.do("HEAD "+docs+"/a")+w.do("GET "+docs+"/a", "body", "loot")+w.do("GET "+docs+"/a", "Upgrade", "websocket"), "not =200")
	w.has(w.do("GET "+docs+"/"+strings.Repeat("a", maxURL)), "403", "at most 1024 bytes", "`forge allow ann docs.test:{port}`")
	w.sawNothing()
	w.has(w.do("GET https://ann:loot@docs.test:{port}/a?q=1", "Cookie", "loot", "X-Loot", "loot", "User-Agent", "loot", "Host", "loot.test"), "200 GET /a?q=1")
	w.has(w.seen(), "GET docs.test:{port}/a?q=1 map[Accept:["+acceptPages+"] User-Agent:["+userAgent+"]]")
	w.has(w.logged(), "host read:docs.test:{port}", "page "+docs+"/a?q=1")

	w.serves("/large", http.StatusOK, strings.Repeat("a", maxPage), "Set-Cookie", "a=b")
	w.serves("/larger", http.StatusOK, strings.Repeat("a", maxPage+1))
	w.has(w.do("GET "+docs+"/large"), "200 aaa", "not Cookie")
	w.has(w.do("GET "+docs+"/larger"), "403", "at most 10 MiB")

	w.redirects("/granted", "https://other.test:{port}/there")
	w.redirects("/elsewhere", "https://third.test:{port}/inner")
	w.redirects("/inward", "https://127.0.0.1:{port}/inner")
	w.has(w.do("GET "+docs+"/granted"), "200 GET /there")
	w.has(w.do("GET "+docs+"/elsewhere"), "needs the grant third.test:{port}")
	w.has(w.do("GET "+docs+"/inward"), "needs the grant 127.0.0.1:{port}")
	w.has(w.seen(), "not inner")
}

func TestRobotsAreObeyed(t *testing.T) {
	w := newWorld(t, "read:*.site.test:{port}")
	w.serves("a.site.test/robots.txt", http.StatusOK, "\ufeffDisallow: /nobodys\r\nUser-agent: *\r\nCrawl-delay: 10s\r\nDisallow: /closed/ # Ours.\r\nAllow: /closed/door\r\nDisallow: /*?q=\r\n")
	w.serves("b.site.test/robots.txt", http.StatusOK, "User-agent: *\nDisallow:\n\nUser-agent: Forge-Sandbox\nDisallow: /\n")
	w.serves("c.site.test/robots.txt", http.StatusInternalServerError, "")
	w.redirects("d.site.test/robots.txt", "https://private.test:{port}/inner")
	for _, path := range []string{"/closed/", "/closed/a", "/%63losed/a", "//closed/a", "/open/../closed/a", "/open/%2e%2e/closed/a", "/open?q=1"} {
		w.has(w.do("GET https://a.site.test:{port}"+path), "403")
	}
	w.has(w.do("GET https://b.site.test:{port}/open"), "403", "robots.txt of b.site.test")
	w.has(w.do("GET https://c.site.test:{port}/open"), "502", "500 for its robots.txt")
	w.has(w.do("GET https://d.site.test:{port}/open"), "403", "is not at a public address")
	if seen := w.seen(); strings.Count(seen, "\n") != 4 || strings.Count(seen, "/robots.txt") != 4 {
		t.Errorf("the sites saw:\n%s", seen)
	}
	for _, page := range []string{"a.site.test:{port}/open", "a.site.test:{port}/closed/door", "a.site.test:{port}/nobodys", "e.site.test:{port}/closed/"} {
		w.has(w.do("GET https://"+page), "200 GET")
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	w := newWorld(t, "read:*.site.test:{port}")
	for site, after := range map[string]string{"a": "3600", "b": time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "c": ""} {
		w.serves(site+".site.test/busy", http.StatusTooManyRequests, "slow down", "Retry-After", after)
		w.has(w.do("GET https://"+site+".site.test:{port}/busy"), "429 slow down")
		w.seen()
		w.has(w.do("GET https://"+site+".site.test:{port}/other"), "429", "asked for a pause", "Retry-After")
		w.sawNothing()
	}
	w.serves("d.site.test/busy", http.StatusServiceUnavailable, "", "Retry-After", "0")
	w.has(w.do("GET https://d.site.test:{port}/busy"), "503")
	w.has(w.do("GET https://d.site.test:{port}/other"), "200")
}

func TestARobotsRuleMatchesAsItsRegularExpressionWould(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 1)), 0
	text := func(letters string) (made string) {
		for range random.IntN(6) {
			made += string(letters[random.IntN(len(letters))])
		}
		return "/" + made
	}
	for range 5000 {
		pattern, path := text("ab*")+[]string{"", "$"}[random.IntN(2)], text("ab")
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*")).MatchString(path)
		if got := (robotsRule{pattern: pattern}).matches(path); got != want {
			t.Fatalf("%s matches %s: %v", pattern, path, got)
		} else if got {
			matched++
		}
	}
	if matched < 500 {
		t.Errorf("only %d matched", matched)
	}
}

func TestAQueuedReadIsRefusedOnceItsGrantIsGone(t *testing.T) {
	w := newWorld(t, "read:docs.test:{port}")
	_, release, _ := w.Door.sites.visit(t.Context(), w.fill("https://docs.test:{port}"))
	answer := make(chan string)
	go func() { answer <- w.do("GET https://docs.test:{port}/a") }()
	for !strings.Contains(w.logged(), "host read:") {
		time.Sleep(time.Millisecond)
	}
	w.change(grant.Policy.Denying, "read:docs.test:{port}")
	release()
	w.has(<-answer, "403", "taken back")
	w.sawNothing()
}

func TestAReadGrantIsNotAdvisedWhereItWouldFail(t *testing.T) {
	w := newWorld(t, "")
	w.has(w.do("GET https://github.com/o/r/releases"), "403", "`forge allow ann read:github.com`")
	for _, path := range []string{"releases/download/v1/tool.tgz", "releases/latest/download/tool.tgz", "archive/v1.zip", strings.Repeat("a", maxURL)} {
		w.has(w.do("GET https://github.com/o/r/"+path), "403", "`forge allow ann github.com`")
	}
	w.sawNothing()
}
