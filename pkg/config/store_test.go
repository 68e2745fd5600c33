package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model/budget"
)

func TestStoreChangesOneKeyAndKeepsTheRest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.env")
	if err := os.WriteFile(path, []byte("\ufeff# mine\r\nexport forge_port = 1\r\nFORGE_PORTAL=x\r\nFORGE_AGENT=shell\r\nFORGE_PORT=2"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, change := range [][3]string{
		{"FORGE_PORT", "4000"}, {"FORGE_AGENT", ""}, {"FORGE_PORT", "many", "whole number"}, {"FORGE_PROT", "1", "not a setting"}, {"FORGE_AGENT_MODEL", "a\nB=1", "no spaces"},
	} {
		if err := Store(path, change[0], change[1]); (err == nil) != (change[2] == "") {
			t.Errorf("%q gave %v", change, err)
		}
	}
	content, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); string(content) != "# mine\nFORGE_PORT=4000\nFORGE_PORTAL=x\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %q, with mode %v", content, info.Mode())
	}
}

func TestAStoredKeyReadsBackAndIsNeverShown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.env")
	rapid.Check(t, func(t *rapid.T) {
		key := "secret" + rapid.StringMatching(`[!-&(-\[\]-~]{0,12}`).Draw(t, "key")
		if err := Store(path, "FORGE_AGENT_API_KEY", key); err != nil {
			t.Fatal(err)
		}
		if loaded, err := Load(nil, nil, path); err != nil || loaded.APIKey != key || strings.Contains(fmt.Sprint(loaded.Entries), "secret") {
			t.Fatalf("read %q, %v", loaded.APIKey, err)
		}
	})
	if _, err := Load(nil, []string{"ANTHROPIC_API_KEY=secret with a space"}); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a bad key gave %v", err)
	}
}

func TestLimitsAndTheAPIsAddress(t *testing.T) {
	loaded, err := Load(nil, []string{"FORGE_TIMEOUT=1h30m", "FORGE_MAX_TOKENS=5M", "FORGE_MAX_REQUESTS=None", "FORGE_MAX_PUSH=2k", "FORGE_MODEL_CONTEXT=32k"})
	want := budget.Amounts{budget.Time: 5400, budget.Tokens: 5_000_000, budget.Requests: 0, budget.Pushed: 2048}
	if err != nil || fmt.Sprint(loaded.Budget) != fmt.Sprint(want) || loaded.Window != 32768 {
		t.Errorf("got %v and %d, %v", loaded.Budget, loaded.Window, err)
	}
	for setting, valid := range map[string]bool{
		"FORGE_TIMEOUT=30": false, "FORGE_MAX_TOKENS=-1": false, "FORGE_MAX_TOKENS=9223372036854775807m": false, "FORGE_MODEL_CONTEXT=64": false,
		"FORGE_ANTHROPIC_URL=https://proxy.example/a": true, "FORGE_ANTHROPIC_URL=http://127.0.0.1:9": true, "FORGE_ANTHROPIC_URL=http://proxy.example": false,
	} {
		if _, err := Load(nil, []string{setting}); (err == nil) != valid {
			t.Errorf("%s gave %v", setting, err)
		}
	}
}
