package egress

import (
	"net/url"
	"strings"
)

// robotsName is what a robots.txt calls the door.
const robotsName = "forge-sandbox"

// robots holds the rules of a robots.txt that are for the door, as RFC 9309 reads them.
// The usual library keeps each rule for each agent, which lets a small file take gigabytes.
type robots []robotsRule

type robotsRule struct {
	pattern string
	allows  bool
}

func parseRobots(text string) robots {
	var ours, anyones robots
	var forUs, forAnyone, named, inRules bool
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch key {
		case "user-agent":
			isUs := strings.EqualFold(value, robotsName)
			forUs, forAnyone, named, inRules = isUs || (forUs && !inRules), value == "*" || (forAnyone && !inRules), named || isUs, false
		case "allow", "disallow":
			rule := robotsRule{pattern: unescaped(value), allows: key == "allow"}
			inRules = true
			if value != "" && forUs {
				ours = append(ours, rule)
			} else if value != "" && forAnyone {
				anyones = append(anyones, rule)
			}
		}
	}
	if named {
		return ours
	}
	return anyones
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// allow follows the longest rule that matches. Of two as long, one that allows wins.
func (r robots) allow(page *url.URL) bool {
	// A server reads /%70rivate and //private as /private.
	path, best := "/"+strings.TrimLeft(unescaped(page.RequestURI()), "/"), robotsRule{allows: true}
	for _, rule := range r {
		if longer := len(rule.pattern) - len(best.pattern); (longer > 0 || (longer == 0 && rule.allows)) && rule.matches(path) {
			best = rule
		}
	}
	return best.allows || path == "/robots.txt"
}

func (r robotsRule) matches(path string) bool {
	pattern, toEnd := strings.CutSuffix(r.pattern, "$")
	parts := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(path, parts[0])
	for i := 1; i < len(parts) && found; i++ {
		if toEnd && i == len(parts)-1 {
			return strings.HasSuffix(rest, parts[i])
		}
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && (!toEnd || rest == "")
}
