package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model/budget"
	"forge/pkg/text/problem"
)

// spell writes out the short names of the cases below.
func spell(settings string) []string {
	return strings.Fields(strings.NewReplacer(
		"key=", "FORGE_AGENT_API_KEY=", "url=", "FORGE_ANTHROPIC_URL=https://",
		"KEY=", "ANTHROPIC_API_KEY=", "URL=", "ANTHROPIC_BASE_URL=https://",
		"token=", "FORGE_FORGEJO_TOKEN=", "forge=", "FORGE_FORGEJO_URL=https://",
	).Replace(settings))
}

func loadSpelt(t *testing.T, environment, repository, user string) Loaded {
	t.Helper()
	file := func(settings string) string { return save(t, strings.Join(spell(settings), "\n")) }
	return mustLoad(t, nil, spell(environment), file(repository), file(user))
}

func TestAKeyGoesOnlyToTheAddressThatItIsPairedWith(t *testing.T) {
	for _, c := range []struct{ environment, repository, user, want string }{
		{"KEY=k", "", "", "k api.anthropic.com"},
		{"KEY=k URL=work/v1/", "", "", "k work"},
		{"KEY=k URL=work", "", "key=mine", "k work"},
		{"KEY=k URL=work", "", "key=mine url=api.anthropic.com", "mine api.anthropic.com"},
		{"KEY=k URL=work", "", "url=work/", "k work"},
		{"URL=api.anthropic.com", "", "key=mine", "mine api.anthropic.com"},
		{"KEY=k", "", "url=work", "k work"},
		{"url=work", "", "key=k", "k work"},
		{"KEY=k url=work", "", "", "k work"},
		{"key=mine", "", "key=k url=work", "k work"},
		{"KEY=mine", "", "KEY=k url=work", "k work"},
		{"", "key=k url=work", "key=mine", "k work"},

		{"URL=work", "", "key=mine", ""},
		{"URL=work key=mine", "", "", ""},
		{"KEY=k URL=work", "", "url=other", ""},
		{"url=other", "", "key=k url=work", ""},
		{"", "url=other", "key=k url=work", ""},
		{"KEY=k", "url=other", "url=work", ""},
	} {
		got := loadSpelt(t, c.environment, c.repository, c.user)
		sent := got.APIKey + " " + strings.TrimPrefix(got.AnthropicURL, "https://")
		if c.want != "" && (sent != c.want || got.NoAnthropic != nil) {
			t.Errorf("%v: sent %q, %v", c, sent, got.NoAnthropic)
		}
		if c.want == "" && (got.APIKey != "" || !strings.Contains(fmt.Sprint(got.NoAnthropic), "is not paired with")) {
			t.Errorf("%v: sent %q, %v", c, sent, got.NoAnthropic)
		}
	}
}

func TestAForgesTokenGoesOnlyToThatForge(t *testing.T) {
	for _, c := range []struct{ environment, repository, user, want string }{
		{"", "", "forge=a token=a", "a"},
		{"token=new", "", "forge=a token=a", "new"},
		{"forge=a", "", "token=a", "a"},
		{"token=a", "forge=b token=b", "forge=a", "b"},
		{"", "forge=b", "forge=a token=a", ""},
		{"forge=b", "", "forge=a token=a", ""},
		{"token=a", "forge=b", "forge=a", ""},
	} {
		got := loadSpelt(t, c.environment, c.repository, c.user)
		if got.ForgeToken != c.want || (len(got.Warnings) == 1) != (c.want == "") {
			t.Errorf("%v: sent %q to %s, with %q", c, got.ForgeToken, got.ForgeURL, got.Warnings)
		}
	}
}

func TestAKeyWithAnAddressBesideItGoesNowhereElse(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var sources []string
		for range 3 {
			// Each key is named after its address.
			own := rapid.SampledFrom([]string{"", "url=a", "url=b", "key=free", "key=a url=a", "key=b url=b"}).Draw(r, "own")
			shared := rapid.SampledFrom([]string{"", "URL=a", "KEY=a URL=a", "KEY=c URL=c"}).Draw(r, "shared")
			sources = append(sources, own+" "+shared)
		}
		got := loadSpelt(t, sources[0], sources[1], sources[2])
		if got.APIKey != "" && got.APIKey != "free" && "https://"+got.APIKey != got.AnthropicURL {
			r.Fatalf("%q sent the key of %s to %s", sources, got.APIKey, got.AnthropicURL)
		}
	})
}

