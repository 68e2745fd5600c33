package review

import (
	"testing"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

func TestVerdictsFollowCommitsThroughTheirTwins(t *testing.T) {
	verdict := func(decision model.Decision, at int64, commit string) *model.Verdict {
		return &model.Verdict{Decision: decision, At: time.Unix(at, 0), Commits: []string{commit}}
	}
	promotion := &model.Promotion{Twins: map[string]string{"plain": "signed"}}
	for opposed, twin := range map[string]string{"plain": "signed", "signed": "plain"} {
		reviews := map[int64]model.Review{1: {Promotion: promotion}, 2: {Verdict: verdict(model.RequestChanges, 1, opposed)}}
		if got := standing(3, withTwins(reviews), []string{twin}); got != (api.Standing{State: api.ChangesRequested, From: 2}) {
			t.Errorf("a PR with the twin of the %s commit stands at %+v", opposed, got)
		}
		if got := standing(3, withTwins(reviews), []string{"other"}); got.Blocked() || len(reviews[2].Verdict.Commits) != 1 {
			t.Errorf("another PR stands at %+v, and the stored verdict has %v", got, reviews[2].Verdict.Commits)
		}
		reviews[3] = model.Review{Verdict: verdict(model.Approve, 2, twin)}
		if got := objections(withTwins(reviews)); len(got) > 0 {
			t.Errorf("an approval of the %s commit leaves %+v", twin, got)
		}
	}
}
