package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"forge/pkg/gateway/dialect"
	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
)

// maxListed is how many refusals or reads of one sort get an entry each. Those cost an agent nothing,
// so it could fill the disk with them. Later ones are counted.
const maxListed = 1000

// allow records something that a budget bounds.
func (g *Gateway) allow(event model.Event) {
	event.Session, event.Actor, event.Verdict = g.session.Name, model.ByAgent, model.Allow
	g.listing.Lock()
	defer g.listing.Unlock()
	g.session.Record(event)
}

// listKey keeps a flood of one sort of event from hiding another.
type listKey struct{ kind, verdict, rule string }

type listCount struct {
	all, unwritten int64
	latest         model.Event
}

// list records something that no budget bounds. Past maxListed, an entry stands for a hundredth of all those before it.
func (g *Gateway) list(event model.Event) {
	event.Session, event.Actor = g.session.Name, model.ByAgent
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

// gitHubRequests counts in the record's own tally, which outlasts a tunnel.
func (g *Gateway) gitHubRequests() int64 {
	g.listing.Lock()
	defer g.listing.Unlock()
	if count := g.listed[listKey{model.EventRead, model.Allow, gitHubRule}]; count != nil {
		return count.all
	}
	return 0
}

func malformed(reason, remedy string) *refusal.Refusal {
	return refusal.New("malformed", reason, remedy).WithStatus(http.StatusBadRequest)
}

// writeRefusal answers in the dialect of a model's route, so that the client shows the words.
func writeRefusal(w http.ResponseWriter, path string, refused *refusal.Refusal) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refused.Status)
	_, _ = w.Write(dialect.Of(path).Error(refused.Status, "forge_"+refused.Rule, refused.Error())) // #nosec G705 -- JSON, for the sandbox
}

// deny records why a request failed, and returns what to tell the agent.
func (g *Gateway) deny(kind, target string, err error) *refusal.Refusal {
	refused, isRefusal := errors.AsType[*refusal.Refusal](err)
	if exceeded, over := errors.AsType[*Exceeded](err); over {
		refused = refusal.New("budget", exceeded.Error(), "Stop. Your work is saved.")
	} else if !isRefusal {
		g.list(refusal.Failure(target, err.Error()))
		return refusal.Upstream(err)
	}
	g.list(refused.Event(kind, target))
	return refused
}

// denyInText answers git or gh, which print the body of an error.
func (g *Gateway) denyInText(w http.ResponseWriter, r *http.Request, kind string, err error) {
	refused := g.deny(kind, r.Method+" "+r.URL.Path, err)
	http.Error(w, refused.Error(), refused.Status)
}
