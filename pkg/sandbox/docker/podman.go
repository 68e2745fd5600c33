package docker

import (
	"context"
	"net/http"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/mounts"
	"forge/pkg/text/problem"
)

// Podman copies what mounts.conf lists into every container and every step of a build, and its API cannot turn that off.
// It does leave out a copy whose place is taken, so forge takes the usual one, and looks for others from inside.

const podmanMountsRemedy = "Podman adds what mounts.conf lists, and the volumes, mounts and devices of containers.conf. " +
	"On the engine's machine, empty ~/.config/containers/mounts.conf (for root, /etc/containers/mounts.conf), or create it empty, and remove those settings."

// secretsCover returns the folders in memory that every container has.
func (e *Engine) secretsCover() map[string]string {
	if !e.podman {
		return map[string]string{}
	}
	// A service may be given files there.
	return map[string]string{mounts.Secrets: e.ownedMemory()}
}

// checkMounts fails if a running sandbox has a mount that forge did not ask for.
// It asks the guest, because the image and the volume can have a cat of their own.
func (e *Engine) checkMounts(ctx context.Context, spec sandbox.Spec) error {
	table, err := e.Output(ctx, spec.Name, guestapi.Program, "mounts")
	if err != nil {
		return err
	}
	foreign, err := mounts.Foreign(table, mounts.Asked{Volume: spec.VolumePath, Memory: spec.Masked})
	if len(foreign) == 0 {
		return err
	}
	return problem.New("the engine puts files of its host into the sandbox, at "+strings.Join(foreign, ", "), podmanMountsRemedy)
}

// buildCover takes the place in a build, which accepts only a folder of the host.
// Every host has this one, and every container can read it anyway.
const buildCover = "/proc/sys/vm:" + mounts.Secrets + ":ro,nosuid,nodev,noexec"

// coveredBuilds adds a parameter that only Podman has, and Docker's client therefore cannot send.
type coveredBuilds struct{ next http.RoundTripper }

func (c coveredBuilds) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/build") {
		request = request.Clone(request.Context())
		query := request.URL.Query()
		query.Add("volume", buildCover)
		request.URL.RawQuery = query.Encode()
	}
	return c.next.RoundTrip(request)
}
