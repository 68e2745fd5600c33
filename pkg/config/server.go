package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ServerSide holds the settings of a server that a workstation must use in place of its own.
type ServerSide struct {
	OllamaURL   string `json:"ollamaUrl"`
	GitHubToken string `json:"gitHubToken"`
	// OCIRuntime holds unless the workstation names one.
	OCIRuntime string  `json:"ociRuntime"`
	Entries    []Entry `json:"entries"`
}

// isServers picks the settings that name something of the machine where sessions run.
func isServers(entry Entry) bool {
	return slices.ContainsFunc([]string{
		"OLLAMA_", "FORGE_OLLAMA_", "FORGE_BASE_IMAGE", "FORGE_BUILD_NETWORK", "FORGE_FORGEJO_", "FORGE_RUNTIME", "FORGE_KUBE", "FORGE_GITHUB_TOKEN",
		"FORGE_MICROMAMBA_IMAGE", "FORGE_CONDA_CHANNEL",
	}, func(prefix string) bool { return strings.HasPrefix(entry.Key, prefix) })
}

// ServerSide returns what this machine decides when it is a server.
func (l *Loaded) ServerSide() ServerSide {
	side := ServerSide{OllamaURL: l.OllamaURL, GitHubToken: l.GitHubToken, OCIRuntime: l.OCIRuntime}
	for _, entry := range l.Entries {
		if isServers(entry) || (entry.Key == runtimeKey && entry.Value != "") {
			side.Entries = append(side.Entries, entry)
		}
	}
	return side
}

// Adopt applies a server's settings. It returns a notice for each FORGE_ key that was set here to no effect.
func (l *Loaded) Adopt(side ServerSide) (overridden []string) {
	l.Entries = slices.DeleteFunc(l.Entries, func(here Entry) bool {
		there := slices.IndexFunc(side.Entries, func(there Entry) bool { return there.Key == here.Key })
		// Two tokens are shown alike.
		differs := there < 0 || side.Entries[there].Value != here.Value || strings.HasSuffix(here.Key, "_TOKEN")
		if isServers(here) && differs && here.Source != "default" && strings.HasPrefix(here.Key, "FORGE_") {
			overridden = append(overridden, fmt.Sprintf("%s in %s is not sent to %s, which has its own settings", here.Key, here.Source, l.Server))
		}
		return isServers(here) || (here.Key == runtimeKey && here.Value == "" && there >= 0)
	})
	for _, entry := range side.Entries {
		if entry.Key != runtimeKey || l.OCIRuntime == "" {
			entry.Source += fmt.Sprintf(", on %s", l.Server)
			l.Entries = append(l.Entries, entry)
		}
	}
	l.OllamaURL, l.GitHubToken, l.OCIRuntime = side.OllamaURL, side.GitHubToken, cmp.Or(l.OCIRuntime, side.OCIRuntime)
	return overridden
}
