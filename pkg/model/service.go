package model

// Service is a program that runs beside a sandbox, in a sealed container that shares only its loopback.
type Service struct {
	Name string `json:"name"`
	// Aliases are further host names that it answers at.
	Aliases []string `json:"aliases,omitempty"`
	// It runs in Image, or else in forge's own image with Package installed, which is a list as --package takes it.
	Image   string `json:"image,omitempty"`
	Package string `json:"package,omitempty"`
	// Entrypoint and Command are the image's if nil. As in Compose, an Entrypoint also drops the image's Command.
	Entrypoint []string `json:"entrypoint"`
	Command    []string `json:"command"`
	Dir        string   `json:"dir,omitempty"`
	// Env is the service's own, and Variables tell the sandbox where the service is. Both are KEY=VALUE.
	Env       []string      `json:"env,omitempty"`
	Variables []string      `json:"variables,omitempty"`
	Ports     []ServicePort `json:"ports,omitempty"`
	// Health is the image's if nil.
	Health *HealthCheck `json:"health,omitempty"`
	// After names the services that must be ready first.
	After []string `json:"after,omitempty"`
	// Completes means that it is ready once it has exited with 0, as a migration does.
	Completes bool          `json:"completes,omitempty"`
	Files     []ServiceFile `json:"files,omitempty"`
	// Writable are the folders that it needs to write to, besides its image's volumes and those that every service has.
	Writable []string `json:"writable,omitempty"`
}

// ServicePort is a TCP port that a service listens on. If Published is another, it answers there too.
type ServicePort struct {
	Target    uint16 `json:"target"`
	Published uint16 `json:"published,omitempty"`
}

// HealthCheck says when a service is ready.
type HealthCheck struct {
	// Command exits with 0 once it is. If it is empty, an open port is enough.
	Command []string `json:"command,omitempty"`
	// Seconds is how long the service may take. 0 is the default.
	Seconds int64 `json:"seconds,omitempty"`
}

// ServiceFile is a file or folder that a service gets a copy of, at each start and reset.
type ServiceFile struct {
	// Source is a path in the sandbox's checkout. If it is empty, the file has Content.
	Source  string `json:"source,omitempty"`
	Content string `json:"content,omitempty"`
	// Target is an absolute path in the service's container.
	Target string `json:"target"`
	IsDir  bool   `json:"isDir,omitempty"`
}

// ServiceHosts lists the names that services answer at.
func ServiceHosts(services []Service) (hosts []string) {
	for _, service := range services {
		hosts = append(append(hosts, service.Name), service.Aliases...)
	}
	return hosts
}

// ServiceNames lists the name of each.
func ServiceNames(services []Service) (names []string) {
	for _, service := range services {
		names = append(names, service.Name)
	}
	return names
}
