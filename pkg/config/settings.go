package config

import (
	"time"

	"forge/pkg/api/ssh"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

// None turns down the image that would otherwise be used or offered.
const None = "none"

// Auto leaves a choice to forge: the set-up that it detects, or the agent's profile.
const Auto = "auto"

// Desktop is the value of Notify that asks for the system's own notification.
const Desktop = "desktop"

// Settings are the values in force for one command.
type Settings struct {
	Agent     string
	Model     string
	OllamaURL string
	// Window is 0 for the default context.
	Window               int
	APIKey, AnthropicURL string
	AnthropicWorkspace   string
	Profile              string
	// Provider and ModelURL are as they were set. Loaded.ModelServer says what they come to.
	Provider, ModelURL string
	// Budget holds the limits that the user has set.
	Budget budget.Amounts
	Memory int64
	// CPUs is 0 for the default, which depends on the engine.
	CPUs float64
	PIDs int64

	// Port is 0 for the default: 7438, or the next that is free.
	Port       int
	ReviewHost string

	// Preview is a shell command, or empty for the project's usual one.
	Preview        string
	PreviewBrowser string

	Images

	GitHubRepo  string
	GitHubOwner string
	GitHubToken string

	Egress grant.Policy
	Contents

	// Check is a shell command, or empty for no check.
	Check        string
	CheckSeconds int64
	// Tests are patterns of files, or None alone.
	Tests []string
	Jobs  int
	// Notify is Desktop, None or a shell command.
	Notify string

	// Server is nil for this machine.
	Server *ssh.Destination
	// OCIRuntime is empty or None for the engine's default.
	OCIRuntime string
	// Spare keeps an unused sandbox ready for the next start.
	Spare bool

	// ForgeURL is empty for the bundled forge.
	ForgeURL, ForgeToken string

	Kubernetes bool
	// KubeContext is empty for the kubeconfig's current one.
	KubeContext, KubeNamespace, KubeRuntimeClass, KubeRegistry string
	KubeWait                                                   time.Duration

	TerminalPassthrough bool
}

// Contents are the settings that say what is in a sandbox.
type Contents struct {
	Image string
	// Toolchains is nil when they are to be detected.
	Toolchains []string
	Packages   []string
	// Setup is Auto, None, a command, or empty if the user has not chosen. SetupCache is in bytes.
	Setup                    string
	SetupSeconds, SetupCache int64
	// SetupAccepted is the proposed command that the user has said yes to.
	SetupAccepted string
	// Services is nil if the user has not chosen. ServicesAccepted are the digests of those that they have said yes to.
	Services         []string
	ServicesAccepted []string
	// Variables are KEY=VALUE, or KEY for the value that it has here. The paths start at the top of the repository.
	Variables, EnvFiles, Copies []string
	// AllowedSecrets are names of variables, and paths.
	AllowedSecrets []string
	// DevContainer is the image of a devcontainer.json that the user has accepted.
	DevContainer string
	Bring        []string
}
