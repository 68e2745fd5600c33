package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/modelserver"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/issueref"
	"forge/pkg/text/problem"
)

// maxInterruptions bounds the turns that are given again because forge or the engine, and not the agent, may have failed.
const maxInterruptions = 3

func (r *run) turnID() string { return fmt.Sprintf("%d.%d", r.job.ID, r.job.Turn) }

// baseLaunch is the order's for this job. If the user has resumed the session in another environment since, that stays.
func (r *run) baseLaunch() api.Launch {
	launch := r.order.LaunchFor(r.target())
	if session, _ := r.Store.Session(r.job.Name); r.job.Begun && session.RunAt.After(r.job.QueuedAt) {
		if r.order.SetupSources == nil {
			// Without the user's mirrors, a set-up would ask public registries for private names.
			session.Setup = launch.Setup
		}
		launch = launch.In(api.Sandbox{
			Environment: session.Environment, Limits: session.Limits, Given: stillWanted(launch.Given, session.Environment),
		})
	}
	return launch
}

// stillWanted leaves out what an environment no longer asks for. An order keeps its files as one stream, so they go together.
func stillWanted(given model.Given, by model.Environment) model.Given {
	given.Secrets = slices.DeleteFunc(slices.Clone(given.Secrets), func(variable string) bool {
		return !slices.Contains(by.SecretNames, model.VariableName(variable))
	})
	dropsAny := func(paths, wanted []string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return !slices.Contains(wanted, path) })
	}
	if dropsAny(given.Files, by.Copies) || dropsAny(given.SecretFiles, by.SecretFiles) {
		given.Files, given.SecretFiles = nil, nil
	}
	return given
}

// launch returns the order's launch for the present turn. A program with no model keeps its command, and reads the prompt as its input.
func (r *run) launch() api.Launch {
	launch := r.baseLaunch()
	launch.Detached, launch.Turn = true, api.Turn{ID: r.turnID(), Input: r.job.Prompt}
	launch.Model = cmp.Or(r.job.Model, launch.Model)
	if r.job.Attempts > 0 {
		launch.Turn.Apart = model.ApartAsAttempt
	}
	if launch.Program.NeedsModel {
		launch.Task = new(r.job.Prompt)
	} else if len(launch.Args) == 0 {
		launch.Task = new(r.target().Task)
	}
	return launch
}

// turn runs an agent to its end, or waits for the run that an earlier supervisor began. With from, the session is new.
func (r *run) turn(ctx context.Context, name string, launch api.Launch, from *model.BaseCommit) (model.Session, error) {
	current, err := r.Store.Session(name)
	if err != nil {
		return current, err
	}
	if current.Turn != launch.Turn.ID || current.State == model.Starting {
		awaitModel(ctx, launch)
		if from == nil {
			_, err = r.Sessions.Resume(ctx, r.caller(), r.order.Images, api.ResumeRequest{Launch: launch, Session: name})
		} else {
			start := r.order.StartRequest
			start.Launch, start.Name, start.From = launch, name, from
			_, err = r.Sessions.Start(ctx, r.caller(), r.order.Images, r.job.Slug, start)
		}
	}
	if err != nil {
		return model.Session{}, err
	}
	return r.Sessions.Await(ctx, name)
}

// awaitModel gives a model server that is restarting a moment. The start itself reports one that stays away.
func awaitModel(ctx context.Context, launch api.Launch) {
	if !launch.Program.NeedsModel || launch.Anthropic != nil {
		return
	}
	for deadline := time.Now().Add(session.ModelTimeout); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(time.Second) {
		if modelserver.Answers(ctx, session.ModelAddress(launch)) {
			return
		}
	}
}

