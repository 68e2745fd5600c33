package service

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/model"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}

func TestTheKnownServicesRunTogether(t *testing.T) {
	var all []model.Service
	for entry, want := range map[string]string{"postgres@16": "postgresql@16", "Redis": "redis-server@8", "mysql@8.0": "mysql-server@8.0,mysql-client@8.0"} {
		found, isKnown, err := Known(entry)
		if !isKnown || err != nil || found.Package != want {
			t.Errorf("%s: %s, %v, %v", entry, found.Package, isKnown, err)
		}
		all = append(all, found)
	}
	if err := Check(all); err != nil {
		t.Error(err)
	}
	if _, isKnown, err := Known("postgres@17; id"); !isKnown || err == nil {
		t.Errorf("a bad version: %v, %v", isKnown, err)
	}
	if _, isKnown, _ := Known("oracle"); isKnown {
		t.Error("oracle is known")
	}
}

func TestServicesThatCannotRunAreRefused(t *testing.T) {
	port := func(target, published uint16) []model.ServicePort {
		return []model.ServicePort{{Target: target, Published: published}}
	}
	first := model.Service{Name: "db", Ports: port(5432, 5433)}
	for _, c := range []struct {
		want   string
		second model.Service
	}{
		{"", model.Service{Name: "my_cache", After: []string{"db"}, Ports: port(80, 8080), Writable: []string{"/var/lib/my data", "/dev/shm"}}},
		{"both use port 5432", model.Service{Name: "b", Ports: port(5432, 5434)}},
		{"both use port 5433", model.Service{Name: "b", Ports: port(5433, 0)}},
		{"forge's own", model.Service{Name: "b", Ports: port(80, 7437)}},
		{"two services", model.Service{Name: "DB"}},
		{"host name", model.Service{Name: "b", Aliases: []string{"x:10.0.0.1"}}},
		{"waits for", model.Service{Name: "b", After: []string{"b"}}},
		{"outside the repository", model.Service{Name: "b", Files: []model.ServiceFile{{Source: "../x", Target: "/x"}}}},
		{"cannot have", model.Service{Name: "b", Files: []model.ServiceFile{{Target: "/.forge-guest"}}}},
		{"cannot have", model.Service{Name: "b", Writable: []string{"/x\nRUN id"}}},
		{"cannot have", model.Service{Name: "b", Writable: []string{"/x/../proc/sys"}}},
		{"cannot have", model.Service{Name: "b", Writable: []string{"/$PATH"}}},
		{"cannot have", model.Service{Name: "b", Writable: []string{"/x/.."}}},
	} {
		if err := Check([]model.Service{first, c.second}); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v, want %q", c.second, err, c.want)
		}
	}
}

func TestAServiceTakesFromItsImageWhatItDoesNotSay(t *testing.T) {
	image := Image{Entrypoint: []string{"enter"}, Command: []string{"serve"}, Ports: []uint16{80}, Health: []string{"ping"}}
	own := &model.HealthCheck{Command: []string{"probe"}, Seconds: 9999}
	for want, service := range map[string]model.Service{
		"[enter serve] [80] [ping] 120":  {},
		"[enter work] [80] [ping] 120":   {Command: []string{"work"}},
		"[sh] [80] [] 120":               {Entrypoint: []string{"sh"}, Health: &model.HealthCheck{}},
		"[work] [] [probe] 600":          {Entrypoint: []string{}, Command: []string{"work"}, Health: own},
		"[enter serve] [80] [probe] 600": {Health: own},
		"[enter serve] [81] [ping] 120":  {Ports: []model.ServicePort{{Target: 81, Published: 80}}},
	} {
		run, _, err := Resolve(service, image)
		if got := fmt.Sprint(run.Args, run.Listens, run.Health, run.Seconds); got != want || err != nil {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
	if _, _, err := Resolve(model.Service{}, Image{}); err == nil {
		t.Error("a service with no command is taken")
	}
	for _, volume := range []string{"/a\nRUN id", "/dev/shm", strings.Repeat("/run", 99)} {
		if _, _, err := Resolve(model.Service{}, Image{Command: image.Command, Volumes: []string{volume}}); err == nil {
			t.Errorf("an image's volume at %q is taken", volume)
		}
	}
}

func TestEveryFolderAndFileOfAServiceCanBeWritten(t *testing.T) {
	paths := rapid.StringMatching(`(/(var|run|tmp|data|a|a-b)){1,3}/?`)
	rapid.Check(t, func(t *rapid.T) {
		service := model.Service{Command: []string{"serve"}, Writable: rapid.SliceOfN(paths, 0, 4).Draw(t, "writable")}
		for _, target := range rapid.SliceOfN(paths, 0, 4).Draw(t, "files") {
			service.Files = append(service.Files, model.ServiceFile{Target: target, IsDir: rapid.Bool().Draw(t, "folder")})
		}
		volumes := rapid.SliceOfN(rapid.Map(paths, path.Clean), 0, 2).Draw(t, "volumes")
		run, layout, err := Resolve(service, Image{Volumes: volumes})
		if err != nil {
			t.Fatal(err)
		}
		all := slices.Concat(layout.Mounts, layout.Nested)
		for _, volume := range volumes {
			if !slices.Contains(all, volume) {
				t.Fatalf("the engine would put %s on its disk: %+v", volume, layout)
			}
		}
		for _, folder := range layout.Nested {
			isParent := func(mount string) bool { return plain(mount) == plain(path.Dir(folder)) }
			if slices.Contains(layout.Mounts, folder) || folder != "/var/run" && !slices.ContainsFunc(all, isParent) {
				t.Fatalf("%s is mounted twice, or in a folder of root's: %+v", folder, layout)
			}
		}
		for _, folder := range slices.Concat(run.Folders, layout.Seeded) {
			if !inAny(folder, layout.Mounts) {
				t.Fatalf("%s is read-only: %+v", folder, layout)
			}
		}
		for _, file := range run.Files {
			if inAny(file.Target, layout.Mounts) == slices.Contains(layout.Links, file.Target) {
				t.Fatalf("%s has no place, or two: %+v", file.Target, layout)
			}
		}
		for i, folder := range layout.Mounts {
			if inAny(folder, layout.Mounts[:i]) || inAny(folder, layout.Mounts[i+1:]) {
				t.Fatalf("%s is inside another: %+v", folder, layout)
			}
		}
	})
}
