package job

import (
	"cmp"
	"fmt"
	"slices"

	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// enqueue stores the jobs. A target that has one under way gets that one, and a watch passes to the new job.
func (q *Queue) enqueue(s *submission, jobs []model.Job) (queued []model.Job, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refusal != nil {
		return nil, q.refusal
	}
	defer q.dispatch()
	active, err := q.Store.ActiveJobs()
	if err != nil {
		return nil, err
	}
	names := jobNames{store: q.Store, taken: map[string]map[string]bool{}}
	for _, job := range jobs {
		twin := slices.IndexFunc(active, func(other model.Job) bool { return other.Active() && !job.Failed && sameTarget(job, other) })
		if twin >= 0 && active[twin].State != model.JobWatching {
			if active[twin].Order != s.name {
				s.caller.Notice(fmt.Sprintf("%s already has the job %s, which goes on with its own settings", job.Target, active[twin].Name))
			}
			if !slices.ContainsFunc(queued, func(other model.Job) bool { return other.ID == active[twin].ID }) {
				queued = append(queued, active[twin])
			}
			continue
		}
		if twin >= 0 {
			job.Watch = true
			if err := q.end(&active[twin], model.JobDone); err != nil {
				return nil, err
			}
		}
		if job.Name == "" {
			if job.Name, err = names.next(s.stemOf(job), s.Name); err != nil {
				return nil, err
			}
		}
		if job.Failed {
			job.State, job.Seen = model.JobFailed, true
		}
		if err := q.Store.AddJob(&job); err != nil {
			return nil, err
		}
		if !job.Failed {
			q.note(job, "queued")
		} else if err := q.end(&job, model.JobFailed); err != nil {
			return nil, err
		}
		active, queued = append(active, job), append(queued, job)
	}
	return queued, nil
}

func sameTarget(a, b model.Job) bool {
	if b.Attempts > 0 && b.HasHad(a.Name) {
		return true
	}
	return a.Slug == b.Slug && ((a.Issue != 0 && a.Issue == b.Issue) || (a.Pull != 0 && a.Pull == b.Pull) || (a.Origin != "" && a.Origin == b.Origin))
}

const taskStem = "task"

func (s *submission) stemOf(job model.Job) string {
	if redo := s.Targets[job.Position].Redo; redo != nil {
		return fmt.Sprintf("eval-%.7s", redo.Commit)
	}
	if pull := s.Targets[job.Position].GitHub; pull != nil {
		return fmt.Sprintf("pr-%d", pull.Number)
	}
	if id := cmp.Or(job.Issue, s.Targets[job.Position].ID); id != 0 {
		return fmt.Sprintf("issue-%d", id)
	}
	return taskStem
}

// jobNames hands out names that no job or session has, and that forge would give to no session.
type jobNames struct {
	store *store.Store
	// taken holds the names in use by their stem, so that a command with many targets reads them once.
	taken map[string]map[string]bool
}

// next returns chosen, if the user has chosen a name, and otherwise the first that is free of those made from stem.
func (n jobNames) next(stem, chosen string) (string, error) {
	if chosen != "" {
		free, err := n.claim(chosen, chosen)
		if err == nil && !free {
			err = problem.New("there is already a session called "+chosen, "Choose another name.")
		}
		return chosen, err
	}
	for attempt := 1; ; attempt++ {
		name := fmt.Sprintf("%s-%d", stem, attempt)
		if attempt == 1 && stem != taskStem {
			name = stem
		}
		if free, err := n.claim(stem, name); free || err != nil {
			return name, err
		}
	}
}

func (n jobNames) claim(stem, name string) (free bool, err error) {
	if n.taken[stem] == nil {
		stored, err := n.store.JobNames(stem)
		if err != nil {
			return false, err
		}
		n.taken[stem] = map[string]bool{}
		for _, used := range stored {
			n.taken[stem][used] = true
		}
	}
	if n.taken[stem][name] {
		return false, nil
	}
	n.taken[stem][name] = true
	session, err := n.store.Session(name)
	return err == nil && session.Name == "", err
}
