package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const (
	// DefaultWindow is what Ollama recommends for agents.
	DefaultWindow = 64 << 10
	// SmallWindow is less than Claude Code's first prompt and a little work.
	SmallWindow = 32 << 10
	// derivedPrefix starts the name of every model that forge makes.
	derivedPrefix = "forge/"
)

// User is whoever started the session.
type User interface {
	Notice(text string)
	Progress(text string)
	// Confirm asks a question. asked is false if there is no terminal.
	Confirm(ctx context.Context, question string) (yes, asked bool, err error)
}

// Memory is what has been learnt about one server. Only loading a model shows its context, and that can take minutes.
type Memory struct {
	// Served holds the context that each model, by its digest, was last loaded with.
	Served map[string]int `json:"served"`
	// Widen is the user's answer to whether a model may be given more context, once they have been asked.
	Widen *bool `json:"widen"`
}

// Fit is a model as a session will run it.
type Fit struct {
	// Runs is the chosen model, or the one derived from it.
	Runs string
	// Window is its context in tokens, or 0 if the server does not say.
	Window int
	// Digest is set if Window rests on the server's default, which may have changed since it was seen.
	Digest string
	// Vision says that it takes images.
	Vision bool
}

var fixedWindow = pattern.Lazy(`(?m)^num_ctx\s+(\d+)\s*$`)

// windows returns the context that a model was trained for, and the one that its own parameters fix. Either may be 0.
func windows(details *api.ShowResponse) (trained, fixed int) {
	if length, known := details.ModelInfo[fmt.Sprint(details.ModelInfo["general.architecture"], ".context_length")].(float64); known {
		trained = int(length)
	}
	if match := fixedWindow().FindStringSubmatch(details.Parameters); match != nil {
		fixed, _ = strconv.Atoi(match[1])
	}
	return trained, min(fixed, cmp.Or(trained, fixed))
}

var unsafeInName = pattern.Lazy(`[^a-z0-9_.]+`)

// derivedName holds the parent's digest, so that a model which is pulled again gets a new one.
func derivedName(parent api.ListModelResponse, window int) string {
	name := unsafeInName().ReplaceAllString(strings.ToLower(strings.TrimSuffix(parent.Name, defaultTag)), "-")
	return fmt.Sprintf("%s%.70s:%d-%.12s", derivedPrefix, name, window, parent.Digest)
}

// Widen sees that a model is served with enough context. Ollama cuts a longer prompt in silence, and no dialect
// but its own can ask for more, so this derives a model that has more. wanted is 0 for the default, which needs consent.
func Widen(ctx context.Context, address, name string, wanted int, memory *Memory, user User) (Fit, error) {
	client, done := connect(address, 0)
	defer done()
	installed, err := client.List(ctx)
	if err != nil {
		return Fit{}, err
	}
	parent, _ := find(installed.Models, name)
	details, err := client.Show(ctx, &api.ShowRequest{Model: name})
	if err != nil {
		return Fit{}, err
	}
	trained, fixed := windows(details)
	enough := cmp.Or(wanted, DefaultWindow)
	enough = min(enough, cmp.Or(trained, enough))
	vision := slices.Contains(details.Capabilities, model.CapabilityVision)
	plain := Fit{Runs: name, Window: fixed, Vision: vision}
	derived := Fit{Runs: derivedName(parent, enough), Window: enough, Vision: vision}
	if fixed == 0 {
		plain.Window, plain.Digest = memory.Served[parent.Digest], parent.Digest
	}
	if plain.Window >= enough {
		return plain, nil
	}
	if _, exists := find(installed.Models, derived.Runs); exists {
		return derived, nil
	}
	if fixed == 0 && (plain.Window == 0 || memory.Widen == nil || *memory.Widen) {
		user.Progress("loading " + name + " to see how much context it gets")
		if plain.Window, err = Load(ctx, address, name); err != nil {
			return Fit{}, err
		}
		memory.Served[parent.Digest] = plain.Window
		if plain.Window == 0 || plain.Window >= enough {
			return plain, nil
		}
	}
	if agreed, err := consent(ctx, plain, derived, wanted != 0, memory, user); !agreed {
		return plain, err
	}
	return derived, derive(ctx, client, installed.Models, name, derived)
}

func consent(ctx context.Context, plain, derived Fit, chosen bool, memory *Memory, user User) (bool, error) {
	small := fmt.Sprintf("Ollama serves %s with %d tokens of context, and cuts longer prompts", plain.Runs, plain.Window)
	if !chosen && memory.Widen == nil {
		yes, asked, err := user.Confirm(ctx, fmt.Sprintf("%s. Give it %d, which takes more memory?", small, derived.Window))
		if err != nil {
			return false, err
		}
		if asked {
			memory.Widen = &yes
		}
	}
	if !chosen && memory.Widen != nil && !*memory.Widen {
		user.Notice(fmt.Sprintf("%s. `forge config set FORGE_MODEL_CONTEXT %d` gives it more", small, derived.Window))
		return false, nil
	}
	user.Notice(fmt.Sprintf("%s. Making %s, which has %d and takes more memory; FORGE_MODEL_CONTEXT sets the size", small, derived.Runs, derived.Window))
	return true, nil
}

func derive(ctx context.Context, client *api.Client, installed []api.ListModelResponse, parent string, derived Fit) error {
	request := &api.CreateRequest{Model: derived.Runs, From: parent, Parameters: map[string]any{"num_ctx": derived.Window}}
	if err := client.Create(ctx, request, func(api.ProgressResponse) error { return nil }); err != nil {
		return problem.Wrap(err, "Ollama cannot derive a model with more context from "+parent,
			"Start Ollama with OLLAMA_CONTEXT_LENGTH=65536 instead.")
	}
	// One that was derived from an earlier pull keeps that pull's weights on disk.
	family := derived.Runs[:strings.LastIndex(derived.Runs, "-")+1]
	for _, old := range installed {
		if strings.HasPrefix(old.Name, family) {
			_ = client.Delete(ctx, &api.DeleteRequest{Model: old.Name})
		}
	}
	return nil
}

// Load has Ollama load a model, and returns the context that it got, or 0 if the server does not say.
func Load(ctx context.Context, address, name string) (int, error) {
	client, done := connect(address, 0)
	defer done()
	err := client.Generate(ctx, &api.GenerateRequest{Model: name}, func(api.GenerateResponse) error { return nil })
	// A model that only embeds is refused, and so is this route on a server that only resembles Ollama.
	if status, refused := errors.AsType[api.StatusError](err); refused && status.StatusCode >= http.StatusInternalServerError {
		return 0, problem.Wrap(err, "Ollama cannot load "+name, "Free some memory, or choose a smaller model with --model.")
	}
	running, err := client.ListRunning(ctx)
	if err != nil {
		return 0, ctx.Err()
	}
	for _, loaded := range running.Models {
		if SameModel(loaded.Name, name) {
			return loaded.ContextLength, nil
		}
	}
	return 0, nil
}
