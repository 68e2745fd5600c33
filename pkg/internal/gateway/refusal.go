package gateway

import (
	"errors"
	"fmt"
	"net/http"

	"forge/pkg/internal/budget"
	"forge/pkg/internal/dialect"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

// maxListed is how many refusals and reads of one run get an entry each. Those cost an agent nothing,
// so it could fill the disk with them. Later ones are counted.
const maxListed = 5000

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
		g.list(store.Event{Kind: "failure", Verdict: store.Allow, Target: target, Reason: err.Error()})
		return &refusal{rule: "upstream", reason: err.Error(), remedy: "Try again.", status: http.StatusBadGateway}
	}
	g.list(store.Event{Kind: kind, Verdict: store.Deny, Target: target, Reason: decision.reason, Rule: decision.rule})
	return decision
}

// allow records something that a budget bounds.
func (g *Gateway) allow(event store.Event) {
	event.Session, event.Actor, event.Verdict = g.session.Name, record.Agent, store.Allow
	g.session.Record(event)
}

// list records something that no budget bounds. Past maxListed, an entry stands for a hundredth of all those before it.
func (g *Gateway) list(event store.Event) {
	event.Session, event.Actor = g.session.Name, record.Agent
	g.listing.Lock()
	count := g.listed[event.Verdict]
	count.all, count.unwritten = count.all+1, count.unwritten+1
	due := count.all <= maxListed || count.unwritten*100 >= count.all
	if due && count.unwritten > 1 {
		event.Count, event.Reason = count.unwritten, fmt.Sprintf("%s (and %d more that are not listed)", event.Reason, count.unwritten-1)
	}
	if due {
		count.unwritten = 0
	}
	g.listed[event.Verdict] = count
	g.listing.Unlock()
	if due {
		g.session.Record(event)
	}
}

type listCount struct{ all, unwritten int64 }
