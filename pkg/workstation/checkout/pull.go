package checkout

import (
	"context"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

func (r Run) readPull(ctx context.Context, scratch *workspace.Scratch, id int64) (delivery, error) {
	work, err := proposal.Examine(ctx, r.Link, scratch, id)
	if err != nil {
		return delivery{}, err
	}
	if !work.IsPull() {
		return delivery{}, problem.New(fmt.Sprintf("#%d is an issue, and has no commits", id), fmt.Sprintf("Read it with `forge review %d`.", id))
	}
	if work.Standing.State != api.Approved {
		r.Console.Notice(fmt.Sprintf("#%d: %s", work.ID, proposal.Standing(work.Item)))
	}
	return delivery{branches: []branch{{name: work.BranchName(), commit: work.HeadID}}, standIns: work.StandIns, warnings: work.Warnings}, nil
}
