// Package ssh runs a command on another machine through the user's own ssh, with their keys and their config.
package ssh

import (
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Destination is a machine, as ssh is told of it. The zero value is none.
type Destination struct{ user, host, port string }

// ssh hands these names to a shell in ProxyCommand, so they hold nothing that a shell or ssh itself would act on.
var destinationPattern = regexp.MustCompile(`^(?i:ssh://)?(?:(\w[\w.@+-]*)@)?(?:(\w[\w.-]*)|\[([[:xdigit:]]*:[[:xdigit:]:.]+)\])(?::(\d{1,5}))?/?$`)

// Parse reads [ssh://][USER@]HOST[:PORT]. Its error says what was expected.
func Parse(text string) (Destination, error) {
	parts := destinationPattern.FindStringSubmatch(text)
	if parts == nil {
		return Destination{}, errors.New("a host as ssh knows it, such as gpu, me@gpu.example or me@gpu.example:2222. Options go in ~/.ssh/config")
	}
	if port, err := strconv.Atoi(parts[4]); err == nil && (port < 1 || port > 65535) {
		return Destination{}, errors.New("a host whose port is from 1 to 65535")
	}
	return Destination{user: parts[1], host: parts[2] + parts[3], port: parts[4]}, nil
}

// String is what Parse reads.
func (d Destination) String() string {
	address := strings.TrimSuffix(net.JoinHostPort(d.host, d.port), ":")
	if d.user != "" {
		return d.user + "@" + address
	}
	return address
}

// Command is what a person would type to log in there.
func (d Destination) Command() string {
	if d.port != "" {
		return "ssh -p " + d.port + " " + d.login()
	}
	return "ssh " + d.login()
}

func (d Destination) login() string { return strings.TrimPrefix(d.user+"@"+d.host, "@") }

// arguments come before the user's config, so that it cannot undo them.
func (d Destination) arguments(script string, prompt bool) []string {
	args := []string{
		// The other machine runs agents, so it gets no key, ticket, display or port of this one.
		"-a", "-k", "-x", "-o", "ClearAllForwardings=yes", "-o", "Tunnel=no",
		// A host's entry may be written for a person's login.
		"-T", "-o", "RemoteCommand=none", "-o", "PermitLocalCommand=no",
		// forge ends its ssh, which would end every login that had come to share its connection.
		"-o", "ControlMaster=no",
		"-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15",
	}
	if !prompt {
		args = append(args, "-o", "BatchMode=yes")
	}
	// A command's shell reads no profile, so its PATH lacks the places where people install programs. That shell may be fish or csh.
	const path = `PATH="$PATH:$HOME/go/bin:$HOME/.local/bin:$HOME/bin:/usr/local/bin:/usr/local/go/bin:/opt/homebrew/bin"; `
	return slices.Concat(args, d.address(), []string{"exec sh -c '" + path + script + "'"})
}

func (d Destination) address() []string {
	if d.port != "" {
		return []string{"-p", d.port, "--", d.login()}
	}
	return []string{"--", d.login()}
}
