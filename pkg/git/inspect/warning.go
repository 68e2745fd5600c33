package inspect

// Kind is what a warning is about.
type Kind string

// The kinds of warning.
const (
	Secret      Kind = "secret"
	Workflow    Kind = "workflow"
	Hook        Kind = "hook"
	AgentConfig Kind = "agent"
	Submodule   Kind = "submodule"
	Symlink     Kind = "symlink"
	Binary      Kind = "binary"
	Lockfile    Kind = "lockfile"
	Invisible   Kind = "invisible"
	Conflict    Kind = "conflict"
	Closing     Kind = "closing"
	Filter      Kind = "filter"
	LFS         Kind = "lfs"
)

// Warning is something to look at before accepting.
type Warning struct {
	Kind   Kind   `json:"kind"`
	Commit string `json:"commit,omitempty"`
	// Path is a raw file name, or the label of a text. It is empty for a commit's message and headers.
	Path string `json:"path,omitempty"`
	// Line counts from 1, and is 0 for a whole file.
	Line int `json:"line,omitempty"`
	// Detail is safe for a terminal and never holds a whole secret.
	Detail string `json:"detail"`
}

// topic is what makes two warnings repeats of each other.
type topic struct {
	kind    Kind
	subject string
}

// add keeps the latest warning of a kind for a path, so that a harmless first version cannot stand for the last.
func (s *scanner) add(w Warning) {
	key := topic{w.Kind, w.Path}
	if w.Path == "" {
		key.subject = "\x00" + w.Commit
	}
	if i, ok := s.index[key]; ok {
		s.warnings[i] = w
		return
	}
	s.index[key] = len(s.warnings)
	s.warnings = append(s.warnings, w)
}

// addSecret keeps the first sight of a secret: that is the commit to rewrite.
func (s *scanner) addSecret(value string, w Warning) {
	if !s.secrets[value] {
		s.secrets[value] = true
		s.warnings = append(s.warnings, w)
	}
}
