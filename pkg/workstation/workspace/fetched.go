package workspace

import "context"

// Snapshot is Repository.Snapshot for a commit that has been fetched. It has no extras, and lasts as long as the scratch repository.
func (s *Scratch) Snapshot(ctx context.Context, commit string, noHistory bool) (*Snapshot, error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	settings, err := readSettings(ctx, s.repo.Git)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Head: commit, source: source{git: s.Transport}.promisedBy(settings.promisor)}
	return snapshot, snapshot.chooseCommit(ctx, s.Shallow(), noHistory)
}
