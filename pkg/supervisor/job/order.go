package job

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
)

const orderVersion = 1

// Folder has a private folder for each command whose jobs have not all ended. An order holds keys, so it is not in the database.
type Folder string

// order is what is kept of a command.
type order struct {
	Version int `json:"version"`
	api.Order
	Images model.ImageOptions `json:"images"`
	// SetupSources are the user's settings for every package door. They are nil if they are not known.
	SetupSources model.Registries `json:"setupSources,omitzero"`
}

func (f Folder) extras(name string) string { return filepath.Join(string(f), name, "extras") }

func (f Folder) document(name string) string { return filepath.Join(string(f), name, "order.json") }

func (f Folder) write(name string, o order) error {
	o.Version = orderVersion
	return privatefile.WriteJSON(f.document(name), o)
}

func (f Folder) read(name string) (o order, err error) {
	encoded, err := os.ReadFile(f.document(name))
	if err == nil {
		err = json.Unmarshal(encoded, &o)
	}
	if err != nil {
		return o, problem.Wrap(err, "cannot read the job's settings", "Queue it again with `forge auto`.")
	}
	if o.Version > orderVersion {
		return o, problem.New(fmt.Sprintf("the job's settings have format %d, and this forge reads up to %d", o.Version, orderVersion), "Upgrade forge.")
	}
	// The first release's Aider took the sandbox's Python, which is too new for it now, and lacks the files that its script now runs.
	if strings.HasPrefix(o.Program.Script, "python3 -m venv /opt/forge/aider\n") {
		o.Program = agent.Aider()
		o.Program.NeedsModel = true
	}
	return o, nil
}

// sweepOrders removes the orders that nothing needs, and their keys with them. It needs the lock.
func (q *Queue) sweepOrders() {
	entries, _ := os.ReadDir(string(q.Orders))
	if len(entries) == 0 {
		return
	}
	jobs, err := q.Store.ActiveJobs()
	for _, entry := range entries {
		needed := q.arriving[entry.Name()] || slices.ContainsFunc(jobs, func(job model.Job) bool { return job.Order == entry.Name() })
		if err == nil && !needed {
			err = os.RemoveAll(filepath.Join(string(q.Orders), entry.Name()))
		}
	}
	if err != nil {
		q.Log.Error("cannot remove the settings of jobs that have ended", "error", err)
	}
}
