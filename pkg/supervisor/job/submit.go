package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

// MaxTargets bounds one command.
const MaxTargets = 500

// submission is one call of `forge auto`.
type submission struct {
	Services
	order
	caller     session.Caller
	name, slug string
	// unpin lets the jobs' base be rewritten. Once they are stored, their records prevent that.
	unpin func()
}

// Submit does all that needs the user or their repository, and queues a job for each target. A bad one fails alone.
func (q *Queue) Submit(ctx context.Context, caller session.Caller, images model.ImageOptions, slug string, wanted api.Order) ([]model.Job, error) {
	s := submission{Services: q.Services, order: order{Order: wanted, Images: images}, caller: caller,
		name: strings.ToLower(rand.Text()[:12]), slug: slug, unpin: func() {}}
	q.mu.Lock()
	q.arriving[s.name] = true
	q.mu.Unlock()
	defer func() {
		s.unpin()
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.arriving, s.name)
		q.sweepOrders()
	}()
	if err := s.provide(ctx); err != nil {
		return nil, err
	}
	jobs := make([]model.Job, len(s.Targets))
	for i, target := range s.Targets {
		jobs[i] = model.Job{
			State: model.JobQueued, Step: model.Reading, QueuedAt: time.Now(), Order: s.name, Position: i, Parallel: s.Parallel, Watch: s.Watch,
			Engine: q.Engine, Path: s.Path, Slug: slug, Agent: s.Agent, Target: target.Label,
			Seen: target.Redo != nil, // `forge eval` reports its own failures.
		}
		switch {
		case target.Problem != nil:
			fail(&jobs[i], target.Problem)
		case target.ID != 0:
			s.resolveTarget(ctx, &jobs[i], target.ID)
		case target.GitHub != nil && target.GitHub.From != nil:
			s.resolveOutside(ctx, &jobs[i], *target.GitHub)
		}
	}
	if err := s.importBase(ctx, jobs); err != nil {
		return nil, err
	}
	if err := s.refreshBases(ctx, jobs); err != nil {
		return nil, err
	}
	s.planAttempts(jobs)
	if err := cmp.Or(ctx.Err(), q.Orders.write(s.name, s.order)); err != nil {
		return nil, err
	}
	return q.enqueue(&s, jobs)
}

// planAttempts gives several only to work that begins from the user's commit.
func (s *submission) planAttempts(jobs []model.Job) {
	for i, job := range jobs {
		switch {
		case s.Attempts < 2 || job.Failed:
		case job.Begun || s.hasFeedback(job):
			s.caller.Notice(job.Target + " goes on from earlier work, so it gets one attempt")
		default:
			jobs[i].Attempts = s.Attempts
		}
	}
}

// provide makes sure of what each launch needs, and keeps the submodules.
func (s *submission) provide(ctx context.Context) error {
	for _, launch := range s.Launches() {
		if err := s.provideFor(ctx, launch); err != nil {
			return err
		}
	}
	if err := s.keepSources(ctx); err != nil {
		return err
	}
	if s.Extras == nil {
		return nil
	}
	extras, err := s.caller.Extras(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = extras.Close() }()
	return privatefile.Write(s.Orders.extras(s.name), extras)
}

// keepSources is for a set-up whose result the cache has let go, and for one that the user adds in a resume.
func (s *submission) keepSources(ctx context.Context) error {
	sources, err := s.caller.Sources(ctx)
	if err == nil {
		s.SetupSources = model.Registries{}
		maps.Copy(s.SetupSources, sources)
	} else if slices.ContainsFunc(s.Launches(), func(launch api.Launch) bool { return launch.Setup.Command != "" }) {
		return err
	}
	return nil
}

// provideFor resolves the models, builds the images, and keeps the files of --copy.
func (s *submission) provideFor(ctx context.Context, launch api.Launch) (err error) {
	if s.Model, err = s.Sessions.Planner.Provide(ctx, s.caller, s.Images, launch); err != nil {
		return err
	}
	provideModel := func(name string) (string, error) {
		other := launch
		other.Model = name
		return s.Sessions.Planner.Provide(ctx, s.caller, s.Images, other)
	}
	for i, name := range s.Models {
		if s.Models[i], err = provideModel(name); err != nil {
			return err
		}
	}
	if s.ReviewModel != "" {
		_, err = provideModel(s.ReviewModel)
	}
	if err == nil && s.Check.Command != "" {
		_, err = s.Sessions.Planner.Provide(ctx, s.caller, s.Images, launch.ForCheck(agent.Shell()))
	}
	if err != nil {
		return err
	}
	return s.caller.StoreCopies(ctx, s.Orders.extras(s.name), launch.Given.Files)
}

// setUp installs the dependencies while the user can still see that fail.
func (s *submission) setUp(ctx context.Context, from model.BaseCommit) (err error) {
	if s.Setup.Command != "" {
		request := api.SetupRequest{StartRequest: s.StartRequest, Optional: true}
		s.Setup, err = s.Sessions.Setups.Provide(ctx, s.caller, s.Images, request, from)
	}
	return err
}

