package config

import (
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
)

// Key is one setting, without its value.
type Key struct {
	// Names has the usual name first. The others are read when that is not set.
	Names   []string
	Default string
	parse   func(string) error
	// Meaning is plain text, with no full stop at its end.
	Meaning string
	// Unset says what holds when a setting that has no default is not set.
	Unset string
	// Page is the place in docs/ that says more.
	Page string
}

// Describe lists every setting, in the order of `forge config`.
func Describe() []Key { return new(Settings).keys() }

const runtimeKey = "FORGE_OCI_RUNTIME"

func (s *Settings) keys() []Key {
	return slices.Concat([]Key{
		{[]string{"FORGE_AGENT"}, "claude", into(&s.Agent, lowerCase),
			"The agent, as with --agent", "", "agents.md"},
		{[]string{"FORGE_AGENT_MODEL"}, "", into(&s.Model, word),
			"The model, as with --model", "An installed one that suits the agent", "ollama.md#which-model"},
		{[]string{"FORGE_AGENT_PROFILE"}, Auto, into(&s.Profile, profile),
			"Claude Code's prompt and tools: lean, full, or auto for lean with a local model", "", "agents.md#the-lean-profile"},
		{[]string{"FORGE_OLLAMA_URL", "FORGE_OLLAMA_CPU_URL", "OLLAMA_HOST"}, "127.0.0.1:11434", into(&s.OllamaURL, ollamaURL),
			"The address of Ollama", "", "ollama.md"},
		{[]string{"FORGE_MODEL_CONTEXT"}, "", into(&s.Window, window),
			"The context that a local model should have, in tokens", "64k, or less if that does not fit", "ollama.md#context"},
		{[]string{providerKey}, "", into(&s.Provider, provider),
			"The kind of model server, as with --provider", "Ollama, or the one at " + modelURLKey, "model-servers.md"},
		{[]string{modelURLKey}, "", into(&s.ModelURL, modelURL),
			"The address of a model server other than Ollama", "The provider's usual one", "model-servers.md"},
		{[]string{modelKeyKey}, "", checked(ParseKey),
			"Your key for that server", "", "model-servers.md#the-key"},
		{[]string{keyCommandKey}, "", checked(anyText),
			"A shell command that prints that key", "", "model-servers.md#the-key"},
		{[]string{"FORGE_AGENT_API_KEY", "ANTHROPIC_API_KEY"}, "", into(&s.APIKey, ParseKey),
			"Your key for --claude", "", "model-servers.md#anthropics-api"},
		{[]string{"FORGE_ANTHROPIC_WORKSPACE"}, "", into(&s.AnthropicWorkspace, ParseKey),
			"The id of the workspace, for a key of Anthropic's that needs one", "", "model-servers.md#anthropics-api"},
		{[]string{"FORGE_ANTHROPIC_URL", "ANTHROPIC_BASE_URL"}, anthropicAPI, into(&s.AnthropicURL, anyText),
			"Where that key and your code go. Plain HTTP is taken for loopback only", "", "configuration.md#keys-and-addresses"},
		{[]string{"FORGE_AGENT_MEM_LIMIT"}, "4g", into(&s.Memory, memory),
			"A sandbox's memory, as with --memory. Files in /tmp count against it", "", ""},
		{[]string{"FORGE_AGENT_CPUS"}, "", into(&s.CPUs, cpus),
			"A sandbox's cores, as with --cpus", "All but one, and at least two", ""},
		{[]string{"FORGE_AGENT_PIDS_LIMIT"}, "4096", into(&s.PIDs, between[int64](64, 4194304)),
			"The most processes and threads in a sandbox", "", ""},
		{[]string{"FORGE_PORT"}, "", into(&s.Port, between(1, 65535)),
			"The review page's port", "7438, or the next that is free", ""},
		{[]string{"FORGE_REVIEW_HOST"}, "forge.localhost", into(&s.ReviewHost, hostName),
			"The review page's host name. For a browser that does not resolve it, use 127.0.0.1; " +
				"other servers that you open at that address then receive its cookie", "", ""},
		{[]string{"FORGE_PREVIEW"}, "", into(&s.Preview, orNone("", anyText)),
			"The command that starts the app in the preview of a PR", "The dev script of package.json", "preview.md#a-pr"},
		{[]string{"FORGE_PREVIEW_BROWSER"}, "", into(&s.PreviewBrowser, anyText),
			"The program of the browser that previews open in", "Chrome, Chromium, Edge or Brave", "preview.md#the-browser"},
	}, s.imageKeys(), []Key{
		{[]string{"FORGE_GITHUB_REPO"}, "", into(&s.GitHubRepo, word),
			"The repository that promote sends to, where no remote gives it", "", "review.md#the-destination"},
		{[]string{"FORGE_GITHUB_OWNER"}, "", into(&s.GitHubOwner, word),
			"The owner of that repository, where no remote gives it", "", "review.md#the-destination"},
		{[]string{"FORGE_TERMINAL_PASSTHROUGH"}, "false", into(&s.TerminalPassthrough, boolean),
			"Lets the agent use every escape sequence", "", "sessions.md#the-terminal"},
	}, s.budgetKeys(), []Key{
		{[]string{"FORGE_ALLOW"}, "", into(&s.Egress.Grants, orNone(nil, grants)),
			"What a sandbox may reach, as with --allow", "Nothing", "network.md"},
		{[]string{"FORGE_APPROVAL"}, string(grant.Deny), into(&s.Egress.Approval, grant.ParseApproval),
			"What happens to a request that no grant covers, as with --approval", "", "network.md#when-no-grant-covers-a-request"},
		{[]string{"FORGE_GITHUB_TOKEN"}, "", into(&s.GitHubToken, ParseKey),
			"Lets the agent read this repository's issues and PRs on GitHub", "", "gh.md#reading-github"},

		{[]string{"FORGE_AGENT_IMAGE"}, "", into(&s.Image, orNone(None, ParseImage)),
			"An image to put the agent on, or none, as with --image", "", "tools.md#your-own-image"},
		{[]string{"FORGE_TOOLCHAIN"}, "auto", into(&s.Toolchains, model.ParseToolchains),
			"The sandbox's languages, as with --toolchain", "", "tools.md#languages-and-tools"},
		{[]string{"FORGE_PACKAGES"}, "", into(&s.Packages, orNone(nil, model.ParsePackages)),
			"Further programs and libraries for the sandbox, as with --package", "", "tools.md#packages"},
		{[]string{"FORGE_SETUP"}, "", into(&s.Setup, commandOr(Auto)),
			"What installs the dependencies: auto, none or a command, as with --setup", "forge asks", "setup.md"},
		{[]string{"FORGE_SETUP_ACCEPTED"}, "", into(&s.SetupAccepted, anyText),
			"The proposed command that you have said yes to", "", "setup.md"},
		{[]string{"FORGE_SETUP_TIMEOUT"}, "30m", into(&s.SetupSeconds, checkSeconds),
			"How long a set-up may run", "", "setup.md#when-it-fails"},
		{[]string{"FORGE_SETUP_CACHE"}, "20g", into(&s.SetupCache, cacheSize),
			"The disk that the results of all set-ups may use", "", "setup.md#the-cache"},
		{[]string{"FORGE_SERVICES"}, "", into(&s.Services, ParseServices),
			"The services beside the sandbox, or all or none, as with --service", "forge asks, if there is a Compose file", "compose.md"},
		{[]string{"FORGE_SERVICES_ACCEPTED"}, "", into(&s.ServicesAccepted, nameList),
			"Digests of the versions of the Compose file's services that you have said yes to", "", "compose.md#what-your-yes-covers"},
		{[]string{"FORGE_ENV"}, "", into(&s.Variables, orNone(nil, variableList)),
			"Variables for the sandbox, as with --env", "", "sandbox.md#variables"},
		{[]string{"FORGE_ENV_FILE"}, "", into(&s.EnvFiles, orNone(nil, nameList)),
			"Files of variables, as with --env-file", "", "sandbox.md#variables"},
		{[]string{"FORGE_COPY"}, "", into(&s.Copies, orNone(nil, nameList)),
			"Ignored files and folders that go in, as with --copy", "", "sandbox.md#ignored-files"},
		{[]string{"FORGE_ALLOW_SECRET"}, "", into(&s.AllowedSecrets, orNone(nil, nameList)),
			"The variables and copied files that may be secrets, as with --allow-secret", "", "sandbox.md#secrets"},
		{[]string{"FORGE_DEVCONTAINER"}, "", into(&s.DevContainer, orNone(None, ParseImage)),
			"The image of a devcontainer.json that you have accepted, or none", "", "tools.md#devcontainerjson"},
		{[]string{"FORGE_BRING"}, "none", into(&s.Bring, model.ParseOwn),
			"Your own instructions, commands and skills for the agent, as with --bring", "", "agents.md#your-own-instructions-commands-and-skills"},

		{[]string{"FORGE_CHECK"}, "", into(&s.Check, orNone("", anyText)),
			"The command that tests a PR, or none, as with --check", "", "unattended.md#checks"},
		{[]string{"FORGE_CHECK_TIMEOUT"}, "30m", into(&s.CheckSeconds, checkSeconds),
			"How long that command may run", "", "unattended.md#checks"},
		{[]string{"FORGE_TESTS"}, "", into(&s.Tests, orNone([]string{None}, testPatterns)),
			"Patterns of further test files, for a PR's proof, or none for no proof", "Each language's conventions", "proof.md#which-files-are-tests"},
		{[]string{"FORGE_JOBS"}, "1", into(&s.Jobs, between(1, 64)),
			"How many jobs run at once, as with --jobs", "", "unattended.md#the-queue"},
		{[]string{"FORGE_NOTIFY"}, Desktop, into(&s.Notify, commandOr(Desktop)),
			"How a job's end, or a detached agent that needs you, is announced: desktop, none or a command, as with --notify", "", "unattended.md#notifications"},

		{[]string{"FORGE_SERVER"}, "", into(&s.Server, orNone(nil, server)),
			"An ssh host that runs the sessions, or none", "This machine", "server.md"},
		{[]string{runtimeKey}, "", into(&s.OCIRuntime, orNone(None, runtimeName)),
			"A stronger runtime for sandboxes, such as runsc", "The engine's", "engines.md#a-stronger-runtime"},
		{[]string{"FORGE_SPARE"}, "true", into(&s.Spare, boolean),
			"Keeps one unused sandbox ready for the next start", "", "performance.md#the-spare-sandbox"},

		{[]string{"FORGE_FORGEJO_URL"}, "", into(&s.ForgeURL, forgeURL),
			"A Forgejo or Gitea of your own, or none", "The bundled forge", "own-forge.md"},
		{[]string{"FORGE_FORGEJO_TOKEN"}, "", into(&s.ForgeToken, ParseKey),
			"Your token for that forge", "", "own-forge.md"},
		{[]string{"FORGE_RUNTIME"}, "docker", into(&s.Kubernetes, isKubernetes),
			"Where sandboxes run: docker, which covers Podman too, or kubernetes", "", "kubernetes.md"},
		{[]string{"FORGE_KUBE_CONTEXT"}, "", into(&s.KubeContext, anyText),
			"The kubeconfig's context", "The current one", "kubernetes.md"},
		{[]string{"FORGE_KUBE_NAMESPACE"}, "forge", into(&s.KubeNamespace, objectName),
			"The namespace of the sandboxes. Keep nothing else in it", "", "kubernetes.md"},
		{[]string{"FORGE_KUBE_RUNTIME_CLASS"}, "", into(&s.KubeRuntimeClass, objectName),
			"A RuntimeClass, such as that of gVisor or Kata", "", "kubernetes.md"},
		{[]string{"FORGE_KUBE_REGISTRY"}, "", into(&s.KubeRegistry, registryPrefix),
			"Where forge pushes its images, and nodes pull them from", "", "kubernetes.md"},
		{[]string{"FORGE_KUBE_WAIT"}, "1m", into(&s.KubeWait, podWait),
			"How long a pod may wait for a node. Raise it for an autoscaler", "", "kubernetes.md"},
	})
}

