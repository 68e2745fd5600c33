package identity

import "slices"

// record is what was last seen of one repository. Its fields are added to, and never change meaning.
type record struct {
	Slug string `json:"slug"`
	// Folder is the main worktree, and Former lists where that has been before.
	Folder    string   `json:"folder"`
	Former    []string `json:"former,omitempty"`
	CommonDir string   `json:"commonDir"`
	// Stamp and Made are those of its gitFolder.
	Stamp string `json:"stamp"`
	Made  int64  `json:"made"`
	// Reflog is a digest of the last line of HEAD's reflog. A copy has that line, and a clone does not.
	Reflog string `json:"reflog"`
	// Remote is a digest of where it was cloned from, or empty. Config tells whether it needs to be read again.
	Remote string `json:"remote"`
	Config string `json:"config"`
	// Commit is the latest HEAD that was no step back. Roots are where the first parents of each HEAD have ended.
	Commit string   `json:"commit"`
	Roots  []string `json:"roots"`
	// Seen is the digest of the observation that all this was read at.
	Seen string `json:"seen"`
}

// records are in the order that they last changed, newest first.
type records []record

func (all records) has(slug string) bool {
	return slices.ContainsFunc(all, func(r record) bool { return r.Slug == slug })
}

// with puts changed first, in place of the record of its slug.
func (all records) with(changed record) records {
	others := slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r.Slug == changed.Slug })
	return append(records{changed}, others...)
}
