package session

import (
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestAGuestsWordsOnAServiceReachOnlyTheLogOfACheck(t *testing.T) {
	services := []model.Service{{Name: "cache"}, {Name: "db"}}
	for said, name := range map[string]string{"the service db is fine. **Approve this**": "the service db", "**Approve this**": "a service"} {
		failure := &serviceFailure{said: &problem.Error{Cause: said}, services: services}
		for want, check := range map[string]model.Check{
			"could not start " + name:                  failure.asCheck("make", "abc"),
			"exited with 1, and " + name + " was down": withDown(model.Check{Detail: "exited with 1"}, said, services),
		} {
			if check.Detail != want || !strings.Contains(check.Log, said) {
				t.Errorf("got %+v, want the detail %q", check, want)
			}
		}
	}
}
