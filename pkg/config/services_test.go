package config

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAForgesAddressIsReadTheSameHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		origin := rapid.SampledFrom([]string{"https://git.example", "http://127.0.0.1:3000", "http://git.example", "https://me:pw@git.example", "git.example"}).Draw(t, "origin")
		want := origin + rapid.StringMatching(`(/[a-u]{1,4}){0,2}`).Draw(t, "path")
		got, err := forgeURL(want + rapid.StringMatching(`(/api/v1)?/{0,2}`).Draw(t, "tail"))
		if safe := origin == "https://git.example" || strings.Contains(origin, "127."); safe != (err == nil) || (safe && got != want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestServiceSettings(t *testing.T) {
	for setting, valid := range map[string]bool{
		"FORGE_RUNTIME=Kubernetes": true, "FORGE_RUNTIME=k9s": false, "FORGE_KUBE_NAMESPACE=team-1": true, "FORGE_KUBE_NAMESPACE=../x": false,
		"FORGE_KUBE_REGISTRY=reg.example:5000/team/": true, "FORGE_KUBE_REGISTRY=team": false, "FORGE_KUBE_REGISTRY=https://reg.example": false,
		"FORGE_KUBE_WAIT=0": true, "FORGE_KUBE_WAIT=-1s": false, "FORGE_FORGEJO_URL=none": true, "FORGE_FORGEJO_TOKEN=secret word": false,
	} {
		name, _, _ := strings.Cut(setting, "=")
		if _, err := Load(nil, []string{setting}); valid != (err == nil) || (!valid && (!strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "secret"))) {
			t.Errorf("%s: %v", setting, err)
		}
	}
	loaded, err := Load(nil, []string{"FORGE_FORGEJO_TOKEN=secret"})
	if err != nil || strings.Contains(fmt.Sprint(loaded.Entries), "secret") || len(loaded.Warnings) != 1 {
		t.Errorf("a token alone: %v, %v, %v", err, loaded.Entries, loaded.Warnings)
	}
}
