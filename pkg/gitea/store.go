package gitea

import (
	"time"

	"forge/pkg/model"
)

// Store keeps what forge knows about a forge, where no account of that forge can write.
type Store interface {
	model.Settings
	// FindRepository returns a record whose ID is 0 if there is none.
	FindRepository(slug string, created time.Time) (Record, error)
	AddRepository(slug string, created time.Time, agentToken string) (Record, error)
}

// Record is what is stored about one repository. A forge whose volume was lost numbers its PRs from 1 again,
// so a record belongs to the time of creation as well as the name.
type Record struct {
	ID         int64
	Slug       string
	AgentToken string
	Tables
}

// Tables are a repository's stored branches, items and reviews.
type Tables interface {
	Branch(name string) (model.Branch, error)
	Branches(session string) ([]model.Branch, error)
	ClaimBranch(model.Branch) (claimed bool, err error)
	AddStandIn(id, original string) error
	StandIns() (map[string]string, error)

	AddItem(number int64, session string) error
	Items(session string) ([]int64, error)
	Opener(number int64) (string, error)
	Numbers() ([]int64, error)
	SetOpening(model.Opening) error
	ForgetOpening(model.Opening) error
	Openings() ([]model.Opening, error)

	Reviews() (map[int64]model.Review, error)
	ChangeReview(number int64, change func(*model.Review)) error
}
