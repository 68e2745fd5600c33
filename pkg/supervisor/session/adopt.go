package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// adoptionWait is how long a command waits for what an earlier supervisor left to be cleared away.
const adoptionWait = 2 * time.Second

// Adopt takes over what has no owner: all that an earlier supervisor left, and later whatever could not be dealt with
// while the engine was away or the disk full. At other times it costs nothing.
func (m *Manager) Adopt(ctx context.Context) error {
	leftBehind := m.leftBehind.Load()
	if leftBehind == m.adopted.Load() {
		return nil
	}
	here, err := m.pool.Names(ctx)
	if err != nil {
		return err
	}
	cleared, err := m.adoptScratch(here)
	if err != nil {
		return err
	}
	owners, err := m.adoptSessions(ctx, here)
	if err != nil {
		return err
	}
	m.adopted.Store(leftBehind)

	ctx, cancel := context.WithTimeout(ctx, adoptionWait)
	defer cancel()
	for _, o := range owners {
		if o.phase() >= removing {
			_ = o.reach(ctx, released)
		}
	}
	select {
	case <-cleared:
	case <-ctx.Done():
	}
	return nil
}

// adoptLater follows a clean-up that failed. One that the engine refused would only be refused again.
func (m *Manager) adoptLater(failure error) {
	if failure != nil && !errors.Is(failure, sandbox.ErrRefused) {
		m.leftBehind.Add(1)
	}
}

// adoptScratch drops the scratch boxes that nobody holds. cleared is closed once that is done.
func (m *Manager) adoptScratch(here []string) (cleared chan struct{}, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A spare is still listed for a moment after a session has taken it.
	boxes, err := m.pool.Abandoned(here, func(name string) (bool, error) {
		record, err := m.services.Store.SessionInBox(name)
		return record.Name != "", err
	})
	cleared = make(chan struct{})
	go func() {
		defer close(cleared)
		for _, box := range boxes {
			m.pool.Drop(m.open, box)
		}
	}()
	return cleared, err
}

func (m *Manager) adoptSessions(ctx context.Context, here []string) (adopted []*owner, err error) {
	records, err := m.services.Store.SessionsWithWorkspace()
	if err != nil {
		return nil, err
	}
	// One engine can have several addresses, so a box that is here counts for more than the address.
	names := slices.Clone(here)
	for _, record := range records {
		if record.Engine == m.services.Provider.Address() {
			names = append(names, record.Box)
		}
	}
	slices.Sort(names)
	var unrecorded []string
	for _, box := range slices.Compact(names) {
		// A box enters a record before it leaves the pool.
		isScratch := m.pool.Has(box)
		holder, err := m.services.Store.SessionInBox(box)
		if err != nil {
			return nil, err
		}
		if holder.Name == "" {
			if !isScratch {
				unrecorded = append(unrecorded, box)
			}
			continue
		}
		o, _, err := m.own(holder.Name, nil, func(record model.Session) (step, error) {
			if record.Box != box {
				return step{phase: released}, nil
			}
			return recovered(record), nil
		})
		if err != nil {
			return nil, err
		}
		if o != nil {
			adopted = append(adopted, o)
		}
	}
	if len(unrecorded) > 0 {
		// An owner may have removed a box and its record since they were listed.
		if here, err = m.pool.Names(ctx); err != nil {
			return nil, err
		}
		unrecorded = slices.DeleteFunc(unrecorded, func(box string) bool { return !slices.Contains(here, box) })
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unrecorded = unrecorded
	return adopted, nil
}

// errUnowned explains a session that is stored as running, and has no owner. One of this provider is adopted at the next command.
func (m *Manager) errUnowned(record model.Session) error {
	if record.Engine != m.services.Provider.Address() {
		return errElsewhere(record)
	}
	m.leftBehind.Add(1)
	return problem.New("the end of session "+record.Name+" is not recorded",
		"Its work is kept. If the disk that has forge's state is full, make room. Then run `forge stop "+record.Name+"`.")
}

// keptElsewhere reports a workspace that a change of runtime or cluster has put out of sight. It must not be taken for lost.
func (m *Manager) keptElsewhere(record model.Session) bool {
	return record.Workspace != model.WorkspaceRemoved && !m.services.Provider.MayHold(record.Engine)
}

func errElsewhere(record model.Session) error {
	if strings.HasPrefix(record.Engine, sandbox.ClusterScheme) {
		return problem.New(fmt.Sprintf("session %s is on %s", record.Name, record.Engine),
			"Set FORGE_RUNTIME to kubernetes, with that context and namespace.")
	}
	return problem.New(fmt.Sprintf("session %s is on the engine at %s", record.Name, record.Engine),
		"Set DOCKER_HOST to that engine, and leave FORGE_RUNTIME unset.")
}
