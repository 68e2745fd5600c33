package gateway

import (
	"cmp"
	"fmt"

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
