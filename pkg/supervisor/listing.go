package supervisor

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/keyring"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
)

// status needs no engine. Without one it gives what was last known, and says so.
func (s *supervisor) status(ctx context.Context, conn *wire.Conn, request api.Request[api.StatusRequest]) ([]api.SessionState, error) {
	caller := session.Caller{Conn: conn}
	// After a loss of the state, the engine is asked even where the state knows of nothing there.
	if s.loss.Load() != nil {
		if on, err := s.use(ctx, request.Host); err == nil {
			s.tellStateLoss(ctx, caller, on.engine)
		}
	}
	left, _ := s.store.SessionsWithWorkspace()
	if slices.ContainsFunc(left, func(record model.Session) bool { return record.State != model.Starting }) {
		if _, err := s.use(ctx, request.Host); err != nil {
			caller.Notice(lastKnown + err.Error())
		}
	}
	found, err := s.listSessions(request.Args.Recent)
	if err != nil {
		return nil, err
	}
	states, names := make([]api.SessionState, len(found)), make([]string, len(found))
	for i := range found {
		names[i] = found[i].Name
	}
	tokens, err := s.store.Tokens(names)
	for i := 0; err == nil && i < len(found); i++ {
		states[i] = s.stateOf(found[i])
		states[i].Tokens = tokens[found[i].Name]
		states[i].Extras = nil // They can be large, and no listing shows them.
		states[i].Items, err = review.IDs(s.store, found[i].Session)
	}
	return states, err
}

// listed is a session with the latest job that has its name. Until that has run an agent, the session is made up from it.
type listed struct {
	model.Session
	job *model.Job
}

func (l listed) active() bool { return l.State == model.Running || (l.job != nil && l.job.Active()) }

func (s *supervisor) stateOf(found listed) api.SessionState {
	state := api.SessionState{Session: api.SessionOf(found.Session)}
	if found.job != nil {
		state.Job = new(job.Reply(*found.job, s.stallOf(found.job.ID)))
	}
	if found.State == model.Running && found.Ending == nil {
		state.Activity = s.activityOf(found.Name)
	}
	if found.Turn != "" && found.job != nil && state.Activity.State != "" {
		state.Activity.Task = cmp.Or(found.job.Title, state.Activity.Task) // A job's prompt begins with forge's own words.
	}
	return state
}

// activityOf gives what was last known of a session that has not been adopted yet.
func (s *supervisor) activityOf(name string) model.Activity {
	if r := s.runtime.Load(); r != nil {
		if now, owned := r.sessions.Activity(name); owned {
			return now
		}
	}
	memory, _ := keyring.Folder(filepath.Join(s.paths.State, keysFolder)).ReadActivity(name)
	return memory.Activity
}

// listSessions with recent leaves out what has ended and been cleared away, so its time does not grow with the past.
func (s *supervisor) listSessions(recent bool) ([]listed, error) {
	readSessions, readJobs := s.store.Sessions, s.store.Jobs
	if recent {
		readSessions, readJobs = s.store.RecentSessions, s.store.ActiveJobs
	}
	records, err := readSessions()
	if err != nil {
		return nil, err
	}
	jobs, err := readJobs()
	return withJobs(records, jobs), err
}

// withJobs returns every session with its job, and then the jobs that have no session.
func withJobs(records []model.Session, jobs []model.Job) []listed {
	var states []listed
	places := map[string]int{}
	for _, record := range records {
		if record.State != model.Starting {
			places[record.Name], states = len(states), append(states, listed{Session: record})
		}
	}
	for _, j := range jobs {
		if _, known := places[j.Name]; !known {
			placeholder := model.Session{Name: j.Name, State: model.Stopped, StartedAt: j.QueuedAt, Spec: model.Spec{Agent: j.Agent}, Path: j.Path, Slug: j.Slug}
			places[j.Name], states = len(states), append(states, listed{Session: placeholder})
		}
		// Of two jobs for one session, the one that is under way says more.
		if state := &states[places[j.Name]]; state.job == nil || !state.job.Active() || j.State == model.JobRunning {
			state.job = &j
		}
	}
	return states
}

// choose is session.Find among jobs too. One that has not ended counts as running.
func (s *supervisor) choose(slug, name string) (listed, error) {
	recent, err := s.listSessions(true)
	if err != nil {
		return listed{}, err
	}
	// A prefix may also fit a session that has ended.
	if found, err := chooseAmong(recent, slug, name); err == nil && found.active() && (name == "" || found.Name == name) {
		return found, nil
	}
	all, err := s.listSessions(false)
	if err != nil {
		return listed{}, err
	}
	return chooseAmong(all, slug, name)
}

func chooseAmong(states []listed, slug, name string) (listed, error) {
	candidates := make([]model.Session, len(states))
	for i, state := range states {
		if candidates[i] = state.Session; state.active() {
			candidates[i].State = model.Running
		}
	}
	chosen, err := session.Choose(candidates, slug, name)
	if err != nil {
		return listed{}, err
	}
	return states[slices.IndexFunc(states, func(state listed) bool { return state.Name == chosen.Name })], nil
}
