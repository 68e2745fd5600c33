package config

import (
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

// About is what the references and the shell's completion say of a setting.
type About struct {
	// Meaning is plain text, with no full stop at its end.
	Meaning string
	// Unset says what holds when a setting that has no default is not set.
	Unset string
	// Page is the place in docs/ that says more.
	Page string
}

// Description is one setting, without its value.
type Description struct {
	// Names has the usual name first. The others are read when that is not set.
	Names   []string
	Default string
	About
}

// Describe lists every setting, in the order of `forge config`.
func Describe() []Description {
	var descriptions []Description
	for _, k := range new(Settings).keys() {
		descriptions = append(descriptions, Description{Names: k.names, Default: k.fallback, About: k.about})
	}
	return descriptions
}

const runtimeKey = "FORGE_OCI_RUNTIME"

// key is one setting. Its first name is the usual one, and the others are read when that is not set.
type key struct {
	names    []string
	fallback string
	parse    func(string) error
	about    About
}

func (s *Settings) keys() []key {
	return slices.Concat([]key{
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
		{[]string{"FORGE_ANTHROPIC_URL", "ANTHROPIC_BASE_URL"}, anthropicAPI, into(&s.AnthropicURL, anyText), About{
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
	}, s.budgetKeys(), []key{
		{[]string{"FORGE_ALLOW"}, "", into(&s.Egress.Grants, grants), About{
			Meaning: "What a sandbox may reach, as with --allow", Unset: "Nothing", Page: "network.md",
		}},
		{[]string{"FORGE_APPROVAL"}, string(grant.Deny), into(&s.Egress.Approval, grant.ParseApproval), About{
			Meaning: "What happens to a request that no grant covers, as with --approval", Page: "network.md#when-no-grant-covers-a-request",
		}},
		{[]string{"FORGE_GITHUB_TOKEN"}, "", into(&s.GitHubToken, apiKey), About{
			Meaning: "Lets the agent read this repository's issues and PRs on GitHub", Page: "gh.md#reading-github",
		}},

		{[]string{"FORGE_AGENT_IMAGE"}, "", into(&s.Image, imageOrNone), About{
			Meaning: "An image to put the agent on, or none, as with --image", Page: "agents.md#your-own-image",
		}},
		{[]string{"FORGE_TOOLCHAIN"}, "auto", into(&s.Toolchains, model.ParseToolchains), About{
			Meaning: "The sandbox's languages, as with --toolchain", Page: "agents.md#toolchains",
		}},
		{[]string{"FORGE_DEVCONTAINER"}, "", into(&s.DevContainer, imageOrNone), About{
			Meaning: "The image of a devcontainer.json that you have accepted, or none", Page: "agents.md#devcontainerjson",
		}},
		{[]string{"FORGE_BRING"}, "none", into(&s.Bring, model.ParseOwn), About{
			Meaning: "Your own instructions, commands and skills for the agent, as with --bring", Page: "agents.md#your-own-instructions-commands-and-skills",
		}},

		{[]string{"FORGE_CHECK"}, "", into(&s.Check, commandOrNone), About{
			Meaning: "The command that tests a PR, or none, as with --check", Page: "unattended.md#checks",
		}},
		{[]string{"FORGE_CHECK_TIMEOUT"}, "30m", into(&s.CheckSeconds, checkSeconds), About{
			Meaning: "How long that command may run", Page: "unattended.md#checks",
		}},
		{[]string{"FORGE_JOBS"}, "1", into(&s.Jobs, between(1, 64)), About{
			Meaning: "How many jobs run at once, as with --jobs", Page: "unattended.md#the-queue",
		}},
		{[]string{"FORGE_NOTIFY"}, Desktop, into(&s.Notify, notifier), About{
			Meaning: "How a job's end is announced: desktop, none or a command, as with --notify", Page: "unattended.md#notifications",
		}},

		{[]string{"FORGE_SERVER"}, "", into(&s.Server, server), About{
			Meaning: "An ssh host that runs the sessions, or none", Unset: "This machine", Page: "server.md",
		}},
		{[]string{runtimeKey}, "", into(&s.OCIRuntime, runtimeName), About{
			Meaning: "A stronger runtime for sandboxes, such as runsc", Unset: "The engine's", Page: "engines.md#a-stronger-runtime",
		}},
		{[]string{"FORGE_SPARE"}, "true", into(&s.Spare, boolean), About{
			Meaning: "Keeps one unused sandbox ready for the next start", Page: "performance.md#the-spare-sandbox",
		}},

		{[]string{"FORGE_FORGEJO_URL"}, "", into(&s.ForgeURL, forgeURL), About{
			Meaning: "A Forgejo or Gitea of your own, or none", Unset: "The bundled forge", Page: "own-forge.md",
		}},
		{[]string{"FORGE_FORGEJO_TOKEN"}, "", into(&s.ForgeToken, apiKey), About{
			Meaning: "Your token for that forge", Page: "own-forge.md",
		}},
		{[]string{"FORGE_RUNTIME"}, "docker", into(&s.Kubernetes, isKubernetes), About{
			Meaning: "Where sandboxes run: docker, which covers Podman too, or kubernetes", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_CONTEXT"}, "", into(&s.KubeContext, anyText), About{
			Meaning: "The kubeconfig's context", Unset: "The current one", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_NAMESPACE"}, "forge", into(&s.KubeNamespace, objectName), About{
			Meaning: "The namespace of the sandboxes. Keep nothing else in it", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_RUNTIME_CLASS"}, "", into(&s.KubeRuntimeClass, objectName), About{
			Meaning: "A RuntimeClass, such as that of gVisor or Kata", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_REGISTRY"}, "", into(&s.KubeRegistry, registryPrefix), About{
			Meaning: "Where nodes pull forge's images from", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_WAIT"}, "1m", into(&s.KubeWait, podWait), About{
			Meaning: "How long a pod may wait for a node. Raise it for an autoscaler", Page: "kubernetes.md",
		}},
	})
}

func (s *Settings) budgetKeys() []key {
	limit := func(name string, kind budget.Kind, parse func(string) (int64, error), meaning, unset string) key {
		return key{[]string{name}, "", func(text string) (err error) {
			if s.Budget == nil {
				s.Budget = budget.Amounts{}
			}
			// Only none lifts a limit. Some programs take 0 for that, and others for "nothing at all".
			if s.Budget[kind] = 0; !strings.EqualFold(text, None) {
				s.Budget[kind], err = parse(strings.ToLower(text))
			}
			return err
		}, About{Meaning: meaning, Unset: unset, Page: "sessions.md#budgets"}}
	}
	return []key{
		limit("FORGE_TIMEOUT", budget.Time, seconds, "A session's wall time, as with --timeout", "8h when unattended, else none"),
		limit("FORGE_MAX_REQUESTS", budget.Requests, count, "A session's model requests, as with --max-requests", "2000 when unattended, else none"),
		limit("FORGE_MAX_TOKENS", budget.Tokens, count, "A session's tokens, as with --max-tokens", "100m when unattended, else none"),
		limit("FORGE_MAX_POSTS", budget.Posts, count, "A session's PRs, issues, comments and edits", "500"),
		limit("FORGE_MAX_PUSH", budget.Pushed, size, "The bytes that a session may push", "4g"),
		limit("FORGE_MAX_WORKSPACE", budget.Workspace, size, "The size of a session's workspace", "50g"),
	}
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}
