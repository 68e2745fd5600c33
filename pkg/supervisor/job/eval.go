package job

import (
	"cmp"
	"context"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
)

// withoutAnswers closes each way by which the later state of a project could reach an agent that is to redo one of its commits:
// a registry or GitHub may have it published, and the user's ignored files may have it built.
func withoutAnswers(launch api.Launch) api.Launch {
	launch.Egress, launch.GitHub = grant.Policy{Approval: grant.Deny}, model.GitHubAccess{}
	launch.Copies, launch.SecretFiles, launch.Given.Files, launch.Given.SecretFiles = nil, nil, nil, nil
	return launch
}

// redo gives the agent its one turn on a task of `forge eval`. Whatever it leaves is graded, unless the fault was not its own.
func (r *run) redo(ctx context.Context) (model.Step, error) {
	launch := withoutAnswers(r.launch())
	launch.Turn.Apart = model.ApartForEval
	began := time.Now()
	ended, err := r.turn(ctx, r.job.Name, launch, &r.job.From)
	if err != nil {
		return finished, err
	}
	took := ended.EndedAt.Round(0).Sub(ended.RunAt)
	if !r.recovered {
		took = min(took, time.Since(began)) // That clock stands still while the machine sleeps.
	}
	r.job.Begun, r.job.Grade.Seconds = true, int64(took.Round(time.Second).Seconds())
	isKilled := ended.ExitCode == nil && ended.Limit == ""
	if failure := r.failureOf(ended, "the agent"); failure != nil && (ended.Outage != "" || isKilled || (r.recovered && ended.Limit == "")) {
		return finished, failure
	}
	if ended.Workspace == model.WorkspaceUnsaved {
		return finished, problem.New("the agent's work could not be saved: "+ended.SaveError, "See `forge logs "+ended.Name+"`.")
	}
	return model.Grading, nil
}

func (r *run) grade(ctx context.Context) (model.Step, error) {
	ended, err := r.Store.Session(r.job.Name)
	if err != nil {
		return finished, err
	}
	if err := r.Audit.Flush(); err != nil {
		return finished, err
	}
	tokens, err := r.Store.Tokens([]string{ended.Name})
	if err != nil {
		return finished, err
	}
	grade := model.Grade{Model: ended.Model, Tokens: tokens[ended.Name], Seconds: r.job.Grade.Seconds}
	work := r.job.From
	// A checkpoint's tree is that of the agent's files, committed or not.
	work.Fork, work.Commit = work.Commit, cmp.Or(ended.Checkpoint.Commit, ended.Checkpoint.Head, work.Commit)
	if work.Commit == work.Fork {
		grade.Detail = "the agent changed nothing"
	} else if grade.Solved, grade.Detail, err = r.Sessions.Checker.Grade(
		ctx, r.caller(), r.order.Images, r.checkSpec(), work, ended.Name, *r.target().Redo,
	); err != nil {
		return finished, problem.Wrap(err, "cannot run the commit's tests", cmp.Or(problem.From(err).Remedy, "Run the same `forge eval` again."))
	}
	if failure := r.failureOf(ended, "the agent"); failure != nil && !grade.Solved {
		grade.Detail += "; " + problem.From(failure).Cause
	}
	r.job.Grade = grade
	return finished, nil
}
