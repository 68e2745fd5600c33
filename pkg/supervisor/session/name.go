package session

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"forge/pkg/text/problem"
)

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
