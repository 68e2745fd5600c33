package supervisor

import (
	"context"
	"slices"

	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"

	"forge/pkg/api"
)

// status needs no engine. Without one it gives what was last known, and says so.
func (s *supervisor) status(ctx context.Context, conn *wire.Conn, request api.Request[api.StatusRequest]) ([]api.SessionState, error) {
	left, _ := s.store.SessionsWithWorkspace()
	if slices.ContainsFunc(left, func(record model.Session) bool { return record.State != model.Starting }) {
		if _, err := s.use(ctx, request.Host); err != nil {
			session.Caller{Conn: conn}.Notice("this is what was last known, because " + err.Error())
		}
	}
	list := s.listAll
	if request.Args.Recent {
		list = s.listRecent
	}
	states, err := list()
	for i := 0; err == nil && i < len(states); i++ {
		if job := states[i].Job; job != nil {
			job.Stall = s.stallOf(job.ID)
		}
		states[i].Items, err = review.IDs(s.store, states[i].Session)
	}
	return states, err
}

func (s *supervisor) listAll() ([]api.SessionState, error) {
	records, err := s.store.Sessions()
	if err != nil {
		return nil, err
	}
	jobs, err := s.store.Jobs()
	return pair(records, jobs), err
}

// listRecent leaves out what has ended and been cleared away, so its time does not grow with the past.
func (s *supervisor) listRecent() ([]api.SessionState, error) {
	records, err := s.store.RecentSessions()
	if err != nil {
		return nil, err
	}
	jobs, err := s.store.ActiveJobs()
	return pair(records, jobs), err
}

// pair returns every session with its job, and then the jobs that have no session.
func pair(records []model.Session, jobs []model.Job) []api.SessionState {
	var states []api.SessionState
	places := map[string]int{}
	for _, record := range records {
		if record.State != model.Starting {
			record.Env, record.Extras = nil, nil
			places[record.Name], states = len(states), append(states, api.SessionState{Session: record})
		}
	}
	for _, j := range jobs {
		if _, known := places[j.Name]; !known {
			standIn := model.Session{Name: j.Name, State: model.Stopped, StartedAt: j.QueuedAt, Spec: model.Spec{Agent: j.Agent}, Path: j.Path, Slug: j.Slug}
			places[j.Name], states = len(states), append(states, api.SessionState{Session: standIn})
		}
		// Of two jobs for one session, the one that is under way says more.
		if state := &states[places[j.Name]]; state.Job == nil || !state.Job.Active() || j.State == model.JobRunning {
			j.Prompt = ""
			state.Job = &j
		}
	}
	return states
}

// choose is session.Find among jobs too. One that has not ended counts as running.
func (s *supervisor) choose(slug, name string) (api.SessionState, error) {
	recent, err := s.listRecent()
	if err != nil {
		return api.SessionState{}, err
	}
	// A prefix may also fit a session that has ended.
	if found, err := chooseAmong(recent, slug, name); err == nil && found.Active() && (name == "" || found.Name == name) {
		return found, nil
	}
	all, err := s.listAll()
	if err != nil {
		return api.SessionState{}, err
	}
	return chooseAmong(all, slug, name)
}

func chooseAmong(states []api.SessionState, slug, name string) (api.SessionState, error) {
	candidates := make([]model.Session, len(states))
	for i, state := range states {
		if candidates[i] = state.Session; state.Active() {
			candidates[i].State = model.Running
		}
	}
	chosen, err := session.Choose(candidates, slug, name)
	if err != nil {
		return api.SessionState{}, err
	}
	return states[slices.IndexFunc(states, func(state api.SessionState) bool { return state.Name == chosen.Name })], nil
}
