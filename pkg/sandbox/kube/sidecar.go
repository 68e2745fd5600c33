package kube

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// sidecarRequest is the memory that a sidecar asks for. With its whole limit, few nodes could take a pod that has several.
const sidecarRequest = 256 * units.MiB

// serviceAnnotation is followed by a container's name.
const serviceAnnotation = "forge."

// CheckSidecars takes any runtime, because the containers of a pod share loopback under each.
func (c *Cluster) CheckSidecars(_ string, names []string) error {
	for _, name := range names {
		if !isHost(name) {
			return problem.New("a pod cannot have the host name "+name+", so that service cannot run on Kubernetes",
				"Give it a name of letters, digits and hyphens in the Compose file, or leave it out of --service.")
		}
	}
	return nil
}

// addSidecars gives a sandbox's pod a container for each, sealed as its own.
func addSidecars(pod *core.Pod, target model.Cluster, spec sandbox.Spec) {
	seed := &pod.Spec.InitContainers[0]
	for i, sidecar := range spec.Sidecars {
		name := fmt.Sprintf("service-%d", i)
		inMemory := &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory, SizeLimit: resource.NewQuantity(spec.Limits.Memory, resource.BinarySI)}
		pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: core.VolumeSource{EmptyDir: inMemory}})
		seed.VolumeMounts = append(seed.VolumeMounts, core.VolumeMount{Name: name, MountPath: "/" + name})

		container := pod.Spec.Containers[0].DeepCopy()
		container.Name, container.Image, container.Command, container.VolumeMounts = name, imageFor(target, sidecar.Image), sidecar.Command(), nil
		container.Resources.Requests[core.ResourceMemory] = *resource.NewQuantity(min(sidecarRequest, spec.Limits.Memory), resource.BinarySI)
		for j, folder := range sidecar.Writable {
			// A volume is root's, and Postgres takes only a folder of its own. So the seed makes one for each mount.
			seed.Command = append(seed.Command, fmt.Sprintf("/%s/%d", name, j))
			container.VolumeMounts = append(container.VolumeMounts, core.VolumeMount{Name: name, MountPath: folder, SubPath: fmt.Sprint(j)})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, *container)
		pod.Annotations[serviceAnnotation+name] = serviceOf(sidecar)
		pod.Spec.HostAliases = append(pod.Spec.HostAliases, core.HostAlias{IP: "127.0.0.1", Hostnames: hostsOf(sidecar)})
	}
	if len(spec.Sidecars) > 0 {
		pod.Spec.SecurityContext.Sysctls = []core.Sysctl{{Name: sandbox.LowPortsSysctl, Value: "0"}}
	}
}

// serviceOf stands for all of a service that a pod fixes. The name of its image would not do: a cluster may rewrite that.
func serviceOf(sidecar sandbox.Sidecar) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", sidecar.Name, sidecar.Origin, hostsOf(sidecar), sidecar.Writable)))
}

// hostsOf leaves out the names that a pod cannot have, such as those with an underscore.
func hostsOf(sidecar sandbox.Sidecar) (hosts []string) {
	for _, host := range sidecar.Hosts {
		if isHost(host) {
			hosts = append(hosts, strings.ToLower(host))
		}
	}
	return hosts
}

func isHost(name string) bool { return len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0 }

// allRun reports whether each container of a pod runs.
func allRun(pod *core.Pod) bool {
	return len(pod.Status.ContainerStatuses) == len(pod.Spec.Containers) &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, func(status core.ContainerStatus) bool { return status.State.Running == nil })
}

// checkKeptSidecars refuses a pod that was kept for its unsaved work, and lacks a service or has another version of it. A pod's containers cannot be changed.
func checkKeptSidecars(pod *core.Pod, spec sandbox.Spec) error {
	for _, sidecar := range spec.Sidecars {
		runsIt := func(kept core.Container) bool {
			return pod.Annotations[serviceAnnotation+kept.Name] == serviceOf(sidecar)
		}
		if !slices.ContainsFunc(pod.Spec.Containers, runsIt) {
			return problem.New("the pod that holds this session's unsaved work has no service "+sidecar.Name+" with this image, names and folders, and cannot gain one",
				"Resume without it, or save the work with `forge stop` first.")
		}
	}
	return nil
}
