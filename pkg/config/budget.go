package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/model/budget"
)

func (s *Settings) budgetKeys() []key {
	limit := func(name string, kind budget.Kind, parse func(string) (int64, error), meaning, unset string) key {
		return key{[]string{name}, "", func(text string) (err error) {
			if s.Budget == nil {
				s.Budget = budget.Amounts{}
			}
			// Only none lifts a limit. Some programs take 0 for that, and others for "nothing at all".
			if s.Budget[kind] = 0; !strings.EqualFold(text, None) {
				s.Budget[kind], err = parse(strings.ToLower(text))
			}
			return err
		}, About{Meaning: meaning, Unset: unset, Page: "sessions.md#budgets"}}
	}
	return []key{
		limit("FORGE_TIMEOUT", budget.Time, seconds, "A session's wall time, as with --timeout", "8h when unattended, else none"),
		limit("FORGE_MAX_REQUESTS", budget.Requests, count, "A session's model requests, as with --max-requests", "2000 when unattended, else none"),
		limit("FORGE_MAX_TOKENS", budget.Tokens, count, "A session's tokens, as with --max-tokens", "100m when unattended, else none"),
		limit("FORGE_MAX_POSTS", budget.Posts, count, "A session's PRs, issues, comments and edits", "500"),
		limit("FORGE_MAX_PUSH", budget.Pushed, size, "The bytes that a session may push", "4g"),
		limit("FORGE_MAX_WORKSPACE", budget.Workspace, size, "The size of a session's workspace", "50g"),
	}
}

// migrateZeroLimits gives a stored limit of 0 the meaning that the first release stored it with. It returns warnings.
func migrateZeroLimits(inFile []Entry) []string {
	var warnings []string
	limits := namesOf(new(Settings).budgetKeys())
	for i, entry := range inFile {
		if entry.Value == "0" && slices.Contains(limits, entry.Key) {
			inFile[i].Value = None
			warnings = append(warnings, fmt.Sprintf("%s=0 in %s means no limit: write %s=none", entry.Key, entry.Source, entry.Key))
		}
	}
	return warnings
}

func seconds(text string) (int64, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < time.Second {
		return 0, errors.New("a time with its unit, such as 90s, 30m or 2h, or none for no limit")
	}
	return int64(duration.Seconds()), nil
}

func count(text string) (int64, error) {
	scale := int64(1)
	for suffix, factor := range map[string]int64{"k": 1_000, "m": 1_000_000} {
		if strings.HasSuffix(text, suffix) {
			scale = factor
		}
	}
	if scale > 1 {
		text = text[:len(text)-1]
	}
	n, err := strconv.ParseInt(text, 10, 42)
	if err != nil || n < 1 {
		return 0, errors.New("a whole number, such as 500, 200k or 5m, or none for no limit")
	}
	return n * scale, nil
}

func size(text string) (int64, error) {
	n, err := units.RAMInBytes(text)
	if err != nil || n < 1 {
		return 0, errors.New("a size, such as 500m or 20g, or none for no limit")
	}
	return n, nil
}

// window reads a context size. As in Ollama, 64k is 65,536.
func window(text string) (int, error) {
	n, err := units.RAMInBytes(text)
	if err != nil || n < 2048 || n > 16<<20 {
		return 0, errors.New("a number of tokens from 2048 up, such as 32768 or 128k")
	}
	return int(n), nil
}

// apiURL takes plain HTTP on loopback only, because every request holds the key.
func apiURL(text string) (string, error) {
	address, err := url.Parse(text)
	if err == nil && address.Host != "" && address.User == nil && address.RawQuery == "" && address.Fragment == "" {
		if address.Scheme == "https" || (address.Scheme == "http" && isLoopback(text)) {
			return strings.TrimSuffix(strings.TrimRight(address.String(), "/"), "/v1"), nil
		}
	}
	return "", errors.New("an https address, or an http one on this machine")
}

func isLoopback(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

func apiKey(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the key alone, with no space")
	}
	return text, nil
}

// shown is a value as it may be printed.
func shown(entry Entry) string {
	if (strings.HasSuffix(entry.Key, "_KEY") || strings.HasSuffix(entry.Key, "_TOKEN")) && entry.Value != "" {
		return "(hidden)"
	}
	if address, err := url.Parse(entry.Value); err == nil && address.User != nil {
		return address.Redacted()
	}
	return entry.Value
}
