package buildkit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}

func mapOf(t rapid.TB, in fields, number uint64) map[string]string {
	found := map[string]string{}
	if err := in.each(number, func(entry fields) { found[entry.last(1)] = entry.last(2) }); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAMessageIsReadAsItWasWrittenAndNotWhenItIsCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, number := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "values"), rapid.Uint64Range(3, 1<<28).Draw(t, "field")
		written := message{}.varint(1, rapid.Uint64().Draw(t, "number")).textMap(number, values)
		written = append(written, 2<<3|wireFixed32, 1, 2, 3, 4, 2<<3|wireFixed64, 1, 2, 3, 4, 5, 6, 7, 8).text(2, "end")
		read, err := decode(written)
		if err != nil || !maps.Equal(mapOf(t, read, number), values) || read.last(2) != "end" {
			t.Fatalf("got %v, %v", read, err)
		}
		if _, err := decode(written[:len(written)-rapid.IntRange(1, 4).Draw(t, "cut")]); err == nil {
			t.Fatal("a message that is cut short is taken")
		}
	})
}

func TestOutputComesInWholeLinesHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		s := status{report: func(line string) { lines = append(lines, line) }, partial: map[string]string{}}
		for output := "one\r\n\nforge-cause: twö\n10%\r20%\rno end"; output != ""; {
			size := rapid.IntRange(1, len(output)).Draw(t, "size")
			if err := s.receive(fields{3: {string(message{}.text(1, "step").text(4, output[:size]))}}); err != nil {
				t.Fatal(err)
			}
			output = output[size:]
		}
		s.flush()
		if want := []string{"one", "forge-cause: twö", "10%", "20%", "no end"}; !slices.Equal(lines, want) {
			t.Fatalf("got %q", lines)
		}
	})
}

func TestOnlyABuildOnTheHostsNetworkIsEntitledToIt(t *testing.T) {
	for network, want := range map[string]string{"none": "none ", "host": "host network.host", "": " ", "bridge": " "} {
		request, err := decode(Build{Network: network}.solveRequest("id"))
		options := mapOf(t, request, 7)
		if got := options["force-network-mode"] + " " + request.last(9); err != nil || got != want || !HasNetwork(network) {
			t.Errorf("%q: got %q, %v", network, got, err)
		}
	}
	if HasNetwork("ours") {
		t.Error("a build that should be on the user's own network would be on another")
	}
}

// connect returns a client of a BuildKit whose calls answer handles. They succeed unless it sets a status.
func connect(t *testing.T, answer func(method string, w http.ResponseWriter, r *http.Request)) *Client {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer(path.Base(r.URL.Path), w, r)
		if w.Header().Get(statusHeader) == "" {
			w.Header().Set(http.TrailerPrefix+statusHeader, "0")
		}
	}))
	server.Config.Protocols = plainHTTP2()
	server.Start()
	t.Cleanup(server.Close)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client, err := Connect(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestAFailedBuildGivesItsCauseAndItsLastOutput(t *testing.T) {
	failed := make(chan struct{})
	client := connect(t, func(method string, w http.ResponseWriter, r *http.Request) {
		switch method {
		case "Session":
			_, _ = io.Copy(io.Discard, r.Body)
		case "Solve":
			w.Header().Set(statusHeader, "2")
			w.Header().Set("Grpc-Message", "100%25 wrong")
			close(failed)
		case "Status":
			<-failed
			_, _ = w.Write(frame(message{}.bytes(3, message{}.text(4, "last words"))))
		}
	})
	var lines []string
	err := client.Build(t.Context(), Build{}, func(line string) { lines = append(lines, line) })
	if err == nil || err.Error() != "100% wrong" || !slices.Equal(lines, []string{"last words"}) {
		t.Errorf("got %v and %q", err, lines)
	}
}

func TestCancellingReachesBuildKit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	client := connect(t, func(method string, _ http.ResponseWriter, r *http.Request) {
		if method == "Solve" {
			defer close(stopped)
			cancel()
		}
		if method != "ListWorkers" {
			<-r.Context().Done()
		}
	})
	if err := client.Build(ctx, Build{}, func(string) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-stopped
}

func TestTheSessionGivesTheContextAndNoLogin(t *testing.T) {
	archive := bytes.Repeat([]byte("context"), 100_000)
	for method, want := range map[string][]byte{uploadMethod: archive, "/moby.filesync.v1.Auth/Credentials": nil} {
		recorded := httptest.NewRecorder()
		session{archive}.ServeHTTP(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodPost, method, nil))
		var got []byte
		err := readFrames(recorded.Body, func(chunk fields) error {
			got = append(got, chunk.last(1)...)
			return nil
		})
		if refused := recorded.Header().Get(statusHeader) != ""; err != nil || !bytes.Equal(got, want) || refused != (want == nil) {
			t.Errorf("%s: got %d bytes, %v", method, len(got), err)
		}
	}
}

// BuildKit's history would have the build's arguments, and so a proxy's password.
func TestABuildIsKeptOutOfTheHistory(t *testing.T) {
	const internal = "\x58\x01"
	if request := (Build{}).solveRequest("id"); !strings.Contains(string(request), internal) {
		t.Errorf("field 11 is not set in %q", request)
	}
}

func TestTheCacheIsDroppedOnlyIfAllItsStepsAreMarked(t *testing.T) {
	// Each is an id, its parent and its description.
	nobodys := [][3]string{{"base", "", "pulled from debian"}, {"context", "", unpacking}, {"read", "", ""}, {"stored", "", "from local node"}}
	ours := [][3]string{{"marked", "base", "COPY mark /"}, {"after", "marked", "WORKDIR /"}}
	theirs := [][3]string{{"theirs", "base", "COPY . /app"}}
	for _, c := range []struct {
		records [][3]string
		want    string
		err     error
	}{
		{slices.Concat(nobodys, theirs), "", nil},
		{slices.Concat(nobodys, ours), "Prune id==after id==base id==context id==marked id==read id==stored", nil},
		{slices.Concat(nobodys, ours, theirs), "", ErrShared},
		{append(theirs, [3]string{"marked", "theirs", "COPY mark /"}), "", ErrShared},
	} {
		pruned := make(chan string, 1)
		client := connect(t, func(method string, w http.ResponseWriter, r *http.Request) {
			switch method {
			case "DiskUsage":
				var usage message
				for _, record := range c.records {
					encoded := message{}.text(1, record[0]).text(9, record[2])
					if record[1] != "" {
						encoded = encoded.text(12, record[1])
					}
					usage = usage.bytes(1, encoded)
				}
				_, _ = w.Write(frame(usage))
			case "Prune":
				_ = readFrames(r.Body, func(request fields) error {
					pruned <- "Prune " + strings.Join(request[1], " ")
					return nil
				})
			}
		})
		err := client.DropCache(t.Context(), "mark")
		close(pruned)
		if got := <-pruned; !errors.Is(err, c.err) || got != c.want {
			t.Errorf("got %q, %v; want %q, %v", got, err, c.want, c.err)
		}
	}
}
