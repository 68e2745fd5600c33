package job

import (
	"fmt"
	"slices"

	"forge/pkg/model"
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
			job.State = model.JobFailed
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
	return a.Slug == b.Slug && ((a.Issue != 0 && a.Issue == b.Issue) || (a.Pull != 0 && a.Pull == b.Pull) || (a.Origin != "" && a.Origin == b.Origin))
}
