package inspect

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"

	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
)

const (
	// assignment starts the rules for `name = value`. They are by far the slowest, so they run only near their keywords.
	assignment = `[\w.-]{0,50}?`
	// nameReach and valueReach bound such a match before and after its keyword.
	nameReach, valueReach = 128, 1024
	// longestPlaceholder keeps a word such as "false" from exempting the private key that it was put into.
	longestPlaceholder = 100
)

type span struct{ start, end int }

// secret is a rule's match. Its span covers the value alone.
type secret struct {
	span
	rule, value string
	line        int
}

func (s secret) describe() string {
	return s.rule + " (" + ui.Line(s.value[:min(4, len(s.value)/4)]) + "…)"
}

// find returns the secrets in text, in order, whose match touches a byte that wanted accepts.
func (s *ruleSet) find(path string, text []byte, wanted func(span) bool) []secret {
	var found []secret
	for i, regions := range s.regions(text, wanted) {
		rule := &s.rules[i]
		if len(regions) == 0 || rule.Path != nil && !rule.Path.MatchString(path) {
			continue
		}
		for _, region := range regions {
			part := text[region.start:region.end]
			for _, groups := range rule.Regex.FindAllSubmatchIndex(part, -1) {
				at := valueSpan(rule, groups)
				match, value := strings.Trim(string(part[groups[0]:groups[1]]), "\n"), strings.Trim(string(part[at.start:at.end]), "\n")
				if wanted(span{region.start + groups[0], region.start + at.end}) && !s.exempt(rule, match, value) {
					found = append(found, secret{span: span{region.start + at.start, region.start + at.end}, rule: rule.RuleID, value: value})
				}
			}
		}
	}
	return preferSpecific(found)
}

// regions returns, for each rule, the parts of text that its keywords make worth searching.
func (s *ruleSet) regions(text []byte, wanted func(span) bool) [][]span {
	// Only ASCII is folded, so that offsets hold.
	lower := bytes.Clone(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	regions := make([][]span, len(s.rules))
	s.keywords.Walk(lower, func(last, length, keyword int64) bool {
		// Compressed data holds every short keyword by chance, which would run their rules on all of it.
		if length <= 3 && !inPrintableRun(text, int(last)) {
			return true
		}
		for _, i := range s.ruleOf[keyword] {
			near := span{0, len(text)}
			if strings.HasPrefix(strings.TrimPrefix(s.rules[i].Regex.String(), "(?i)"), assignment) {
				near = around(text, int(last))
				if !wanted(near) {
					continue
				}
			}
			if n := len(regions[i]); n > 0 && near.start <= regions[i][n-1].end {
				regions[i][n-1].end = near.end
			} else {
				regions[i] = append(regions[i], near)
			}
		}
		return true
	})
	return regions
}

// inPrintableRun reports whether text[at] lies in enough plain ASCII to be part of a secret.
func inPrintableRun(text []byte, at int) bool {
	const shortest = 12
	run := 0
	for _, b := range text[max(0, at-shortest+1):min(len(text), at+shortest)] {
		run++
		if b > '~' || b < '\t' || b > '\r' && b < ' ' {
			run = 0
		}
		if run == shortest {
			return true
		}
	}
	return false
}

// around returns where an assignment can lie whose keyword ends at text[at].
func around(text []byte, at int) span {
	start := max(0, at-nameReach)
	start += bytes.LastIndexByte(text[start:at], '\n') + 1
	// The name and operator are short, and after them the first space ends the value.
	const operatorReach = 64
	end, limit := min(len(text), at+operatorReach), min(len(text), at+valueReach)
	if space := bytes.IndexAny(text[end:limit], " \t\n"); space >= 0 {
		limit = end + space + 1
	}
	return span{start, limit}
}

// valueSpan picks the rule's secret group, else the first that matched something, else the whole match.
func valueSpan(rule *config.Rule, groups []int) span {
	for i := 2 * max(1, rule.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}

// exempt applies the allow lists that judge the match itself. Those that go by the path or by the rest of the line are the agent's to pick.
func (s *ruleSet) exempt(rule *config.Rule, match, value string) bool {
	if rule.Entropy > 0 && entropy(value) <= rule.Entropy {
		return true
	}
	// With go.sum no longer exempt, the checksum of a module with "auth" in its name would pass for a key.
	if rule.RuleID == genericRule && len(value) == 44 && strings.Contains(match, " h1:"+value) {
		return true
	}
	allows := func(list *config.Allowlist) bool {
		if list.RegexTarget == "line" || list.MatchCondition == config.AllowlistMatchAnd {
			return false
		}
		stopped, _ := list.ContainsStopWord(value)
		if list.RegexTarget == "match" {
			return stopped || list.RegexAllowed(match)
		}
		return stopped || list.RegexAllowed(value)
	}
	return slices.ContainsFunc(rule.Allowlists, allows) || len(value) <= longestPlaceholder && slices.ContainsFunc(s.placeholders, allows)
}

// entropy is Shannon's, in bits per byte.
func entropy(value string) float64 {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	var bits float64
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// preferSpecific sorts found, and drops a generic match where another rule names the same secret.
func preferSpecific(found []secret) []secret {
	slices.SortStableFunc(found, func(a, b secret) int { return cmp.Compare(a.start, b.start) })
	var kept []secret
	for _, next := range found {
		last := len(kept) - 1
		switch overlaps := last >= 0 && next.start < kept[last].end; {
		case overlaps && kept[last].rule == genericRule:
			kept[last] = next
		case !overlaps || next.rule != genericRule:
			kept = append(kept, next)
		}
	}
	return kept
}

// credential finds what is a secret by its place, whatever it looks like: a URL's password, a bearer token, or a key that was cut short.
var credential = pattern.Lazy(`(?i)(://[^/:@\s]*:|\bbearer +|-----BEGIN[ A-Z]*PRIVATE KEY-----)(?:[^/@\s]+@|[\w.~+/=-]{8,}|\s[\w+/=\s\\]{16,})`)

// Mask replaces each secret in text with a note of its kind.
func Mask(text string) string {
	rules, err := loadRules()
	if err != nil {
		return "[masked]"
	}
	// In JSON, the backslash before a quote would hide the end of a secret from its rule.
	text = strings.NewReplacer(`\"`, `"`, `\n`, "\n").Replace(text)
	var out strings.Builder
	done := 0
	for _, found := range rules.find("", []byte(text), func(span) bool { return true }) {
		if found.start >= done {
			out.WriteString(text[done:found.start] + "[masked " + found.rule + "]")
		}
		done = max(done, found.end)
	}
	return credential().ReplaceAllString(out.String()+text[done:], "$1[masked]")
}

// MaskOutside replaces each secret in outside text, and counts them. Text that has none stays as it is.
func MaskOutside(text string) (string, int) {
	masked := Mask(text)
	if count := strings.Count(masked, "[masked") - strings.Count(text, "[masked"); count > 0 {
		return masked, count
	}
	return text, 0
}
