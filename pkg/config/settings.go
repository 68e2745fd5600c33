package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

// Settings are the values in force for one command.
type Settings struct {
	Agent     string
	Model     string
	OllamaURL string
	// Window is 0 for the default context.
	Window               int
	APIKey, AnthropicURL string
	// Budget holds the limits that the user has set.
	Budget budget.Amounts
	Memory int64
	// CPUs is 0 for the default, which depends on the engine.
	CPUs float64
	PIDs int64

	// Port is 0 for the default: 3000, or a free port when that is taken.
	Port       int
	ReviewHost string

	BaseImage    string
	ForgeImage   string
	BuildNetwork string

	GitHubRepo  string
	GitHubOwner string
	GitHubToken string

	Egress grant.Policy
	Contents
	Unattended
	Machine
	Services

	TerminalPassthrough bool
}

// key is one setting. Its first name is the usual one, and the others are read when that is not set.
type key struct {
	names    []string
	fallback string
	parse    func(string) error
	about    About
}

func (s *Settings) keys() []key {
	return append([]key{
		{[]string{"FORGE_AGENT"}, "claude", into(&s.Agent, lowerCase), About{
			Meaning: "The agent, as with --agent", Page: "agents.md#agents",
		}},
		{[]string{"FORGE_AGENT_MODEL"}, "", into(&s.Model, word), About{
			Meaning: "The model, as with --model", Unset: "An installed one that has tools", Page: "ollama.md#which-model",
		}},
		{[]string{"FORGE_OLLAMA_URL", "FORGE_OLLAMA_CPU_URL", "OLLAMA_HOST"}, "127.0.0.1:11434", into(&s.OllamaURL, ollamaURL), About{
			Meaning: "The address of Ollama", Page: "ollama.md",
		}},
		{[]string{"FORGE_MODEL_CONTEXT"}, "", into(&s.Window, window), About{
			Meaning: "The context that a local model should have, in tokens", Unset: "64k", Page: "ollama.md#context",
		}},
		{[]string{"FORGE_AGENT_API_KEY", "ANTHROPIC_API_KEY"}, "", into(&s.APIKey, apiKey), About{
			Meaning: "Your key for --claude", Page: "ollama.md#anthropics-api-instead",
		}},
		{[]string{"FORGE_ANTHROPIC_URL", "ANTHROPIC_BASE_URL"}, anthropicAPI, func(text string) error { s.AnthropicURL = text; return nil }, About{
			Meaning: "Where that key and your code go. Plain HTTP is taken for loopback only", Page: "configuration.md#keys-and-addresses",
		}},
		{[]string{"FORGE_AGENT_MEM_LIMIT"}, "4g", into(&s.Memory, memory), About{
			Meaning: "A sandbox's memory, as with --memory. Files in /tmp count against it",
		}},
		{[]string{"FORGE_AGENT_CPUS"}, "", into(&s.CPUs, cpus), About{
			Meaning: "A sandbox's cores, as with --cpus", Unset: "All but one, and at least two",
		}},
		{[]string{"FORGE_AGENT_PIDS_LIMIT"}, "4096", into(&s.PIDs, between[int64](64, 4194304)), About{
			Meaning: "The most processes and threads in a sandbox",
		}},
		{[]string{"FORGE_PORT"}, "", into(&s.Port, between(1, 65535)), About{
			Meaning: "The review page's port", Unset: "3000, or a free port",
		}},
		{[]string{"FORGE_REVIEW_HOST"}, "forge.localhost", into(&s.ReviewHost, hostName), About{
			Meaning: "The review page's host name. For a browser that does not resolve it, use 127.0.0.1; other servers that you open at that address then receive its cookie",
		}},
		{[]string{"FORGE_BASE_IMAGE"}, "docker.io/library/debian:bookworm-slim", into(&s.BaseImage, word), About{
			Meaning: "What the sandbox is built on. It needs apt-get",
		}},
		{[]string{"FORGE_FORGEJO_IMAGE"}, "docker.gitea.com/gitea:1.25.5-rootless", into(&s.ForgeImage, word), About{
			Meaning: "What the bundled forge is built on",
		}},
		{[]string{"FORGE_BUILD_NETWORK"}, "", into(&s.BuildNetwork, word), About{
			Meaning: "The network of image builds, such as host", Unset: "The engine's",
		}},
		{[]string{"FORGE_GITHUB_REPO"}, "", into(&s.GitHubRepo, word), About{
			Meaning: "The repository that promote sends to, where no remote gives it", Page: "review.md#the-destination",
		}},
		{[]string{"FORGE_GITHUB_OWNER"}, "", into(&s.GitHubOwner, word), About{
			Meaning: "The owner of that repository, where no remote gives it", Page: "review.md#the-destination",
		}},
		{[]string{"FORGE_TERMINAL_PASSTHROUGH"}, "false", into(&s.TerminalPassthrough, boolean), About{
			Meaning: "Lets the agent use every escape sequence", Page: "sessions.md#the-terminal",
		}},
	}, slices.Concat(s.budgetKeys(), s.egressKeys(), s.contentKeys(), s.unattendedKeys(), s.machineKeys(), s.serviceKeys())...)
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func word(text string) (string, error) {
	if len(strings.Fields(text)) != 1 {
		return "", errors.New("a name with no spaces")
	}
	return text, nil
}

func lowerCase(text string) (string, error) { return word(strings.ToLower(text)) }

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("true or false")
}

func between[T int | int64](low, high T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < int64(low) || n > int64(high) {
			return 0, fmt.Errorf("a whole number from %d to %d", low, high)
		}
		return T(n), nil
	}
}

func memory(text string) (int64, error) {
	size, err := units.RAMInBytes(text)
	if err != nil || size < 64*units.MiB {
		return 0, errors.New("a size of at least 64m, such as 4g")
	}
	return size, nil
}

func cpus(text string) (float64, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0.1 && n <= 4096 {
		return n, nil
	}
	return 0, errors.New("a number of cores from 0.1 up, such as 2 or 1.5")
}

var hostNamePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

func hostName(text string) (string, error) {
	if text = strings.ToLower(text); hostNamePattern.MatchString(text) {
		return text, nil
	}
	return "", errors.New("a host name with no scheme or port, such as forge.localhost")
}

// ollamaURL reads an address as Ollama reads OLLAMA_HOST: only a bare host gets port 11434.
// A server's "listen everywhere" address means this machine.
func ollamaURL(text string) (string, error) {
	bare := !strings.Contains(text, "://")
	if ip := net.ParseIP(text); ip != nil {
		text = net.JoinHostPort(text, "11434")
	}
	if bare {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" || address.User != nil {
		return "", errors.New("an address such as http://127.0.0.1:11434")
	}
	host, port := address.Hostname(), address.Port()
	switch host {
	case "", "0.0.0.0":
		host = "127.0.0.1"
	case "::":
		host = "::1"
	}
	if port == "" && bare {
		port = "11434"
	}
	if _, err := between(1, 65535)(port); port != "" && err != nil {
		return "", errors.New("an address whose port is from 1 to 65535")
	}
	return address.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, port), ":") + strings.TrimRight(address.EscapedPath(), "/"), nil
}
