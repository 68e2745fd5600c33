package proof

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"forge/pkg/model"
)

// An answer also depends on the date, on registries and on the user's copied files, so it does not hold for ever.
const (
	answerLife = 24 * time.Hour
	maxAnswers = 1000
)

const storedAnswers model.Setting[[]answer] = "answers of checks"

// answer is how the runs on one set of files have ended.
type answer struct {
	Key    string    `json:"key"`
	Passed bool      `json:"passed"`
	Failed bool      `json:"failed"`
	At     time.Time `json:"at"`
}

// Answers remembers how one check has ended. That spares runs on the base, and shows a check that is flaky.
type Answers struct {
	Store model.Settings
	// Lock is shared by all that use Store.
	Lock *sync.Mutex
	// Check stands for the command and its sandbox.
	Check string
}

func (a Answers) keyOf(files Files) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", a.Check, files)))
}

// split returns what is known of some files, and the other answers that still hold.
func (a Answers) split(files Files) (found answer, others []answer, err error) {
	all, err := storedAnswers.Get(a.Store)
	found = answer{Key: a.keyOf(files), At: time.Now()}
	others = slices.DeleteFunc(all, func(one answer) bool {
		holds := time.Since(one.At) < answerLife
		if holds && one.Key == found.Key {
			found = one
		}
		return !holds || one.Key == found.Key
	})
	return found, others, err
}

func (a Answers) of(files Files) (answer, error) {
	found, _, err := a.split(files)
	return found, err
}

func (a Answers) add(files Files, passed bool) (answer, error) {
	a.Lock.Lock()
	defer a.Lock.Unlock()
	found, others, err := a.split(files)
	if err != nil || (passed && found.Passed) || (!passed && found.Failed) {
		return found, err
	}
	found.Passed, found.Failed, found.At = found.Passed || passed, found.Failed || !passed, time.Now()
	return found, storedAnswers.Set(a.Store, append(others[max(0, len(others)-maxAnswers+1):], found))
}
