// Package refusal defines a door's decision against a request. The same value goes to the record and to the agent.
package refusal

import (
	"net/http"
	"strings"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// Refusal says which rule a request broke, and what the agent can do.
type Refusal struct {
	Rule, Reason, Remedy string
	Status               int
	// Wanted, if it has a kind, is the grant that would allow the request.
	Wanted grant.Grant
}

// New forbids a request.
func New(rule, reason, remedy string) *Refusal {
	return &Refusal{Rule: rule, Reason: reason, Remedy: remedy, Status: http.StatusForbidden}
}

// WithStatus changes the status that the agent gets, and returns r.
func (r *Refusal) WithStatus(status int) *Refusal {
	r.Status = status
	return r
}

func (r *Refusal) Error() string { return strings.TrimSpace("forge: " + r.Reason + ". " + r.Remedy) }

// Event is the refusal's entry in the record.
func (r *Refusal) Event(kind, target string) model.Event {
	event := model.Event{Kind: kind, Verdict: model.Deny, Target: target, Reason: r.Reason, Rule: r.Rule}
	if r.Wanted.Kind != "" {
		event.Grant = r.Wanted.String()
	}
	return event
}

// Upstream is the answer when something behind a door has failed.
func Upstream(err error) *Refusal {
	return New("upstream", err.Error(), "Try again.").WithStatus(http.StatusBadGateway)
}

// Failure is the entry for such a failure. It is no denial, and must not count as one on a receipt.
func Failure(target, reason string) model.Event {
	return model.Event{Kind: model.EventFailure, Verdict: model.Allow, Target: target, Reason: reason}
}
