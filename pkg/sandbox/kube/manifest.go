package kube

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/docker/go-units"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/pattern"
)

// The policies in deploy/kubernetes select pods by roleLabel and probeLabel.
const (
	installLabel   = "forge.install"
	roleLabel      = "forge.role"
	probeLabel     = "forge.probe"
	nameAnnotation = "forge.name"
	containerName  = "sandbox"
	defaultCPUs    = 2
)

var notInPodName = pattern.Lazy(`[^a-z0-9]+`)

// podName keeps apart the names that differ only in what a pod's name cannot hold.
func (c *Cluster) podName(name string) string {
	plain := strings.Trim(notInPodName().ReplaceAllString(strings.ToLower(name), "-"), "-")
	if plain != name {
		sum := sha256.Sum256([]byte(name))
		plain += fmt.Sprintf("--%x", sum[:4])
	}
	return "forge-" + c.install + "-" + plain
}

func (c *Cluster) labels(role string) map[string]string {
	return map[string]string{installLabel: c.install, roleLabel: role}
}

// imageFor returns the cluster's name for an image of the engine's.
func imageFor(t model.Cluster, image string) string {
	if t.Registry == "" {
		return image
	}
	return t.Registry + "/" + image[strings.LastIndexByte(image, '/')+1:]
}

// sealedPod has one container, and meets the restricted Pod Security level.
func (c *Cluster) sealedPod(target model.Cluster, name, role, image string, limits model.Limits, command ...string) *core.Pod {
	memory := *resource.NewQuantity(limits.Memory, resource.BinarySI)
	cpus := *resource.NewMilliQuantity(int64(1000*cmp.Or(limits.CPUs, defaultCPUs)), resource.DecimalSI)
	container := core.Container{
		Name: containerName, Image: imageFor(target, image), ImagePullPolicy: core.PullIfNotPresent, Command: command,
		// A node with NVIDIA's runtime would grant an image's request for its devices.
		Env: []core.EnvVar{{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"}},
		Resources: core.ResourceRequirements{
			Limits: core.ResourceList{core.ResourceMemory: memory, core.ResourceCPU: cpus},
			// A pod that uses more memory than it asked for is the first to be evicted. An agent mostly waits for its model.
			Requests: core.ResourceList{core.ResourceMemory: memory, core.ResourceCPU: *resource.NewMilliQuantity(100, resource.DecimalSI)},
		},
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
	}
	if target.Registry == "" {
		container.ImagePullPolicy = core.PullNever
	}
	pod := &core.Pod{
		ObjectMeta: meta.ObjectMeta{Name: name, Labels: c.labels(role)},
		Spec: core.PodSpec{
			Containers: []core.Container{container}, Hostname: "sandbox",
			// Neither a token nor the addresses of services, and no name server to carry data out.
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			DNSPolicy: core.DNSNone, DNSConfig: &core.PodDNSConfig{Nameservers: []string{"127.0.0.1"}},
			SecurityContext: &core.PodSecurityContext{
				RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000)), RunAsNonRoot: new(true),
				SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
			},
			NodeSelector:                  map[string]string{core.LabelOSStable: "linux", core.LabelArchStable: c.arch},
			TerminationGracePeriodSeconds: new(int64(3)),
		},
	}
	if target.RuntimeClass != "" {
		pod.Spec.RuntimeClassName = &target.RuntimeClass
	}
	return pod
}

// sandboxPod restarts a container that ends, which keeps the volume, so that the work can be saved from the next.
func (c *Cluster) sandboxPod(target model.Cluster, spec sandbox.Spec) *core.Pod {
	pod := c.sealedPod(target, c.podName(spec.Name), "sandbox", spec.Image, spec.Limits, spec.Command...)
	pod.Annotations = map[string]string{nameAnnotation: spec.Name, "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
	pod.Spec.RestartPolicy = core.RestartPolicyAlways
	home := &core.EmptyDirVolumeSource{}
	if spec.Disk > 0 && spec.Disk < units.PiB {
		// forge stops a session at its limit, and saves the work. This evicts one that has hidden its files from that.
		home.SizeLimit = resource.NewQuantity(2*spec.Disk+units.GiB, resource.BinarySI)
	}
	pod.Spec.Volumes = []core.Volume{{Name: "home", VolumeSource: core.VolumeSource{EmptyDir: home}}}
	main := &pod.Spec.Containers[0]
	seed := *main
	seed.Name, seed.Command = "seed", []string{guestapi.Program, "pod", "seed", "/mnt"}
	seed.VolumeMounts = []core.VolumeMount{{Name: "home", MountPath: "/mnt"}}
	pod.Spec.InitContainers = []core.Container{seed}
	main.VolumeMounts = []core.VolumeMount{{Name: "home", MountPath: spec.VolumePath}}
	// These outlast the container. If they could take all the memory, they would leave none for the container that saves the work.
	shares := map[string]int64{"/dev/shm": 8, "/var/tmp": 8, "/tmp": 2}
	for _, path := range spec.Masked {
		shares[path] = cmp.Or(shares[path], 2)
	}
	for i, path := range slices.Sorted(maps.Keys(shares)) {
		size := resource.NewQuantity(spec.Limits.Memory/shares[path]/units.MiB*units.MiB, resource.BinarySI)
		inMemory := &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory, SizeLimit: size}
		name := fmt.Sprintf("memory-%d", i)
		pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: core.VolumeSource{EmptyDir: inMemory}})
		main.VolumeMounts = append(main.VolumeMounts, core.VolumeMount{Name: name, MountPath: path})
	}
	addSidecars(pod, target, spec)
	return pod
}

// canaryPod belongs to the sandbox that it tests, and ends by itself, so that a supervisor which dies leaves none for long.
func (c *Cluster) canaryPod(target model.Cluster, tested *core.Pod, image string) *core.Pod {
	pod := c.sealedPod(target, "", "canary", image, model.Limits{Memory: 64 * units.MiB, CPUs: 1}, guestapi.Program, "init", guestapi.Program, "pod", "listen")
	pod.GenerateName, pod.OwnerReferences = "forge-"+c.install+"-canary-", []meta.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: tested.Name, UID: tested.UID}}
	pod.Spec.RestartPolicy, pod.Spec.ActiveDeadlineSeconds = core.RestartPolicyNever, new(int64((2*startTimeout + target.ScheduleTimeout).Seconds()))
	return pod
}

// altered names what the cluster's admission has put into a pod that could unseal it, or is empty.
func altered(asked, got *core.Pod) string {
	switch want, have := asked.Spec, got.Spec; {
	case len(have.Containers) != len(want.Containers) || len(have.InitContainers) != len(want.InitContainers):
		return "a container"
	case len(have.Volumes) != len(want.Volumes):
		return "a volume"
	case have.HostNetwork || have.HostPID || have.HostIPC:
		return "a namespace of the node's"
	}
	return ""
}
