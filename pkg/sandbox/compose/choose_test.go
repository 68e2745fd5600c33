package compose

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/model"
	"forge/pkg/sandbox/service"
)

const wholeApp = `services:
  app: {build: ., links: ["db:database"], depends_on: {migrate: {condition: service_completed_successfully}}}
  faulty: {build: ., environment: ["A=${UNSET:?}"]}
  tagged: {build: ., image: mine}
  proxy: {image: nginx, depends_on: [app]}
  migrate: {image: flyway, volumes: ["shared:/s"], depends_on: {db: {condition: service_healthy}, admin: {required: false}}}
  db: {image: pg, volumes: ["shared:/s"]}
  admin: {image: adminer, profiles: [debug], links: [db]}
`

func TestAllMeansWhatIsNeitherBuiltNorInAProfile(t *testing.T) {
	project := mustRead(t, files{"compose.yaml": wholeApp})
	names, skipped := project.Usual()
	same(t, names, []string{"db", "migrate"})
	same(t, skipped, []string{
		"admin (in the profile debug)", "app (built from a Dockerfile)", "faulty (built from a Dockerfile)",
		"proxy (needs app)", "tagged (built from a Dockerfile)",
	})

	services, err := project.Choose("migrate", "admin", "tagged")
	must(t, err)
	same(t, services, []model.Service{
		{Name: "db", Image: "pg", Aliases: []string{"database"}, Writable: []string{"/s"}},
		{Name: "migrate", Image: "flyway", After: []string{"db"}, Completes: true, Writable: []string{"/s"}},
		{Name: "admin", Image: "adminer", After: []string{"db"}},
		{Name: "tagged", Image: "mine"},
	})
	same(t, project.LeftOutOf("db", services), []string{"sharing the volume shared with migrate"})
	_, err = project.Choose("proxy")
	refuses(t, err, "the service app of compose.yaml, which proxy needs,", "`image:`")
}

func TestEachServiceComesAfterAllThatItNeeds(t *testing.T) {
	tree := writeWorktree(t, files{"compose.yaml": ""})
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.Permutation(strings.Fields("a b c d e f")).Draw(r, "names")
		text, needs := "services:\n", map[string][]string{}
		for i, name := range names {
			needs[name] = slices.DeleteFunc(slices.Clone(names[:i]), func(string) bool { return rapid.Bool().Draw(r, "skips") })
			text += fmt.Sprintf("  %s: {image: a, depends_on: [%s]}\n", name, strings.Join(needs[name], ", "))
		}
		testenv.WriteTree(t, tree.top, files{"compose.yaml": text})
		project, err := read(tree, "compose.yaml", nil)
		must(t, err)
		wanted := rapid.SampledFrom(names).Draw(r, "wanted")
		services, err := project.Choose(wanted)
		must(t, err)
		needed := []string{wanted}
		for _, s := range slices.Backward(services) {
			if !slices.Contains(needed, s.Name) || !slices.Equal(s.After, sortedOnce(needs[s.Name])) {
				r.Fatalf("%s is not needed, or waits for %q", s.Name, s.After)
			}
			needed = append(needed, s.After...)
		}
		if err := service.Check(services); err != nil || len(services) != len(sortedOnce(needed)) {
			r.Fatal(services, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{usualFile, wholeApp, "include: [db/init.sql]\nservices: {a: !override {extends: b, env_file: [.env]}, b: {image: a}}"} {
		f.Add(seed)
	}
	content := usualFiles("")
	content[".env"] = "untracked=canary"
	tree := writeWorktree(f, content)
	f.Fuzz(func(t *testing.T, text string) {
		testenv.WriteTree(t, tree.top, files{"compose.yaml": text})
		project, err := read(&tracked{top: tree.top, paths: tree.paths, git: tree.git, isSecret: tree.isSecret}, "compose.yaml", nil)
		if err != nil {
			refuses(t, err, "cannot read")
			return
		}
		project.Usual()
		for _, name := range project.Names() {
			services, _ := project.Choose(name)
			for _, s := range services {
				isUnfit := func(file model.ServiceFile) bool {
					return file.Source == ".env" || file.Source != "" && !filepath.IsLocal(file.Source)
				}
				if s.Image == "" || slices.ContainsFunc(s.Files, isUnfit) || slices.Contains(project.Opened, ".env") {
					t.Errorf("%+v", s)
				}
				project.LeftOutOf(s.Name, services)
			}
		}
	})
}