// importBase puts the user's commit in the forge for the jobs that begin something new, and copies their issues from GitHub.
func (s *submission) importBase(ctx context.Context, jobs []model.Job) error {
	isNew := func(job model.Job) bool { return !job.Failed && !job.Begun }
	if !slices.ContainsFunc(jobs, isNew) {
		return nil
	}
	var from model.BaseCommit
	if err := s.Sessions.Bases.Import(ctx, s.caller, s.slug, s.StartRequest, func(on model.BaseCommit) {
		from, s.unpin = on, s.Sessions.Bases.Pin(on)
	}); err != nil {
		return err
	}
	if err := s.setUp(ctx, from); err != nil {
		return err
	}
	for i, target := range s.Targets {
		// A job on a PR from GitHub starts from that. It shares the user's set-up where the manifests are the same.
		if !isNew(jobs[i]) || jobs[i].From.Commit != "" {
			continue
		}
		jobs[i].From = from
		if target.Task != "" {
			jobs[i].Title = titleOf(target.Task)
		} else if target.Outside != nil {
			if id, err := s.Items.CopyIssue(ctx, s.slug, from.ForgeSlug, *target.Outside); err != nil {
				fail(&jobs[i], err)
			} else {
				s.resolveTarget(ctx, &jobs[i], id)
			}
			s.Targets[i].Outside = nil
		}
	}
	return nil
}

// refreshBases brings the base of each job that goes on in a session up to date, while the user's repository is at hand.
func (s *submission) refreshBases(ctx context.Context, jobs []model.Job) error {
	done := map[[2]string]bool{}
	for _, job := range jobs {
		base := [2]string{job.From.ForgeSlug, job.From.Base}
		if job.Failed || !job.Begun || done[base] {
			continue
		}
		done[base] = true
		if err := s.Sessions.Bases.Refresh(ctx, s.caller, job.From); err != nil {
			return err
		}
	}
	return nil
}

func titleOf(task string) string {
	const width = 72
	line, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	if runes := []rune(line); len(runes) > width {
		line = string(runes[:width-1]) + "…"
	}
	return review.FitTitle(line)
}

// resolveTarget points a job at an item, or fails it.
func (s *submission) resolveTarget(ctx context.Context, job *model.Job, id int64) {
	item, err := s.Items.Locate(ctx, s.slug, id)
	if err == nil {
		job.Title, _ = guestapi.CutDraft(item.Title)
	}
	if err == nil && (!reopens(item) || !s.hasFeedback(*job)) {
		err = checkOpen(item)
	}
	if err == nil && item.Kind == model.PullRequest {
		err = s.resolvePull(job, item)
	} else if err == nil {
		job.Issue = item.ID
		if item.Review.Origin != nil {
			job.Origin = item.Review.Origin.URL()
		}
		err = s.goOnFromEarlier(ctx, job)
	}
	if err == nil && job.Begun && s.inUsersHands(job.Name) {
		err = problem.New("its session "+job.Name+" is running", "Steer it with `forge send "+job.Name+" TEXT`, or end it first.")
	}
	if err != nil {
		fail(job, err)
	}
}

func (s *submission) hasFeedback(job model.Job) bool {
	return job.Position < len(s.Targets) && s.Targets[job.Position].GitHub != nil
}

func checkOpen(item review.Located) error {
	if item.State == model.Open {
		return nil
	}
	remedy := "Name an open one."
	if item.State == model.Closed {
		remedy = fmt.Sprintf("Name an open one, or reopen it with `forge reopen %d`.", item.ID)
	}
	return problem.New(fmt.Sprintf("#%d is %s", item.ID, item.State), remedy)
}

// resolvePull gives the job the session that owns the PR's branch, since no other may push there.
func (s *submission) resolvePull(job *model.Job, pull review.Located) error {
	branch, err := pull.Repo.Branch(pull.Head)
	if err != nil {
		return err
	}
	if branch.Session == "" {
		return problem.New(fmt.Sprintf("the branch of #%d is no session's", pull.ID), "Describe the change as a task, with -p.")
	}
	owner, err := s.Store.Session(branch.Session)
	job.Pull = pull.ID
	takeOver(job, owner)
	return err
}

func takeOver(job *model.Job, owner model.Session) {
	job.Name, job.Begun = owner.Name, true
	job.From = model.BaseCommit{ForgeSlug: owner.ForgeSlug, RepositoryID: owner.RepositoryID, Base: owner.Base, Commit: owner.Commit}
}

// goOnFromEarlier keeps an issue from getting a second PR, and lets a job that was cut short go on with its work.
func (s *submission) goOnFromEarlier(ctx context.Context, job *model.Job) error {
	history, err := s.Store.JobsOnIssue(job.Slug, job.Issue, job.Origin)
	if err != nil {
		return err
	}
	for _, earlier := range slices.Backward(history) {
		earlier = s.bestOfStopped(ctx, earlier)
		if !earlier.Begun {
			continue
		}
		if repo, err := s.Items.Forge.Repository(ctx, earlier.From.ForgeSlug); err != nil || repo.ID != earlier.From.RepositoryID {
			continue // Its numbers are another forge's.
		}
		owner, err := s.Store.Session(earlier.Name)
		if err != nil || owner.RepositoryID != earlier.From.RepositoryID || !owner.HasWork() {
			return err
		}
		if earlier.Pull != 0 {
			pull, err := s.Items.Locate(ctx, s.slug, earlier.Pull)
			if err != nil || pull.State != model.Open {
				return nil // A PR that is gone is no reason not to begin again.
			}
		}
		job.Issue = earlier.Issue
		takeOver(job, owner)
		if earlier.Step != model.Working {
			job.Pull = earlier.Pull
		}
		break
	}
	return nil
}
