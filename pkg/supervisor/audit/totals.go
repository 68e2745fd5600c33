package audit

import (
	"fmt"
	"slices"
	"time"

	"forge/pkg/model/budget"
	"forge/pkg/supervisor/store"
)

// How many models, and how many hosts or packages, a receipt names.
const (
	maxModels    = 20
	maxOnReceipt = 100
)

// Used returns what a session has spent of its budget since a time.
func (b *Book) Used(session string, since time.Time) (budget.Amounts, error) {
	if err := b.Flush(); err != nil {
		return nil, err
	}
	tallies, err := b.store.Tallies(session, since)
	used := budget.Amounts{}
	for _, t := range tallies {
		allowed := t.Verdict == store.Allow
		switch {
		case t.Kind == Model && allowed:
			used[budget.Requests], used[budget.Tokens] = t.Count, t.InputTokens+t.OutputTokens
		case t.Kind == Push:
			used[budget.Pushed] += t.Bytes
		case t.Kind == Checkpoint && allowed:
			used[budget.CheckpointRefs], used[budget.CheckpointBytes] = t.Count, t.Bytes
		case allowed && (t.Kind == PR || t.Kind == Issue || t.Kind == Comment || t.Kind == Edit):
			used[budget.Posts] += t.Count
		}
	}
	return used, err
}

// Receipt sums up a session for whoever reviews its work. The agent has chosen no words in it but the names of hosts and packages.
func (b *Book) Receipt(session store.Session) (store.Receipt, error) {
	if err := b.Flush(); err != nil {
		return store.Receipt{}, err
	}
	tallies, err := b.store.Tallies(session.Name, session.StartedAt)
	receipt := store.Receipt{Session: session.Name, Runs: session.Runs, Grants: session.Grants, Limit: session.Limit}
	if err == nil {
		receipt.Models, _, err = b.store.Targets(session.Name, Model, maxModels)
	}
	if err == nil {
		receipt.Hosts, receipt.HostCount, err = b.store.Targets(session.Name, Host, maxOnReceipt)
	}
	if err == nil {
		receipt.Packages, receipt.PackageCount, err = b.store.Targets(session.Name, Package, maxOnReceipt)
	}
	for _, t := range tallies {
		if t.Verdict == store.Deny && !slices.Contains([]string{Limit, Review, Grant, Question, Job, Check}, t.Kind) {
			receipt.Refusals = append(receipt.Refusals, fmt.Sprintf("%d %s", t.Count, t.Kind))
		} else if t.Kind == Model {
			receipt.Requests, receipt.InputTokens, receipt.OutputTokens = t.Count, t.InputTokens, t.OutputTokens
		}
	}
	return receipt, err
}
