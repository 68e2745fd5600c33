package inspect

import (
	"fmt"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/spf13/viper"
	"github.com/zricethezav/gitleaks/v8/config"
)

const genericRule = "generic-api-key"

// ruleSet is the default configuration of gitleaks. Its own detector is not used: that links archive readers and a
// template engine into every start of forge, and obeys exemptions that an agent can pick.
type ruleSet struct {
	rules []config.Rule
	// placeholders are values that no rule reports.
	placeholders []*config.Allowlist
	keywords     *ahocorasick.Trie
	// ruleOf maps a keyword's number in the trie to the rules that it triggers.
	ruleOf [][]int
	byPath []config.Rule
}

// loadRules compiles on first use. The config package logs nothing at its default level for the built-in rules.
var loadRules = sync.OnceValues(func() (*ruleSet, error) {
	cfg, err := defaultConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the secret rules: %w", err)
	}
	set := &ruleSet{rules: cfg.GetOrderedRules(), placeholders: cfg.Allowlists}
	trie := ahocorasick.NewTrieBuilder()
	numbers := map[string]int{}
	for i, rule := range set.rules {
		for j, list := range rule.Allowlists {
			rule.Allowlists[j] = withoutTrie(list)
		}
		if rule.Path != nil {
			set.byPath = append(set.byPath, rule)
		}
		for _, keyword := range rule.Keywords {
			if _, ok := numbers[keyword]; !ok {
				numbers[keyword] = len(set.ruleOf)
				set.ruleOf = append(set.ruleOf, nil)
				trie.AddString(keyword)
			}
			set.ruleOf[numbers[keyword]] = append(set.ruleOf[numbers[keyword]], i)
		}
	}
	set.keywords = trie.Build()
	return set, nil
})

// withoutTrie returns a list that tries its stop words one by one. Only a match needs them, and their trie takes 9 MB.
func withoutTrie(list *config.Allowlist) *config.Allowlist {
	return &config.Allowlist{MatchCondition: list.MatchCondition, RegexTarget: list.RegexTarget, Regexes: list.Regexes, StopWords: list.StopWords}
}

func defaultConfig() (config.Config, error) {
	reader := viper.New()
	reader.SetConfigType("toml")
	if err := reader.ReadConfig(strings.NewReader(config.DefaultConfig)); err != nil {
		return config.Config{}, err
	}
	var parsed config.ViperConfig
	if err := reader.Unmarshal(&parsed); err != nil {
		return config.Config{}, err
	}
	return parsed.Translate()
}

// scope names the rules that apply to path and not to every file. Equal content in equal scopes holds equal secrets.
func (s *ruleSet) scope(path string) string {
	var ids string
	for _, rule := range s.byPath {
		if rule.Path.MatchString(path) {
			ids += rule.RuleID + " "
		}
	}
	return ids
}

// secretFile returns the rule, if any, for which the name alone marks a secret, as with a key store.
func (s *ruleSet) secretFile(path string) (string, bool) {
	for _, rule := range s.byPath {
		if rule.Regex == nil && rule.Path.MatchString(path) {
			return rule.RuleID, true
		}
	}
	return "", false
}
