package config

import (
	"errors"
	"strings"
	"time"

	"github.com/distribution/reference"
)

// Services are those that the user already runs.
type Services struct {
	// ForgeURL is empty for the bundled forge.
	ForgeURL, ForgeToken string

	Kubernetes bool
	// KubeContext is empty for the kubeconfig's current one.
	KubeContext, KubeNamespace, KubeRuntimeClass, KubeRegistry string
	KubeWait                                                   time.Duration
}

func (s *Settings) serviceKeys() []key {
	return []key{
		{[]string{"FORGE_FORGEJO_URL"}, "", into(&s.ForgeURL, forgeURL), About{
			Meaning: "A Forgejo or Gitea of your own, or none", Unset: "The bundled forge", Page: "own-forge.md",
		}},
		{[]string{"FORGE_FORGEJO_TOKEN"}, "", into(&s.ForgeToken, apiKey), About{
			Meaning: "Your token for that forge", Page: "own-forge.md",
		}},
		{[]string{"FORGE_RUNTIME"}, "docker", into(&s.Kubernetes, isKubernetes), About{
			Meaning: "Where sandboxes run: docker, which covers Podman too, or kubernetes", Page: "kubernetes.md",
		}},
		{[]string{"FORGE_KUBE_CONTEXT"}, "", func(text string) error { s.KubeContext = text; return nil }, About{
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
	}
}

func serviceWarnings(entries []Entry) []string {
	_, hasURL := firstSet(entries, []string{"FORGE_FORGEJO_URL"})
	if token, isSet := firstSet(entries, []string{"FORGE_FORGEJO_TOKEN"}); isSet && !hasURL {
		return []string{"FORGE_FORGEJO_TOKEN in " + token.Source + " has no effect: FORGE_FORGEJO_URL is not set"}
	}
	return nil
}

// forgeURL takes the address of the forge's first page, or of its API. None means the bundled forge.
func forgeURL(text string) (string, error) {
	if strings.EqualFold(text, None) {
		return "", nil
	}
	return apiURL(strings.TrimSuffix(strings.TrimRight(text, "/"), "/api/v1"))
}

func isKubernetes(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "docker", "podman":
		return false, nil
	case "kubernetes":
		return true, nil
	}
	return false, errors.New("docker, which covers Podman too, or kubernetes")
}

func objectName(text string) (string, error) {
	if len(text) > 63 || !hostNamePattern.MatchString(text) {
		return "", errors.New("a Kubernetes name: up to 63 lower-case letters, digits and hyphens")
	}
	return text, nil
}

// registryPrefix needs its host spelt out. Without one, a node would pull from whoever has that name on Docker Hub.
func registryPrefix(text string) (string, error) {
	text = strings.TrimRight(text, "/")
	if _, err := reference.ParseNamed(text + "/a/b"); err != nil {
		return "", errors.New("a registry's host and a path, such as registry.example.com/team")
	}
	return text, nil
}

func podWait(text string) (time.Duration, error) {
	if wait, err := time.ParseDuration(text); err == nil && wait >= 0 && wait <= 24*time.Hour {
		return wait, nil
	}
	return 0, errors.New("a time of up to 24h, such as 30s or 10m")
}
