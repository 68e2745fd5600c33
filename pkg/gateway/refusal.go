package gateway

import (
	"errors"
	"net/http"

	"forge/pkg/gateway/dialect"
	"forge/pkg/gateway/refusal"
)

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
