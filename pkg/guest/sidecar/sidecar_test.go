//go:build linux

package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// sandbox has services that are processes of the test's, in folders below dir.
type sandbox struct {
	*testing.T
	dir      string
	services guestapi.Services
	latePort uint16
}

func newSandbox(t *testing.T, files map[string]string) *sandbox {
	s := &sandbox{T: t, dir: t.TempDir()}
	s.services.Dir = filepath.Join(s.dir, "checkout")
	testenv.WriteTree(t, s.dir, files)
	return s
}

// add gives the sandbox a service that runs script in its own writable folder. It listens on port 1 once that has a file "open".
// With "private" that is a temporary server's, "other" is port 3, and "late" is latePort.
func (s *sandbox) add(script string, change func(*guestapi.Service)) (name, folder string) {
	name = rand.Text()
	folder = filepath.Join(s.dir, name)
	service := guestapi.Service{
		Name: name, Args: []string{"/bin/sh", "-ec", script}, Dir: folder, Env: []string{"TOP=" + s.dir}, Seconds: 60,
		Writable: []string{folder}, Folders: []string{folder}, Listens: []uint16{1},
	}
	change(&service)
	s.services.List = append(s.services.List, service)
	container := Container{Seeds: filepath.Join(s.dir, "seeds"), KillAll: func() {}, Serving: func(int) (all, meant []uint16) {
		for file, port := range map[string]uint16{"open": 1, "other": 3, "late": s.latePort} {
			if _, err := os.Stat(filepath.Join(folder, file)); err == nil {
				meant = append(meant, port)
			}
		}
		if _, err := os.Stat(filepath.Join(folder, "private")); err == nil {
			all = []uint16{1}
		}
		return slices.Concat(all, meant, []uint16{2}), meant
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := Serve(ctx, name, container); err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(func() {
		cancel()
		serving.Wait()
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			s.Errorf("the data outlasts the container: %v", left)
		}
	})
	return name, folder
}

func (s *sandbox) start() {
	s.Helper()
	if err := Start(s.Context(), s.services); err != nil {
		s.Fatal(err)
	}
}

// prints runs the agent's command.
func (s *sandbox) prints(code int, want, stdin string, args ...string) {
	s.Helper()
	record := Record(filepath.Join(s.dir, "record"))
	if err := record.Write(s.services); err != nil {
		s.Fatal(err)
	}
	var printed strings.Builder
	if got := record.Command(s.Context(), args, strings.NewReader(stdin), &printed, &printed); got != code || !strings.Contains(printed.String(), want) {
		s.Errorf("%q: exit code %d, want %d with %q:\n%s", args, got, code, want, &printed)
	}
}

const serves = "; touch open; exec sleep 600"

func TestAResetStartsFromTheImageAndThePresentCheckout(t *testing.T) {
	s := newSandbox(t, map[string]string{"checkout/db/schema.sql": "one\n", "checkout/db/run.sh": "#!/bin/sh\n", "checkout/db/link": "-> /nowhere"})
	db, folder := s.add("cat seeded init/schema.sql inline; init/run.sh; test -L init/link; mkdir -p locked/in; chmod 500 locked"+serves, func(service *guestapi.Service) {
		service.Files = []model.ServiceFile{
			{Source: "db", Target: service.Dir + "/init", IsDir: true}, {Content: "inline\n", Target: service.Dir + "/inline"},
		}
	})
	testenv.WriteTree(t, filepath.Join(s.dir, "seeds", folder), map[string]string{"seeded": "image\n"})
	job, _ := s.add("test -e "+folder+"/open; sleep 0.05; echo ran >> $TOP/runs", func(service *guestapi.Service) {
		service.After, service.Completes = []string{db}, true
	})
	other, _ := s.add("true"+serves, func(*guestapi.Service) {})
	s.start()
	s.prints(0, "image\none\ninline\n", "", "logs", db)
	s.prints(0, db+" is running\n"+job+" exited with 0\n", "")
	for _, name := range []string{db, other} {
		s.prints(3, "row", "row", "exec", name, "sh", "-c", "tee data; exit 3")
	}

	testenv.WriteTree(t, s.dir, map[string]string{"checkout/db/schema.sql": "two\n"})
	s.prints(0, job+" is reset", "", "reset", db)
	s.prints(0, "image\ntwo\ninline\n", "", "logs", db)
	s.prints(1, "No such file", "", "exec", db, "cat", "data")
	s.prints(0, "row", "", "exec", other, "cat", "data")
	s.prints(0, "2\n", "", "exec", other, "sh", "-c", "wc -l < $TOP/runs")
	if down := Down(t.Context(), []string{db, job, other, "lost"}); len(down) != 1 || !strings.Contains(down[0], "lost has lost its container") {
		t.Errorf("down are %q", down)
	}

	s.prints(1, "This sandbox has "+db, "", "logs", "absent")
	s.prints(1, "usage:", "", "logs")
	if err := os.RemoveAll(filepath.Join(s.services.Dir, "db")); err != nil {
		t.Fatal(err)
	}
	s.prints(1, "a service needs db", "", "reset")
}

func TestAServiceThatIsNotReadySaysWhy(t *testing.T) {
	for what, c := range map[string]struct {
		script, health, cause, remedy string
	}{
		"a passing check without a port": {"exec sleep 600", "true", "does not listen on port 1", "`ports`"},
		"a failing check":                {"true" + serves, "echo no answer; false", "exit status 1 no answer", "`healthcheck`"},
		"an exit":                        {"seq 100; exit 3", "", "exited with 3. It printed:\n  89\n", "Mend that"},
		"a kill":                         {"kill -KILL $$", "", "for want of memory", "--memory"},
		"a port that is taken":           {"echo bind: Address already in use; false", "", "exited with 1", "another port"},
		"a need for root":                {"echo chown: Operation not permitted; false", "", "exited with 1", "need root"},
		"a write elsewhere":              {"echo mkdir: Read-only file system; false", "", "exited with 1", "`tmpfs`"},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, nil)
			name, _ := s.add(c.script, func(service *guestapi.Service) {
				if c.health != "" {
					service.Health, service.Seconds = []string{"sh", "-c", c.health}, 2
				}
			})
			s.add("touch $TOP/ran", func(service *guestapi.Service) { service.After = []string{name} })
			err := Start(t.Context(), s.services)
			if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(problem.From(err).Remedy, c.remedy) {
				t.Fatalf("got %v", err)
			}
			if _, err := os.Stat(filepath.Join(s.dir, "ran")); err == nil || len(Down(t.Context(), []string{name})) != 1 {
				t.Error("it counts as ready")
			}
		})
	}
}

