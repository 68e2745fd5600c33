package job

import (
	"cmp"
	"fmt"

	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

const taskStem = "task"

func (s *submission) stemOf(job model.Job) string {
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
