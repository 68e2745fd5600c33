package session

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
)

func TestTheUsersVariablesBeatDefaultsAndNotForgesOwn(t *testing.T) {
	var p plan
	p.server.URL = "http://model.test"
	p.Variables = []string{"TZ=UTC", "EDITOR=ed", "HTTPS_PROXY=mine", "ANTHROPIC_AUTH_TOKEN=mine"}
	p.Given = model.Given{TimeZone: "Asia/Tokyo", Secrets: []string{"API_KEY=hunter2"}}
	env, files, err := p.home(workplace{}, []string{"HTTPS_PROXY=door"})
	if err != nil {
		t.Fatal(err)
	}
	last := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		last[name] = value
	}
	got := []string{last["TZ"], last["EDITOR"], last["HTTPS_PROXY"], last["ANTHROPIC_AUTH_TOKEN"], last["API_KEY"]}
	if !slices.Equal(got, []string{"UTC", "ed", "door", "no-key-needed", ""}) {
		t.Errorf("got %q", got)
	}
	if names := p.overridden(env); !slices.Equal(names, []string{"HTTPS_PROXY", "ANTHROPIC_AUTH_TOKEN"}) {
		t.Errorf("the user is told of %q", names)
	}
	for _, file := range files {
		if strings.Contains(file.Content, "hunter2") {
			t.Errorf("%s has the secret", file.Path)
		}
	}
}

func TestAServicesVariablesGiveWayToTheUsers(t *testing.T) {
	var p plan
	p.Services = []model.Service{{Variables: []string{"URL=first", "HOST=first", "PASSWORD=first"}}, {Variables: []string{"URL=second"}}}
	p.Variables, p.Given.Secrets = []string{"HOST=mine"}, []string{"PASSWORD=mine"}
	env, _, err := p.home(workplace{}, nil)
	last := map[string]string{}
	for _, variable := range slices.Concat(p.Given.Secrets, env) {
		name, value, _ := strings.Cut(variable, "=")
		last[name] = value
	}
	if got := []string{last["URL"], last["HOST"], last["PASSWORD"]}; err != nil || !slices.Equal(got, []string{"first", "mine", "mine"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
