package config

import (
	"errors"
	"regexp"
	"strings"

	"forge/pkg/api/ssh"
)

const runtimeKey = "FORGE_OCI_RUNTIME"

// Machine says where sessions run.
type Machine struct {
	// Server is nil for this machine.
	Server *ssh.Destination
	// OCIRuntime is empty or None for the engine's default.
	OCIRuntime string
	// Spare keeps an unused sandbox ready for the next start.
	Spare bool
}

func (s *Settings) machineKeys() []key {
	return []key{
		{[]string{"FORGE_SERVER"}, "", into(&s.Server, server), About{
			Meaning: "An ssh host that runs the sessions, or none", Unset: "This machine", Page: "server.md",
		}},
		{[]string{runtimeKey}, "", into(&s.OCIRuntime, runtimeName), About{
			Meaning: "A stronger runtime for sandboxes, such as runsc", Unset: "The engine's", Page: "engines.md#a-stronger-runtime",
		}},
		{[]string{"FORGE_SPARE"}, "true", into(&s.Spare, boolean), About{
			Meaning: "Keeps one unused sandbox ready for the next start", Page: "performance.md#the-spare-sandbox",
		}},
	}
}

func server(text string) (*ssh.Destination, error) {
	if strings.EqualFold(text, None) {
		return nil, nil
	}
	to, err := ssh.Parse(text)
	return &to, err
}

var runtimeNamePattern = regexp.MustCompile(`^\w[\w.-]*$`)

func runtimeName(text string) (string, error) {
	if strings.EqualFold(text, None) {
		return None, nil
	}
	if !runtimeNamePattern.MatchString(text) {
		return "", errors.New("the name that the engine has for a runtime, such as runsc, or none")
	}
	return text, nil
}
