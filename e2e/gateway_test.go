package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"
)

// withModel gives the user an Ollama whose chat route is the handler.
func (u *user) withModel(chat http.HandlerFunc) (*user, string) {
	u.Helper()
	u, listing := u.withScript()
	behind, err := url.Parse(listing.URL())
	must(u, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(behind))
	mux.Handle("/api/chat", chat)
	server := httptest.NewServer(mux)
	u.Cleanup(server.Close)
	return u.with("OLLAMA_HOST=" + server.URL), server.URL
}

const chatBody = `'{"model":"` + toolModel + `","messages":[{"role":"user","content":"hi"}]}'`

func TestStopClosesTheModelsDoorAndAStalledReaderIsCutOff(t *testing.T) {
	t.Parallel()
	arrived, ended := make(chan struct{}, 2), make(chan struct{}, 2)
	u, _ := common.inRepository(t).withModel(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for arrived <- struct{}{}; strings.Contains(string(body), "endless") && r.Context().Err() == nil; {
			_, _ = io.WriteString(w, strings.Repeat("word ", 1000)+"\n")
		}
		<-r.Context().Done()
		ended <- struct{}{}
	})
	name := u.idle("--model", toolModel)
	u.inside(name, `setsid sh -c "curl -s $OLLAMA_HOST/api/chat -d '{\"model\":\"$FORGE_MODEL\",\"prompt\":\"endless\"}' | sleep 600" >/dev/null 2>&1 &`+"\nsleep 1").exits(0)
	eventually(t, "the server is let go", func() bool { return len(ended) == 1 })
	contains(t, u.forge("logs", name).exits(0).stdout, "not read for 30s")

	u.inside(name, "setsid curl -s $OLLAMA_HOST/api/chat -d "+chatBody+" >/dev/null 2>&1 &\nsleep 1").exits(0)
	eventually(t, "the request arrives", func() bool { return len(arrived) == 2 })
	equal(t, "requests that have ended", len(ended), 1)
	u.forge("stop", name).exits(0)
	eventually(t, "the request is cancelled", func() bool { return len(ended) == 2 })
}

// BenchmarkGateway times a small request with curl, directly and from a sandbox, and then how late streamed tokens arrive there.
func BenchmarkGateway(b *testing.B) {
	const requests, tokens, gap = 500, 100, 20 * time.Millisecond
	u, ollama := newInstall(b).inRepository(b).withModel(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for i := 0; i < tokens && strings.Contains(string(body), "slowly"); i++ {
			_, _ = fmt.Fprintln(w, time.Now().UnixMicro())
			_ = http.NewResponseController(w).Flush()
			time.Sleep(gap)
		}
		_, _ = io.WriteString(w, `{"done":true,"prompt_eval_count":3,"eval_count":1}`)
	})
	name := u.idle("--model", toolModel)
	script := fmt.Sprintf(`curl -s -o /dev/null -w '%%{time_total}\n' -d %s "$OLLAMA_HOST/api/chat?[1-%d]"`, chatBody, requests)
	direct := median(durations(b, u.with("OLLAMA_HOST="+ollama).sh(script+" > ../times; cat ../times")))
	through := median(durations(b, u.inside(name, script+" > /tmp/times; cat /tmp/times").exits(0).out()))
	late := durations(b, u.inside(name, "curl -sN $OLLAMA_HOST/api/chat -d "+strings.Replace(chatBody, `"hi"`, `"slowly"`, 1)+
		` | while read -r sent; do echo "$((${EPOCHREALTIME/./} - sent))e-6"; done > /tmp/late; cat /tmp/late`).exits(0).out())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(direct*1000, "direct-ms")
	b.ReportMetric((through-direct)*1000, "added-ms")
	b.ReportMetric(median(late)*1000, "token-delay-ms")
	if through-direct > 0.002 || len(late) != tokens || median(late) > gap.Seconds() {
		b.Errorf("the gateway adds %.4f s, of at most 0.002; %d tokens came, %.4f s late", through-direct, len(late), median(late))
	}
}

func durations(b *testing.B, printed string) (times []time.Duration) {
	b.Helper()
	for _, field := range strings.Fields(printed) {
		seconds, err := strconv.ParseFloat(field, 64)
		must(b, err)
		times = append(times, time.Duration(seconds*float64(time.Second)))
	}
	return times
}
