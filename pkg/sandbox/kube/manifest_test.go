package kube

import (
	"maps"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"forge/pkg/model"
	"forge/pkg/sandbox"
)

func TestEverySandboxHasAPodNameOfItsOwn(t *testing.T) {
	c, names := &Cluster{install: "abc"}, rapid.StringMatching(`s-[aA1][aA1_.-]{0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		one, other := names.Draw(t, "one"), names.Draw(t, "other")
		if faults := validation.IsDNS1123Subdomain(c.podName(one)); faults != nil || (one == other) != (c.podName(one) == c.podName(other)) {
			t.Fatalf("%s and %s: %v", c.podName(one), c.podName(other), faults)
		}
	})
}

func TestWhatAdmissionAddsToAPodIsNoticed(t *testing.T) {
	asked := new(Cluster).sandboxPod(model.Cluster{}, sandbox.Spec{Name: "s-a"})
	for want, change := range map[string]func(*core.PodSpec){
		"":                          func(spec *core.PodSpec) { spec.Tolerations = []core.Toleration{{Key: "any"}} },
		"a container":               func(spec *core.PodSpec) { spec.Containers = append(spec.Containers, core.Container{Name: "mesh"}) },
		"a volume":                  func(spec *core.PodSpec) { spec.Volumes = append(spec.Volumes, core.Volume{Name: "cloud-token"}) },
		"a namespace of the node's": func(spec *core.PodSpec) { spec.HostNetwork = true },
	} {
		got := asked.DeepCopy()
		if change(&got.Spec); altered(asked, got) != want {
			t.Errorf("found %q, want %q", altered(asked, got), want)
		}
	}
}

func TestAnImageIsPulledOnlyFromTheUsersRegistry(t *testing.T) {
	spec := sandbox.Spec{Name: "s-a", Image: "localhost/forge/sandbox-shell:12"}
	if container := new(Cluster).sandboxPod(model.Cluster{}, spec).Spec.Containers[0]; container.ImagePullPolicy != core.PullNever || container.Image != spec.Image {
		t.Errorf("with no registry: %s, %s", container.Image, container.ImagePullPolicy)
	}
	target := model.Cluster{Registry: "registry.example/team"}
	if container := new(Cluster).sandboxPod(target, spec).Spec.Containers[0]; container.Image != "registry.example/team/sandbox-shell:12" {
		t.Errorf("with a registry: %s", container.Image)
	}
}

func TestThePodsFoldersInMemoryLeaveSomeForSaving(t *testing.T) {
	pod := new(Cluster).sandboxPod(model.Cluster{}, sandbox.Spec{Name: "s-a", Limits: model.Limits{Memory: 4 << 30}})
	sizes := map[string]string{}
	for i, mount := range pod.Spec.Containers[0].VolumeMounts[1:] {
		sizes[mount.MountPath] = pod.Spec.Volumes[i+1].EmptyDir.SizeLimit.String()
	}
	if !maps.Equal(sizes, map[string]string{"/tmp": "2Gi", "/var/tmp": "512Mi", "/dev/shm": "512Mi"}) {
		t.Errorf("got %v", sizes)
	}
}

func TestAPodGetsOnlyHostNamesThatItCanHave(t *testing.T) {
	c := new(Cluster)
	pod := c.sandboxPod(model.Cluster{}, sandbox.Spec{Name: "s-a", Sidecars: []sandbox.Sidecar{
		{Name: "DB", Image: "localhost/forge/service:12", Hosts: []string{"DB", "my_db", "db.local"}},
	}})
	if hosts := strings.Join(pod.Spec.HostAliases[0].Hostnames, " "); hosts != "db db.local" {
		t.Errorf("the hosts are %s", hosts)
	}
	if allowed, refused := c.CheckSidecars("", []string{"DB"}), c.CheckSidecars("", []string{"my_db"}); allowed != nil || refused == nil {
		t.Errorf("got %v and %v", allowed, refused)
	}
}

func TestAKeptPodGainsNoService(t *testing.T) {
	one, two := sandbox.Spec{Sidecars: []sandbox.Sidecar{{Name: "db"}}}, sandbox.Spec{Sidecars: []sandbox.Sidecar{{Name: "db"}, {Name: "cache"}}}
	c := new(Cluster)
	fewer, more := checkKeptSidecars(c.sandboxPod(model.Cluster{}, two), one), checkKeptSidecars(c.sandboxPod(model.Cluster{}, one), two)
	if fewer != nil || more == nil {
		t.Errorf("with fewer services: %v; with more: %v", fewer, more)
	}
	for _, changed := range []sandbox.Sidecar{
		{Name: "db", Origin: "postgres:13"}, {Name: "db", Hosts: []string{"alias"}}, {Name: "db", Writable: []string{"/a"}},
	} {
		if checkKeptSidecars(c.sandboxPod(model.Cluster{}, one), sandbox.Spec{Sidecars: []sandbox.Sidecar{changed}}) == nil {
			t.Errorf("the old service passes for %+v", changed)
		}
	}
	upgraded := sandbox.Spec{Sidecars: []sandbox.Sidecar{{Name: "db", Image: "localhost/forge/service:with-a-newer-guest"}}}
	if err := checkKeptSidecars(c.sandboxPod(model.Cluster{}, one), upgraded); err != nil {
		t.Errorf("when only the image's name differs: %v", err)
	}
}
