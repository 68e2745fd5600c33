package session

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// Find returns the session with a name or a unique prefix. With none given it is the repository's
// newest running session, or else its newest.
func Find(state *store.Store, slug, name string) (model.Session, error) {
	// The usual cases read no history.
	if record, err := state.Session(name); err != nil || (record.Name != "" && record.State != model.Starting) {
		return record, err
	}
	if recent, err := state.SessionsWithWorkspace(); err == nil && name == "" {
		if record, _ := Choose(recent, slug, ""); record.State == model.Running {
			return record, nil
		}
	}
	all, err := state.Sessions()
	if err != nil {
		return model.Session{}, err
	}
	return Choose(slices.DeleteFunc(all, func(s model.Session) bool { return s.State == model.Starting }), slug, name)
}

// Choose is Find among sessions that are given, oldest first.
func Choose(all []model.Session, slug, name string) (model.Session, error) {
	var matches []string
	var chosen model.Session
	for _, s := range all {
		switch {
		case s.Name == name:
			return s, nil
		case name != "" && strings.HasPrefix(s.Name, name):
			matches, chosen = append(matches, s.Name), s
		case name == "" && s.Slug == slug && (s.State == model.Running || chosen.State != model.Running):
			chosen = s
		}
	}
	switch {
	case len(matches) > 1:
		return chosen, problem.New(fmt.Sprintf("%q could mean %s", name, strings.Join(matches, " or ")), "Give more of the name.")
	case chosen.Name != "":
		return chosen, nil
	case name != "":
		return chosen, errNoSession(name)
	case slug == "":
		return chosen, problem.New("this folder is in no repository, so no session is implied", "Name one. `forge status --all` lists them.")
	}
	return chosen, problem.New("this repository has no session", "Start one with `forge`.")
}

func errNoSession(name string) error {
	return problem.New(fmt.Sprintf("there is no session called %q", name), "See `forge status --all`.")
}

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,47}$`)
	allDigits = regexp.MustCompile(`^[0-9]+$`)
)

// CheckName refuses a name that would not do for a container and a branch, or could be taken for a PR's number.
func CheckName(name string) error {
	if !validName.MatchString(name) || allDigits.MatchString(name) {
		return problem.New(fmt.Sprintf("%q cannot name a session", name),
			"Use up to 48 letters, digits, - and _, starting with a letter or digit, and not digits alone.")
	}
	return nil
}

func randomName(attempt int) string {
	qualities := strings.Fields("amber brisk calm deft eager fair glad hardy keen lucid merry nimble plain quiet rapid steady tidy vivid warm young")
	things := strings.Fields("anvil bellows chisel die ember file gauge hammer ingot jig kiln ladle mallet nail oven punch rivet spark tongs vice wedge")
	name := qualities[rand.N(len(qualities))] + "-" + things[rand.N(len(things))] // #nosec G404 -- a name is no secret
	if attempt > 3 {
		name += fmt.Sprintf("-%d", rand.N(100*attempt)) // #nosec G404 -- a name is no secret
	}
	return name
}