// work gives the job's agent its turn, and then looks in the forge for what came of it.
func (r *run) work(ctx context.Context) (model.Step, error) {
	launch, from := r.launch(), &r.job.From
	launch.Turn.Delivery = &guestapi.Delivery{Start: from.Commit, Base: from.Base, Subject: r.subject()}
	launch.Turn.Delivery.Attachments = guestapi.AttachmentsIn(r.job.Prompt)
	if base := r.feedback().Conflict; base != nil {
		launch.Turn.ToMerge = base.Name
	}
	if r.job.Begun {
		if err := r.resuming(ctx, &launch); err != nil {
			return finished, err
		}
		from = nil
	}
	ended, err := r.turn(ctx, r.job.Name, launch, from)
	if current, _ := r.Store.Session(r.job.Name); current.Turn == launch.Turn.ID && current.State != model.Starting {
		r.job.Begun = true // Also if the turn was stopped.
	}
	if err != nil {
		return finished, err
	}
	if err = r.failureOf(ended, "the agent"); err == nil {
		err = r.collect(ctx, ended)
	} else if r.job.Pull == 0 {
		err = errors.Join(err, r.findPull(ctx, ended), r.linkOutside(ctx))
	}
	if err == nil {
		return model.Checking, nil
	}
	next, err := r.afterFailure(ctx, ended, err)
	if err != nil && r.job.Step == model.Proving && ctx.Err() == nil {
		// The PR had passed its check, so it is judged as it stands.
		r.note(r.job, "the turn for a better proof has failed: "+err.Error())
		return model.Checking, nil
	}
	if err != nil && r.job.Step == model.Mending {
		err = fmt.Errorf("%w; %w", r.unmended(), err)
	}
	return next, err
}

// resuming fits a launch to the session that it goes on with.
func (r *run) resuming(ctx context.Context, launch *api.Launch) error {
	before, err := r.Store.Session(r.job.Name)
	if err != nil {
		return err
	}
	if before.Name == "" {
		return problem.New("session "+r.job.Name+" has been removed", "Describe the change as a task, with -p.")
	}
	if err := launch.CheckMove(before.Name, before.Server); err != nil {
		return err
	}
	if err := cmp.Or(r.findPull(ctx, before), r.linkOutside(ctx)); err != nil {
		return err
	}
	delivery := launch.Turn.Delivery
	delivery.SetAside = before.Turn == ""
	if r.job.Pull != 0 {
		pull, err := r.locate(ctx, r.job.Pull)
		delivery.Branch, delivery.HasPR = pull.Head, true
		return err
	}
	return nil
}

func (r *run) subject() string {
	switch r.job.Step {
	case model.Fixing:
		return "Make the check pass"
	case model.Revising, model.Answering:
		return "Answer the review"
	case model.Mending:
		return "Resolve the conflicts"
	case model.Proving:
		return "Improve the tests"
	case model.Steering:
		return "Follow the user's message"
	}
	if r.feedback().From != nil {
		return "Answer the review"
	}
	// A title such as "Fix #3" has a number of the forge's.
	return issueref.Defuse(r.job.Title)
}

// afterFailure gives a turn again if a restart may have spoiled it.
func (r *run) afterFailure(ctx context.Context, ended model.Session, failure error) (model.Step, error) {
	cutOff := ended.State == model.Lost || (r.recovered && ended.State == model.Exited)
	if !cutOff || ctx.Err() != nil || r.job.Interruptions >= maxInterruptions {
		return finished, failure
	}
	r.job.Interruptions++
	r.note(r.job, "the turn is given again, because it was interrupted: "+failure.Error())
	return r.ask(r.job.Step, interruptedPrompt+strings.TrimPrefix(r.job.Prompt, interruptedPrompt))
}

// failureOf explains a run that did not end well.
func (r *run) failureOf(ended model.Session, who string) error {
	var cause string
	switch {
	case ended.Outage != "":
		cause = ended.Outage
	case ended.Limit != "":
		cause = who + " reached " + ended.Limit
	case ended.State == model.Stopped:
		cause = who + " was stopped"
	case ended.ExitCode == nil:
		cause = who + "'s sandbox was killed, or ran out of memory"
	case *ended.ExitCode != 0:
		cause = fmt.Sprintf("%s exited with %d", who, *ended.ExitCode)
		if last := lastLine(r.Sessions.LastOutput(ended.Name, wire.Data) + "\n" + r.Sessions.LastOutput(ended.Name, wire.Stderr)); last != "" {
			cause += ", saying: " + last
		}
	default:
		return nil
	}
	if !ended.HasWork() || ended.Reviews != 0 {
		return problem.New(cause, "See `forge logs "+ended.Name+"`.")
	}
	return problem.New(cause, "Its work is kept: `forge checkout "+ended.Name+"` gets it, and `forge resume "+ended.Name+"` goes on.")
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return fmt.Sprintf("%.200s", text[strings.LastIndexByte(text, '\n')+1:])
}
