package review

import (
	"context"

	"forge/pkg/api"
)

// Bases returns what a command needs to compare PRs with the user's own branches.
func (s *Service) Bases(ctx context.Context, slug string) (map[string]api.Bases, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return nil, err
	}
	all := map[string]api.Bases{}
	for _, repo := range copies {
		branches, err := repo.Branches("")
		if err != nil {
			return nil, err
		}
		bases := api.Bases{Local: map[string]string{}}
		for _, branch := range branches {
			bases.Local[branch.Name] = branch.Local
		}
		if bases.StandIns, err = repo.StandIns(); err != nil {
			return nil, err
		}
		all[repo.Slug] = bases
	}
	return all, nil
}
