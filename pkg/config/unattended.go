package config

import (
	"errors"
	"strings"
)

// Unattended says how PRs are checked, and how jobs run.
type Unattended struct {
	// Check is a shell command, or empty for no check.
	Check        string
	CheckSeconds int64
	Jobs         int
	// Notify is Desktop, None or a shell command.
	Notify string
}

// Desktop is the value of Notify that asks for the system's own notification.
const Desktop = "desktop"

func (s *Settings) unattendedKeys() []key {
	return []key{
		{[]string{"FORGE_CHECK"}, "", func(text string) error {
			if s.Check = text; strings.EqualFold(text, None) {
				s.Check = ""
			}
			return nil
		}, About{
			Meaning: "The command that tests a PR, or none, as with --check", Page: "unattended.md#checks",
		}},
		{[]string{"FORGE_CHECK_TIMEOUT"}, "30m", into(&s.CheckSeconds, checkSeconds), About{
			Meaning: "How long that command may run", Page: "unattended.md#checks",
		}},
		{[]string{"FORGE_JOBS"}, "1", into(&s.Jobs, between(1, 64)), About{
			Meaning: "How many jobs run at once, as with --jobs", Page: "unattended.md#the-queue",
		}},
		{[]string{"FORGE_NOTIFY"}, Desktop, func(text string) error {
			if s.Notify = text; strings.EqualFold(text, None) || strings.EqualFold(text, Desktop) {
				s.Notify = strings.ToLower(text)
			}
			return nil
		}, About{
			Meaning: "How a job's end is announced: desktop, none or a command, as with --notify", Page: "unattended.md#notifications",
		}},
	}
}

// checkSeconds has no way to say "never", because a check that hangs would hold up the queue.
func checkSeconds(text string) (int64, error) {
	limit, err := seconds(strings.ToLower(text))
	if err != nil {
		return 0, errors.New("a time with its unit, such as 90s, 30m or 2h")
	}
	return limit, nil
}