func TestAnotherProgramsAddressFailsOnlyClaude(t *testing.T) {
	for _, environ := range [][]string{
		{"ANTHROPIC_BASE_URL=http://box.test:11434"},
		{"ANTHROPIC_BASE_URL=https://ann:secret@box.test"},
		{"ANTHROPIC_BASE_URL=http://127.0.0.1:4000", "FORGE_SERVER=box.test"},
	} {
		got := mustLoad(t, nil, append(environ, "ANTHROPIC_API_KEY=secret"))
		reason := fmt.Sprint(got.NoAnthropic)
		if got.APIKey != "" || !strings.HasPrefix(reason, "ANTHROPIC_BASE_URL is") || strings.Contains(reason, "secret") {
			t.Errorf("%q gave %q, %v", environ, got.APIKey, reason)
		}
	}
}

func TestOnlyAnAddressThatCanBeUsedIsStored(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_BASE_URL", "FORGE_ANTHROPIC_URL"} {
		for value, allowed := range map[string]bool{"https://box.test": true, "box.test": false, "http://box.test": false} {
			if err := Store(save(t, ""), name, value); (err == nil) != allowed {
				t.Errorf("%s=%s: %v", name, value, err)
			}
		}
	}
}

func TestChangingAnAddressDoesNotTakeItsSecretAlong(t *testing.T) {
	for _, c := range []struct {
		file, name, value string
		allowed           bool
	}{
		{"forge=a token=a", "FORGE_FORGEJO_URL", "https://b", false},
		{"key=k url=work", "FORGE_ANTHROPIC_URL", "https://other", false},
		{"key=k url=work", "FORGE_ANTHROPIC_URL", "", false},
		{"forge=a token=a", "FORGE_FORGEJO_URL", "https://a/", true},
		{"forge=a token=a", "FORGE_FORGEJO_URL", "none", true},
		{"forge=a", "FORGE_FORGEJO_URL", "https://b", true},
		{"key=k", "FORGE_ANTHROPIC_URL", "https://work", true},
	} {
		if err := Store(save(t, strings.Join(spell(c.file), "\n")), c.name, c.value); (err == nil) != c.allowed {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestALimitOfZeroIsAnErrorThatNamesNone(t *testing.T) {
	for _, k := range new(Settings).budgetKeys() {
		name := k.Names[0]
		for _, zero := range []string{"0", "00", "0s", "0k", "-1"} {
			_, asFlag := Load([]Entry{{Key: name, Value: zero}}, nil)
			_, asVariable := Load(nil, []string{name + "=" + zero})
			for _, err := range []error{asFlag, asVariable, Store(save(t, ""), name, zero)} {
				if err == nil || !strings.Contains(problem.From(err).Remedy, "none") {
					t.Errorf("%s=%s gave %v", name, zero, err)
				}
			}
		}
		limits := mustLoad(t, nil, []string{name + "=None"}).Budget
		if !slices.Equal(slices.Collect(maps.Values(limits)), []int64{0}) {
			t.Errorf("%s=None gave %v", name, limits)
		}
	}
}

func TestALimitThatWasStoredAsZeroStaysLifted(t *testing.T) {
	loaded, err := Load(nil, nil, save(t, "FORGE_TIMEOUT=0\nFORGE_MAX_POSTS=10"))
	if err != nil {
		t.Fatal(err)
	}
	if want := (budget.Amounts{budget.Time: 0, budget.Posts: 10}); !maps.Equal(loaded.Budget, want) {
		t.Errorf("the limits are %v, want %v", loaded.Budget, want)
	}
	if len(loaded.Warnings) != 1 || !strings.Contains(loaded.Warnings[0], "FORGE_TIMEOUT=none") {
		t.Errorf("the warnings are %q", loaded.Warnings)
	}
}

func TestATokenStaysPairedWhenItsAddressIsDropped(t *testing.T) {
	const address, token = "FORGE_FORGEJO_URL", "FORGE_FORGEJO_TOKEN"
	for _, dropped := range []string{"", "none"} {
		file := save(t, address+"=https://a\n"+token+"=secret")
		stores := func(name, value string, allowed bool) {
			t.Helper()
			if err := Store(file, name, value); (err == nil) != allowed {
				t.Fatalf("after %q, storing %s=%s gave %v", dropped, name, value, err)
			}
		}
		sends := func(want string, environ ...string) {
			t.Helper()
			loaded, err := Load(nil, environ, file)
			if err != nil || loaded.ForgeToken != want || (want != "" && len(loaded.Warnings) > 0) {
				t.Errorf("after %q, %v gave the token %q, %q and %v", dropped, environ, loaded.ForgeToken, loaded.Warnings, err)
			}
		}
		stores(address, dropped, true)
		sends("", address+"=https://b")
		sends("secret", address+"=https://a")
		stores(address, "https://b", false)
		stores(address, "https://a", true)
		sends("secret")

		stores(address, dropped, true)
		stores(token, "second", true)
		stores(address, "https://b", true)
		sends("second")
	}
}