func (s *Settings) budgetKeys() []Key {
	limit := func(name string, kind budget.Kind, parse func(string) (int64, error), meaning, unset string) Key {
		return Key{[]string{name}, "", func(text string) (err error) {
			if s.Budget == nil {
				s.Budget = budget.Amounts{}
			}
			// Only none lifts a limit. Some programs take 0 for that, and others for "nothing at all".
			s.Budget[kind], err = orNone(0, parse)(strings.ToLower(text))
			return err
		}, meaning, unset, "sessions.md#budgets"}
	}
	return []Key{
		limit("FORGE_TIMEOUT", budget.Time, seconds, "A session's time without this machine's sleep, as with --timeout", "8h when unattended, else none"),
		limit("FORGE_MAX_REQUESTS", budget.Requests, count, "A session's model requests, as with --max-requests", "2000 when unattended, else none"),
		limit("FORGE_MAX_TOKENS", budget.Tokens, count, "A session's tokens, as with --max-tokens", "100m when unattended, else none"),
		limit("FORGE_MAX_POSTS", budget.Posts, count, "A session's PRs, issues, comments, edits and pictures", "500"),
		limit("FORGE_MAX_PUSH", budget.Pushed, size, "The bytes that a session may push or attach", "4g"),
		limit("FORGE_MAX_WORKSPACE", budget.Workspace, size, "The size of a session's workspace", "50g"),
	}
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

// checked is for a setting whose value depends on its source, and so has no field.
func checked(parse func(string) (string, error)) func(string) error { return into(new(string), parse) }
