package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/text/usertext"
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
	Models      []string `json:"models"`
	Requests    int64    `json:"requests"`
	InputTokens int64    `json:"inputTokens"`
	// CachedTokens is the part of InputTokens that the server read from its cache.
	CachedTokens int64    `json:"cachedTokens"`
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
	// New is nil if the packages have not been compared with the lockfiles.
	New *NewPackages `json:"newPackages,omitempty"`
}

// MaxNewPackages is how many packages a receipt names to a person.
const MaxNewPackages = 10

// NewPackages are those that a session fetched, and that no lockfile of the commit that it began from has in that version.
type NewPackages struct {
	// Names are the first MaxNewPackages.
	Names []string `json:"names"`
	Count int      `json:"count"`
}

// fetched counts the packages, and returns the first of those that are worth naming, with their number.
func (r Receipt) fetched() (summary string, names []string, count int) {
	summary = usertext.Count(r.PackageCount, "package")
	switch {
	case r.New == nil:
		return summary, r.Packages[:min(MaxNewPackages, len(r.Packages))], r.PackageCount
	case r.New.Count == 0:
		return summary + ", none new to the base's lockfiles", nil, 0
	}
	return fmt.Sprintf("%s, %d new to the base's lockfiles", summary, r.New.Count), r.New.Names, r.New.Count
}

func (r Receipt) cachedNote() string {
	return Tokens{Input: r.InputTokens, Cached: r.CachedTokens}.CachedNote()
}

// Brief gives the gist in at most four short lines.
func (r Receipt) Brief() []string {
	var runs, lines, notable []string
	for _, run := range r.Runs {
		name := run.Agent
		if run.Model != "" {
			name += " with " + run.Model
		}
		if !slices.Contains(runs, name) {
			runs = append(runs, name)
		}
	}
	if len(runs) > 0 {
		lines = append(lines, firstOf(runs, len(runs)))
	}
	lines = append(lines, fmt.Sprintf("%d tokens in%s and %d out, in %s",
		r.InputTokens, r.cachedNote(), r.OutputTokens, usertext.Count(int(r.Requests), "request")))
	for _, list := range []struct {
		label string
		names []string
	}{{"grants", r.Grants}, {"secrets", r.Secrets}, {"refused", r.Refusals}} {
		if len(list.names) > 0 {
			notable = append(notable, list.label+": "+firstOf(list.names, len(list.names)))
		}
	}
	if r.Limit != "" {
		notable = append(notable, "ended at "+r.Limit)
	}
	if len(notable) > 0 {
		lines = append(lines, strings.Join(notable, "; "))
	}
	if r.PackageCount > 0 {
		summary, names, count := r.fetched()
		if count > 0 {
			summary += ": " + firstOf(names, count)
		}
		lines = append(lines, "fetched "+summary)
	}
	return lines
}

// firstOf names the first few of count things.
func firstOf(names []string, count int) string {
	shown := names[:min(3, len(names))]
	if count > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), count-len(shown))
	}
	return strings.Join(shown, ", ")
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
	row("tokens", fmt.Sprintf("%d in%s, %d out; requests: %d", r.InputTokens, r.cachedNote(), r.OutputTokens, r.Requests))
	row("grants", strings.Join(r.Grants, ", "))
	lines = append(lines, listed("secrets", r.Secrets, 0)...)
	lines = append(lines, listed("reached", r.Hosts, r.HostCount)...)
	if r.PackageCount > 0 {
		summary, names, count := r.fetched()
		row("fetched", summary+"; forge logs "+r.Session+" lists them all")
		lines = append(lines, listed("", names, count)...)
	}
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
