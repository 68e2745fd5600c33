package store

import (
	"cmp"
	"fmt"
	"strings"
)

// Run is what a session ran. A resumed session may have had several.
type Run struct {
	Agent string `json:"agent"`
	Model string `json:"model"`
	Image string `json:"image"`
}

// Receipt is the supervisor's account of the session that made an item.
type Receipt struct {
	Session string `json:"session"`
	Runs    []Run  `json:"runs"`
	// Models are those that requests really went to.
	Models       []string `json:"models"`
	Requests     int64    `json:"requests"`
	InputTokens  int64    `json:"inputTokens"`
	OutputTokens int64    `json:"outputTokens"`
	Grants       []string `json:"grants"`
	Refusals     []string `json:"refusals"`
	Limit        string   `json:"limit,omitempty"`
}

// Lines lays the receipt out for a person.
func (r Receipt) Lines() []string {
	var lines []string
	row := func(label, text string) { lines = append(lines, fmt.Sprintf("%-9s %s", label, cmp.Or(text, "none"))) }
	row("session", r.Session)
	for _, run := range r.Runs {
		row("agent", run.Agent)
		row("model", run.Model)
		row("image", run.Image)
	}
	row("asked", strings.Join(r.Models, ", "))
	row("tokens", fmt.Sprintf("%d in, %d out; requests: %d", r.InputTokens, r.OutputTokens, r.Requests))
	row("grants", strings.Join(r.Grants, ", "))
	row("refusals", strings.Join(r.Refusals, ", "))
	if r.Limit != "" {
		row("ended at", r.Limit)
	}
	return lines
}