func TestAPublishedPortCarriesAReplyThatFollowsTheEndOfTheRequest(t *testing.T) {
	listen := func() (net.Listener, uint16) {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener, listener.Addr().(*net.TCPAddr).AddrPort().Port()
	}
	server, target := listen()
	go func() {
		if conn, err := server.Accept(); err == nil {
			request, _ := io.ReadAll(conn)
			_, _ = conn.Write(append(request, " pong"...))
			_ = conn.Close()
		}
	}()
	holder, published := listen()
	s := newSandbox(t, nil)
	s.add("true"+serves, func(service *guestapi.Service) {
		service.Ports = []model.ServicePort{{Target: target, Published: published}}
	})
	if err := Start(t.Context(), s.services); err == nil || !strings.Contains(err.Error(), "cannot have port") {
		t.Errorf("with the port taken: %v", err)
	}
	_ = holder.Close()
	s.start()
	s.start()
	client, err := net.Dial("tcp", holder.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = client.Write([]byte("ping"))
	_ = client.(*net.TCPConn).CloseWrite()
	if reply, _ := io.ReadAll(client); string(reply) != "ping pong" {
		t.Errorf("the reply is %q", reply)
	}
}

func TestADoubtfulPortCountsOnceItHasLasted(t *testing.T) {
	s := newSandbox(t, nil)
	_, folder := s.add("touch private; sleep 0.2"+serves, func(*guestapi.Service) {})
	s.start()
	if _, err := os.Stat(filepath.Join(folder, "open")); err != nil {
		t.Error("it is ready on its temporary server")
	}
	s = newSandbox(t, nil)
	for _, file := range []string{"private", "other"} {
		s.add("touch "+file+"; exec sleep 600", func(service *guestapi.Service) { service.Seconds = 3 })
	}
	s.start()
}

func TestAServiceThatFailsDoesNotHoldUpTheOthers(t *testing.T) {
	s := newSandbox(t, nil)
	broken, _ := s.add("true", func(service *guestapi.Service) {
		service.Files = []model.ServiceFile{{Source: "deleted", Target: service.Dir + "/x"}}
	})
	db, _ := s.add("sleep 0.2"+serves, func(*guestapi.Service) {})
	app, _ := s.add("true"+serves, func(service *guestapi.Service) { service.After = []string{db} })
	if err := Start(t.Context(), s.services); err == nil || !strings.Contains(err.Error(), "needs deleted") {
		t.Errorf("got %v", err)
	}
	s.prints(0, broken+" has not been started\n"+db+" is running\n"+app+" is running\n", "")
}

func TestAJobMayHavePorts(t *testing.T) {
	s := newSandbox(t, nil)
	job, _ := s.add("true", func(service *guestapi.Service) {
		service.Completes, service.Ports = true, []model.ServicePort{{Target: 1}}
	})
	s.start()
	if down := Down(t.Context(), []string{job}); len(down) > 0 {
		t.Errorf("down are %q", down)
	}
}

func TestAServiceCanOpenAPublishedPortAfterItIsReady(t *testing.T) {
	server, err := net.Listen("tcp", ":0") //nolint:gosec // as a service does; it accepts nothing
	if err != nil {
		t.Fatal(err)
	}
	_ = server.Close()
	s, address := newSandbox(t, nil), server.Addr().(*net.TCPAddr)
	s.latePort = address.AddrPort().Port()
	_, folder := s.add("true"+serves, func(service *guestapi.Service) {
		service.Ports = []model.ServicePort{{Target: s.latePort, Published: s.latePort}}
	})
	s.start()
	if server, err = net.Listen("tcp", address.String()); err != nil {
		t.Fatal(err)
	}
	_ = server.Close()
	testenv.WriteTree(t, folder, map[string]string{"late": ""})
	// A machine without IPv6 has a wildcard of IPv4's.
	for began := time.Now(); address.IP.To4() == nil; time.Sleep(20 * time.Millisecond) {
		client, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: address.Port})
		if err == nil {
			_ = client.Close()
			break
		}
		if time.Since(began) > time.Minute {
			t.Fatal(err)
		}
	}
}

