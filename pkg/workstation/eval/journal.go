package eval

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"forge/pkg/config/privatefile"
	"forge/pkg/text/problem"
)

// Journal is how far a repository's run has come. The jobs themselves are in the supervisor's queue.
// The tasks outlast the run, so that the next one need not prove them again.
type Journal struct {
	// Check stands for the check that has proved the tasks, Head is where the search began, and Wanted is how many it is for.
	Check  string `json:"check"`
	Head   string `json:"head"`
	Wanted int    `json:"wanted"`
	// Tried has the commits that have been checked. Picked says that the search is over.
	Tried  []string `json:"tried"`
	Tasks  []Task   `json:"tasks"`
	Picked bool     `json:"picked"`

	// Pairs has the key of each pair of this run. Jobs of other pairs are those of a run that was cut off.
	Pairs []string `json:"-"`
	path  string
}

// Open returns the journal at path if it fits, and otherwise wanted, which is new. The jobs of wanted's pairs outlast a new commit.
func Open(path string, wanted Journal, restart bool) (*Journal, error) {
	wanted.path = path
	encoded, err := os.ReadFile(path) // #nosec G304 -- forge's own file
	if restart || errors.Is(err, fs.ErrNotExist) {
		return &wanted, nil
	}
	stored := &Journal{Pairs: wanted.Pairs, path: path}
	if err == nil {
		err = json.Unmarshal(encoded, stored)
	}
	if err != nil {
		return nil, problem.Wrap(err, "cannot read where the last `forge eval` stopped", "--restart begins anew.")
	}
	if stored.Check != wanted.Check || stored.Wanted != wanted.Wanted || (stored.Head != wanted.Head && !stored.HasJobs()) {
		return &wanted, nil
	}
	return stored, nil
}

// HasJobs reports whether a run has queued jobs for one of the pairs, and has not come to its end.
func (j *Journal) HasJobs() bool {
	return slices.ContainsFunc(j.Tasks, func(task Task) bool {
		return slices.ContainsFunc(j.Pairs, func(pair string) bool { return task.Jobs[pair].ID != 0 })
	})
}

// Finish forgets the pairs' jobs, so that the same command runs them anew.
func (j *Journal) Finish() error {
	for _, task := range j.Tasks {
		for _, pair := range j.Pairs {
			delete(task.Jobs, pair)
		}
	}
	return j.Save()
}

// Save writes the journal whole, or leaves it as it was.
func (j *Journal) Save() error { return privatefile.WriteJSON(j.path, j) }
