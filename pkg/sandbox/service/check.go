package service

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const (
	// Max is how many services a sandbox can have.
	Max = 8
	// maxPaths keeps a service's image below the engine's limit on layers.
	maxPaths = 24
	maxHosts = 16
)

var (
	hostName = pattern.Lazy(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	// plainPath has nothing that a Dockerfile or a mount's options would read as syntax.
	plainPath = pattern.Lazy(`^/[\pL\pN._@+~ /-]{1,1000}$`)
)

// Check refuses services that cannot run together. It trusts nothing, because their names and paths go into builds and mounts.
func Check(services []model.Service) error {
	if len(services) > Max {
		return problem.New(fmt.Sprintf("that is %d services, and a sandbox can have %d", len(services), Max), "Name fewer with --service.")
	}
	var earlier []string
	for _, s := range services {
		if err := checkOne(s, earlier); err != nil {
			return err
		}
		earlier = append(earlier, s.Name)
	}
	return checkPorts(services)
}

func checkOne(s model.Service, earlier []string) error {
	const mend = "Change that in the Compose file, or leave the service out of --service."
	for _, host := range model.ServiceHosts([]model.Service{s}) {
		if !hostName().MatchString(host) {
			return problem.New(fmt.Sprintf("%.80q cannot be a service's host name", host), mend)
		}
	}
	switch {
	case slices.ContainsFunc(earlier, func(name string) bool { return strings.EqualFold(name, s.Name) }):
		return problem.New("two services are called "+s.Name, "Name only one of them with --service.")
	case len(s.Aliases) > maxHosts || len(s.Writable)+len(s.Files) > maxPaths:
		return problem.New(fmt.Sprintf("the service %s has over %d host names, or over %d volumes and files", s.Name, maxHosts, maxPaths), mend)
	}
	for _, name := range s.After {
		if !slices.Contains(earlier, name) {
			return problem.New(fmt.Sprintf("the service %s waits for %.80q, which does not start before it", s.Name, name), mend)
		}
	}
	targets := slices.Clone(s.Writable)
	for _, file := range s.Files {
		if targets = append(targets, file.Target); file.Source != "" && !filepath.IsLocal(file.Source) {
			return problem.New(fmt.Sprintf("the service %s asks for %.200q, which is outside the repository", s.Name, file.Source), mend)
		}
	}
	for _, target := range targets {
		if !canMount(target) {
			return problem.New(fmt.Sprintf("the service %s cannot have a volume or a file at %.200q", s.Name, target), mend)
		}
	}
	return nil
}

// canMount reports whether a path in a service's container can be given a folder or a file.
func canMount(target string) bool {
	target = path.Clean(target)
	if !plainPath().MatchString(target) || strings.HasPrefix(target, guestapi.SidecarPrefix) || strings.HasSuffix(target, " ") {
		return false
	}
	return within(target, sharedMemory) || !slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(top string) bool { return within(target, top) })
}

const sharedMemory = "/dev/shm"

func within(target, folder string) bool { return strings.HasPrefix(target+"/", folder+"/") }

// checkPorts sees each port as taken whether it is published or not, because the services share one loopback.
func checkPorts(services []model.Service) error {
	holders := map[string]string{}
	for _, s := range services {
		for _, port := range s.Ports {
			for _, number := range []uint16{port.Target, port.Published} {
				text := strconv.Itoa(int(number))
				if holder := holders[text]; number != 0 && holder != "" && holder != s.Name {
					return problem.New(fmt.Sprintf("the services %s and %s both use port %s, and in a sandbox they share one address", holder, s.Name, text),
						"Have one of them listen on another port, or name only one with --service.")
				}
				if slices.Contains(guestapi.OwnPorts(), text) {
					return problem.New(fmt.Sprintf("the service %s uses port %s, which is forge's own in a sandbox", s.Name, text),
						"Give it another port in the Compose file.")
				}
				holders[text] = s.Name
			}
		}
	}
	return nil
}
