package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"forge/pkg/text/ui"
)

// prepareSigning finds out whether the user signs. If so, it fetches the branches that commits in the PR may have come from:
// a commit that GitHub has would be signed as new if its branch has moved on to a tip that is not here.
func (r *Run) prepareSigning(ctx context.Context, p *plan, baseHeads, pushHeads map[string]string) (err error) {
	if p.signer, err = r.signer(ctx); p.signer == "" {
		return err
	}
	own := map[string]bool{}
	var oldest []string
	for _, commit := range p.Commits {
		own[commit.ID] = true
		if !slices.ContainsFunc(commit.Parents, func(parent string) bool { return own[parent] }) {
			oldest = append(oldest, commit.ID)
		}
	}
	branches, err := r.scratch.RemoteBranchesWith(ctx, oldest)
	for _, branch := range branches {
		err = errors.Join(err, r.fetch(ctx, r.dest.Base, baseHeads[branch]), r.fetch(ctx, p.remote, pushHeads[branch]))
	}
	return err
}

// chooseToSign picks the PR's commits that GitHub lacks, but for the user's signed ones that can stay as they are.
func (r *Run) chooseToSign(ctx context.Context, p *plan) {
	if p.signer == "" {
		return
	}
	p.toSign = map[string]bool{}
	for _, commit := range p.outgoing {
		moves := slices.ContainsFunc(commit.Parents, func(parent string) bool { return p.toSign[parent] })
		if p.isOwn(commit.ID) && (moves || !r.Repo.HasSigned(ctx, commit.ID)) {
			p.toSign[commit.ID] = true
		}
	}
}

// sign turns the plan into one for the signed commits. They exist only in the scratch repository until they are pushed.
func (r *Run) sign(ctx context.Context, p *plan) error {
	// A spinner would draw over the question for a passphrase.
	r.Console.Done()
	r.Console.Notice("signing " + ui.Count(len(p.toSign), "commit"))
	var terminal io.Reader
	if r.Console.Interactive() {
		terminal = r.Console.In
	}
	signed := map[string]string{}
	for i := range p.outgoing {
		commit := &p.outgoing[i]
		if !p.toSign[commit.ID] {
			continue
		}
		for k, parent := range commit.Parents {
			commit.Parents[k] = cmp.Or(signed[parent], parent)
		}
		twin, err := r.scratch.Sign(ctx, commit.ID, commit.Parents, terminal)
		if err != nil {
			return err
		}
		inForge := p.reviewed[commit.ID]
		r.Console.Notice(fmt.Sprintf("%.10s is signed as %.10s", inForge, twin))
		delete(p.reviewed, commit.ID)
		signed[commit.ID], p.reviewed[twin], p.moved[inForge] = twin, inForge, twin
		p.signed = append(p.signed, Signed{ReviewedSHA: inForge, SignedSHA: twin})
		commit.ID = twin
	}
	p.commit = p.outside(p.HeadID)
	// A passphrase can take any time.
	return r.checkUnchanged(ctx, p)
}
