package guestapi

import (
	"strings"

	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// Fixed places in the container of every service.
const (
	// SidecarPrefix begins the names that are forge's own there.
	SidecarPrefix = "/.forge-"
	// SidecarProgram is the guest.
	SidecarProgram = SidecarPrefix + "guest"
	// SidecarSeeds has what the image holds in each writable folder, under the folder's own path.
	SidecarSeeds = SidecarPrefix + "seeds"
	// SidecarFiles is writable. Each file of the repository's that is in no other writable folder is a link into it.
	SidecarFiles = SidecarPrefix + "files"
)

// ScratchFolders are writable in every service. They start with the image's folders and links, and none of its files.
func ScratchFolders() []string { return []string{"/var/cache", "/var/log"} }

const (
	// StartServices starts each service with no data, and returns once all are ready.
	StartServices wire.Op[Services, wire.None] = "start-services"
	// DownServices describes each of the named services that should run and does not.
	DownServices wire.Op[[]string, []string] = "down-services"
)

// Services are those of a sandbox whose checkout is Dir, each after those that it waits for.
type Services struct {
	Dir  string    `json:"dir"`
	List []Service `json:"list"`
}

// Service is a model.Service with its image's defaults filled in.
type Service struct {
	Name string   `json:"name"`
	Args []string `json:"args"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env"`
	// It is ready once it listens on one of Listens, if there are any, and Health, if there is one, exits with 0.
	Listens []uint16 `json:"listens"`
	Health  []string `json:"health"`
	Seconds int64    `json:"seconds"`

	Ports     []model.ServicePort `json:"ports"`
	After     []string            `json:"after"`
	Completes bool                `json:"completes"`
	Files     []model.ServiceFile `json:"files"`
	// Writable are emptied at each start, and then filled from SidecarSeeds. Folders lie in them, and are made.
	Writable []string `json:"writable"`
	Folders  []string `json:"folders"`
}

// OwnPorts lists the ports that forge itself uses in a sandbox.
func OwnPorts() []string {
	_, door, _ := strings.Cut(DoorAddress, ":")
	_, proxy, _ := strings.Cut(ProxyAddress, ":")
	return []string{door, CanaryPort, proxy}
}
