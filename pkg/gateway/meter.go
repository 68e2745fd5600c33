package gateway

import (
	"sync"

	"forge/pkg/model/budget"
)

// Exceeded is a limit that a session has gone past.
type Exceeded struct {
	Kind  budget.Kind
	Limit int64
}

func (e *Exceeded) Error() string {
	return "the session has reached " + budget.Describe(e.Kind, e.Limit)
}

// Meter counts what one run of a session uses, against its budget.
type Meter struct {
	limits  budget.Amounts
	onLimit func(*Exceeded)

	mu   sync.Mutex
	used budget.Amounts
}

// NewMeter starts with nothing used. onLimit is called each time that a limit is passed.
func NewMeter(limits budget.Amounts, onLimit func(*Exceeded)) *Meter {
	return &Meter{limits: limits, used: budget.Amounts{}, onLimit: onLimit}
}

// Spend counts an amount, and fails if that takes the total past the limit. Counting comes first,
// so that requests made at the same moment cannot each fit into what is left.
func (m *Meter) Spend(kind budget.Kind, amount int64) error {
	m.mu.Lock()
	m.used[kind] += amount
	used := m.used[kind]
	m.mu.Unlock()
	return m.Check(kind, used)
}

// Check fails if a total that is measured elsewhere is past the limit.
func (m *Meter) Check(kind budget.Kind, total int64) error {
	if limit := m.limits[kind]; limit > 0 && total > limit {
		exceeded := &Exceeded{Kind: kind, Limit: limit}
		m.onLimit(exceeded)
		return exceeded
	}
	return nil
}

// Restore counts what was used before the meter was made.
func (m *Meter) Restore(used budget.Amounts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, amount := range used {
		m.used[kind] += amount
	}
}
