//go:build linux

package guest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

const (
	// startTimeout is how long a program gets to show that it reads pasted text, before it is taken for one that does not.
	startTimeout = 15 * time.Second
	// drawDelay lets a program finish drawing. An Enter that comes with the text would be read as part of the paste.
	drawDelay = time.Second
)

func fetchMessages(ctx context.Context, query string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, guestapi.DoorURL+guestapi.MessagesPath+query, nil)
	if err != nil {
		return "", err
	}
	reply, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return "", errors.Join(err, errors.New(reply.Status))
	}
	return string(text), nil
}

// messageHook runs after each of Claude Code's tool calls, and adds the user's new messages to the result.
func messageHook(stdin io.Reader, stdout io.Writer) error {
	var call struct {
		Event    string `json:"hook_event_name"`
		Subagent string `json:"agent_id"`
	}
	if err := json.NewDecoder(stdin).Decode(&call); err != nil || call.Subagent != "" {
		return err
	}
	text, err := fetchMessages(context.Background(), "")
	if text == "" {
		return err
	}
	var answer struct {
		Output struct {
			Event   string `json:"hookEventName"`
			Context string `json:"additionalContext"`
		} `json:"hookSpecificOutput"`
	}
	answer.Output.Event, answer.Output.Context = call.Event, text
	return json.NewEncoder(stdout).Encode(answer)
}

// typeMessage pastes a message, once the program is ready for one.
func (p *process) typeMessage(_ context.Context, _ *wire.Conn, typing guestapi.Typing) (wire.None, error) {
	if p.terminal == nil {
		return wire.None{}, errors.New("the agent has no terminal")
	}
	for !p.output.takesPaste() && time.Since(p.started) < startTimeout {
		time.Sleep(50 * time.Millisecond)
	}
	if time.Since(p.started) < startTimeout {
		time.Sleep(drawDelay)
	}
	text := strings.NewReplacer("\n", " ", "\t", " ").Replace(typing.Text)
	if p.output.takesPaste() {
		text = "\x1b[200~" + typing.Text + "\x1b[201~"
	}
	p.typing.Lock()
	defer p.typing.Unlock()
	_, err := io.WriteString(p.terminal, text)
	if err == nil {
		time.Sleep(drawDelay / 2)
		_, err = io.WriteString(p.terminal, "\r")
	}
	return wire.None{}, err
}

func (o *output) takesPaste() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.screen.Modes.TakesPaste()
}
