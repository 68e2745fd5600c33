//go:build linux

package guest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/advice"
	"forge/pkg/guest/deliver"
	"forge/pkg/guest/gh"
	"forge/pkg/guest/setup"
)

// attend runs an agent on its task, then again on the messages that it has not had, and then delivers its work.
func attend(encoded string, args []string) (int, error) {
	var plan guestapi.Unattended
	if err := json.Unmarshal([]byte(encoded), &plan); err != nil {
		return 0, err
	}
	// The agent is in this process group, so it gets each signal too, and decides what that means.
	interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	var before string
	if plan.Delivery != nil {
		if err := deliver.Enter(interrupted, git.Runner{}, *plan.Delivery); err != nil {
			return 0, fmt.Errorf("forge: cannot go to the PR's branch: %w", err)
		}
		if err := gh.Download(plan.Delivery.Attachments); err != nil {
			_, _ = fmt.Fprintln(os.Stderr, "forge:", err)
		}
		if plan.Delivery.HasPR {
			before, _ = git.Runner{}.Output(interrupted, "rev-parse", "--verify", "refs/remotes/origin/"+plan.Delivery.Branch)
		}
	}
	code, err := runAgent(plan, args, os.Stdin)
	for previous := ""; plan.FollowUp != nil && code == 0 && err == nil; {
		// A message that does not get through stays with the supervisor, which tells the user.
		text, _ := fetchMessages(interrupted, "?last")
		if text == "" || text == previous {
			break
		}
		previous = text
		code, err = followUp(plan, text)
	}
	if plan.Delivery == nil || code != 0 || err != nil {
		return code, err
	}
	if err = setup.Reveal("."); err == nil {
		err = tellOfFilters(interrupted, plan, args, before)
	}
	if err == nil {
		err = deliver.Finish(interrupted, git.Runner{}, *plan.Delivery)
	}
	if err != nil {
		return 0, fmt.Errorf("forge: cannot commit and push the agent's work: %w", err)
	}
	return 0, nil
}

// tellOfFilters runs the agent once more if its commits since before hold a file that skips one of the user's filters.
// The supervisor cannot see that. The work is delivered whatever the agent makes of it, since it may be what the user wants.
func tellOfFilters(ctx context.Context, plan guestapi.Unattended, args []string, before string) error {
	adviser := advice.Load()
	if adviser.Filters.Drivers == "" {
		return nil
	}
	if err := deliver.Commit(ctx, git.Runner{}, *plan.Delivery); err != nil {
		return err
	}
	text, _ := adviser.OnFilters(ctx, before)
	if text == "" {
		return nil
	}
	_, _ = io.WriteString(os.Stderr, text)
	var err error
	if plan.FollowUp != nil {
		_, err = followUp(plan, text)
	} else {
		_, err = runAgent(plan, args, strings.NewReader(text))
	}
	return err
}

func followUp(plan guestapi.Unattended, text string) (int, error) {
	how := plan.FollowUp
	if how.OnStdin {
		return runAgent(plan, slices.Concat(how.Before, how.After), strings.NewReader(text))
	}
	argument, long := guestapi.Fit(text, guestapi.ReadTaskFile)
	if err := writeLongTask(long); err != nil {
		return 0, err
	}
	return runAgent(plan, slices.Concat(how.Before, []string{argument}, how.After), nil)
}

func runAgent(plan guestapi.Unattended, args []string, stdin io.Reader) (int, error) {
	agent := exec.Command("/bin/sh", append([]string{"-c", execArgs, "forge"}, args...)...) //nolint:gosec // running it is the job
	agent.Dir = nearestFolder(".", plan.Subfolder)
	agent.Stdin, agent.Stdout, agent.Stderr = stdin, os.Stdout, os.Stderr
	if err := agent.Run(); agent.ProcessState == nil {
		return 0, err
	}
	return guestapi.ExitCode(agent.ProcessState.Sys().(syscall.WaitStatus)), nil
}
