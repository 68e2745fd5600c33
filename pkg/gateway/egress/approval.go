package egress

import (
	"context"
	"fmt"
	"slices"

	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const maxQuestions = 32

// Questions returns the grants that the user has been asked for.
func (d *Door) Questions() []grant.Grant {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.questions)
}

// isOpenQuestion is false for a private address, which the user must grant without being asked.
func isOpenQuestion(policy grant.Policy, wanted grant.Grant) bool {
	return policy.Approval == grant.Manual && !wanted.IsPrivate() && !policy.Denies(wanted) && !policy.Has(wanted)
}

// await returns nil once the policy has changed since it was read, so that the request is worth deciding again.
// If the user is not to be asked, it refuses. The question stays open if the client gives up, since it may retry.
func (d *Door) await(ctx context.Context, wanted grant.Grant, what string, changed <-chan struct{}) error {
	policy, asked, full := d.ask(wanted)
	if asked && d.session.Asked != nil {
		d.session.Asked()
	}
	if asked {
		d.record.Sample(model.Event{Kind: model.EventQuestion, Verdict: model.Deny, Target: what, Reason: "held until you answer", Grant: wanted.String()})
	}
	switch {
	case isClosed(changed):
		return nil
	case d.open.Err() != nil:
		return refusal.New("ended", "the session is ending", "")
	case policy.Denies(wanted):
		return refusal.New("denied", "the user has said no to "+wanted.String(), "Do without it.")
	case full:
		return d.refuseWithout(wanted, "questions", fmt.Sprintf("%d requests already wait for the user", maxQuestions))
	case !isOpenQuestion(policy, wanted):
		return d.refuseWithout(wanted, "grant", "this needs the grant "+wanted.String())
	}
	if d.session.Holding != nil {
		defer d.session.Holding(asked)()
	}
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return d.refuseWithout(wanted, "unanswered", "the user did not answer in time")
	}
}

func (d *Door) ask(wanted grant.Grant) (policy grant.Policy, asked, full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !isOpenQuestion(d.policy, wanted) || slices.Contains(d.questions, wanted) {
		return d.policy, false, false
	}
	if len(d.questions) >= maxQuestions {
		return d.policy, false, true
	}
	d.questions = append(d.questions, wanted)
	return d.policy, true, false
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