func TestAServiceOnOneLoopbackAddressAnswersAtTheOther(t *testing.T) {
	// A machine without IPv6 has one address, which is its own other.
	hosts := []string{"127.0.0.1", "127.0.0.1"}
	if probe, err := net.Listen("tcp", "[::1]:0"); err == nil {
		hosts[1] = "::1"
		_ = probe.Close()
	}
	for i, host := range hosts {
		server, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = server.Close() }()
		go func() {
			if conn, err := server.Accept(); err == nil {
				_, _ = io.WriteString(conn, "hello")
				_ = conn.Close()
			}
		}()
		s := newSandbox(t, nil)
		s.latePort = server.Addr().(*net.TCPAddr).AddrPort().Port()
		s.add("touch late"+serves, func(service *guestapi.Service) { service.Ports = []model.ServicePort{{Target: s.latePort}} })
		s.start()
		client, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(hosts[1-i]), Port: int(s.latePort)})
		if err != nil {
			t.Fatal(err)
		}
		if reply, _ := io.ReadAll(client); string(reply) != "hello" {
			t.Errorf("on %s, the reply is %q", host, reply)
		}
		_ = client.Close()
	}
}

func TestAnImageGainsANameForItsUserAndTheOutlineOfItsScratchFolders(t *testing.T) {
	root := t.TempDir()
	const group = "root:x:0:\nnode:x:1000:\n"
	testenv.WriteTree(t, root, map[string]string{
		"etc/passwd": "other:x:999:1000::/:/bin/sh", "etc/group": group, "var/cache/nginx/large": "x", "var/log/nginx/access.log": "-> /dev/stdout",
	})
	if err := errors.Join(Adapt(root), Adapt(t.TempDir())); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"etc/passwd": "other:x:999:1000::/:/bin/sh\nservice:x:1000:1000::/tmp:/bin/sh\n", "etc/group": group} {
		if got, _ := os.ReadFile(filepath.Join(root, file)); string(got) != want {
			t.Errorf("%s has %q", file, got)
		}
	}
	cached, err := os.ReadDir(root + guestapi.SidecarSeeds + "/var/cache/nginx")
	link, _ := os.Readlink(root + guestapi.SidecarSeeds + "/var/log/nginx/access.log")
	if err != nil || len(cached) > 0 || link != "/dev/stdout" {
		t.Errorf("the seeds have %v and a link to %q: %v", cached, link, err)
	}
}

func TestALogKeepsItsEnd(t *testing.T) {
	var log tail
	for range 50 {
		_, _ = log.Write(make([]byte, maxLog/7))
	}
	_, _ = log.Write([]byte("last"))
	if kept := log.bytes(); len(kept) != maxLog || !strings.HasSuffix(string(kept), "last") || len(log.kept) > 2*maxLog {
		t.Errorf("it shows %d bytes, and holds %d", len(kept), len(log.kept))
	}
}

func TestWithNoHealthCheckEveryPortThatTheFileNamesIsAwaited(t *testing.T) {
	s := newSandbox(t, nil)
	_, folder := s.add("touch open; sleep 0.3; touch other; exec sleep 600", func(service *guestapi.Service) {
		service.Listens, service.Ports = []uint16{1, 3}, []model.ServicePort{{Target: 1}, {Target: 3}}
	})
	s.start()
	if _, err := os.Stat(filepath.Join(folder, "other")); err != nil {
		t.Error("it is ready before its second port is open")
	}
}
