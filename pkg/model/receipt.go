package model

import (
	"cmp"
	"fmt"
	"slices"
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
	// Secrets names the variables and the files that the user let in although they look like secrets.
	Secrets []string `json:"secrets,omitempty"`
	// Hosts and Packages are the first of those that it reached and fetched.
	Hosts        []string `json:"hosts"`
	HostCount    int      `json:"hostCount"`
	Packages     []string `json:"packages"`
	PackageCount int      `json:"packageCount"`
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
	lines = append(lines, listed("secrets", r.Secrets, 0)...)
	lines = append(lines, listed("reached", r.Hosts, r.HostCount)...)
	lines = append(lines, listed("fetched", r.Packages, r.PackageCount)...)
	row("refusals", strings.Join(r.Refusals, ", "))
	if r.Limit != "" {
		row("ended at", r.Limit)
	}
	return lines
}

// listed fills lines with names. It gives none for an empty list.
func listed(label string, names []string, count int) []string {
	const width = 100
	if count > len(names) {
		names = append(slices.Clip(names), fmt.Sprintf("and %d more, which forge logs lists", count-len(names)))
	}
	var lines []string
	for _, name := range names {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(name) < width {
			lines[last] += ", " + name
		} else {
			lines, label = append(lines, fmt.Sprintf("%-9s %s", label, name)), ""
		}
	}
	return lines
}
