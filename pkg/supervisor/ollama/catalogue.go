package ollama

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/pkg/text/problem"
)

// Installed is one of the user's models. Its JSON is what `forge models --json` prints.
type Installed struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	Tools  bool   `json:"tools"`
	Remote bool   `json:"remote"`
	// Context is the most that it was trained for, or 0 if that is not known.
	Context int    `json:"context"`
	Usable  bool   `json:"usable"`
	Reason  string `json:"reason"`
}

// Catalogue lists the installed models, and whether each can drive an agent. It leaves out those that forge derived.
func Catalogue(ctx context.Context, address string) ([]Installed, error) {
	client, done := connect(address, timeout)
	defer done()
	installed, err := list(ctx, client, address)
	if err != nil {
		return nil, err
	}
	var catalogue []Installed
	for _, listed := range installed {
		if strings.HasPrefix(listed.Name, derivedPrefix) {
			continue
		}
		entry := Installed{Name: listed.Name, Size: listed.Size}
		details, err := show(ctx, client, listed)
		if err == nil {
			entry.Context, _ = windows(details)
			entry.Tools = slices.Contains(details.Capabilities, model.CapabilityTools)
		}
		entry.Remote = errors.Is(err, errRemote)
		switch {
		case entry.Remote:
			entry.Reason = "it runs on another host"
		case err != nil:
			entry.Reason = err.Error()
		case !entry.Tools:
			entry.Reason = "it does not support tools"
		case entry.Context > 0 && entry.Context < SmallWindow:
			entry.Usable, entry.Reason = true, "its context is small for an agent"
		default:
			entry.Usable = true
		}
		catalogue = append(catalogue, entry)
	}
	return catalogue, nil
}

// OfferToPull asks whether to download a missing model, and does so. It reports false if the answer was not yes.
func OfferToPull(ctx context.Context, address, name string, user User) (bool, error) {
	if yes, _, err := user.Confirm(ctx, fmt.Sprintf("Ollama has no model called %s. Download it?", name)); !yes {
		return false, err
	}
	client, done := connect(address, 0)
	defer done()
	err := client.Pull(ctx, &api.PullRequest{Model: name}, func(progress api.ProgressResponse) error {
		if progress.Total > 0 {
			progress.Status += fmt.Sprintf(" %d%%", 100*progress.Completed/progress.Total)
		}
		user.Progress(name + ": " + progress.Status)
		return nil
	})
	if err != nil {
		return false, problem.Wrap(err, "Ollama cannot pull "+name, "Check the name, and Ollama's own network and disk.")
	}
	return true, nil
}
