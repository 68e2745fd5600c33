package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"forge/pkg/internal/budget"
	"forge/pkg/internal/dialect"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

// maxListed is how many refusals or reads of one sort get an entry each. Those cost an agent nothing,
// so it could fill the disk with them. Later ones are counted.
const maxListed = 1000

// refusal is the gateway's decision against a request. The same value goes to the record and to the agent.
type refusal struct {
	rule   string
	reason string
	remedy string
	status int
}

func refuse(rule, reason, remedy string) *refusal {
	return &refusal{rule: rule, reason: reason, remedy: remedy, status: http.StatusForbidden}
}

func malformed(reason, remedy string) *refusal {
	return &refusal{rule: "malformed", reason: reason, remedy: remedy, status: http.StatusBadRequest}
}

func (r *refusal) Error() string { return "forge: " + r.reason + ". " + r.remedy }

func (r *refusal) writeJSON(w http.ResponseWriter, path string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(dialect.Of(path).Error(r.status, "forge_"+r.rule, r.Error())) // #nosec G705 -- JSON, for the sandbox
}

// deny records why a request failed, and returns what to tell the agent.
func (g *Gateway) deny(kind, target string, err error) *refusal {
	decision, refused := errors.AsType[*refusal](err)
	if exceeded, over := errors.AsType[*budget.Exceeded](err); over {
		decision = refuse("budget", exceeded.Error(), "Stop. Your work is saved.")
	} else if !refused {
		// A failure behind the door is no refusal, and must not count as one on a receipt.
		g.list(store.Event{Kind: record.Failure, Verdict: store.Allow, Target: target, Reason: err.Error()})
		return &refusal{rule: "upstream", reason: err.Error(), remedy: "Try again.", status: http.StatusBadGateway}
	}
	g.list(store.Event{Kind: kind, Verdict: store.Deny, Target: target, Reason: decision.reason, Rule: decision.rule})
	return decision
}

// allow records something that a budget bounds.
func (g *Gateway) allow(event store.Event) {
	event.Session, event.Actor, event.Verdict = g.session.Name, record.Agent, store.Allow
	g.listing.Lock()
	defer g.listing.Unlock()
	g.session.Record(event)
}

// listKey keeps a flood of one sort of event from hiding another.
type listKey struct{ kind, verdict, rule string }

type listCount struct {
	all, unwritten int64
	latest         store.Event
}

// list records something that no budget bounds. Past maxListed, an entry stands for a hundredth of all those before it.
func (g *Gateway) list(event store.Event) {
	event.Session, event.Actor = g.session.Name, record.Agent
	g.listing.Lock()
	defer g.listing.Unlock()
	key := listKey{event.Kind, event.Verdict, event.Rule}
	count := cmp.Or(g.listed[key], &listCount{})
	g.listed[key], count.all, count.unwritten, count.latest = count, count.all+1, count.unwritten+1, event
	if count.all <= maxListed || count.unwritten*100 >= count.all {
		g.writeListed(count)
	}
}

func (g *Gateway) writeListed(count *listCount) {
	event := count.latest
	if count.unwritten > 1 {
		event.Count, event.Reason = count.unwritten, fmt.Sprintf("(and %d more that are not listed) %s", count.unwritten-1, event.Reason)
	}
	if count.unwritten > 0 {
		g.session.Record(event)
	}
	count.unwritten = 0
}

// FinishRecord enters what has been counted and not yet written.
func (g *Gateway) FinishRecord() {
	g.listing.Lock()
	defer g.listing.Unlock()
	for _, count := range g.listed {
		g.writeListed(count)
	}
}
