package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
)

const maxCheckOutput = 64 * units.MiB

// checkScript gives the command one pipe, which keeps its two streams in order.
const checkScript = `git ls-files --stage | sed -n 's/^160000 [^\t]*\t//p' | while read -r path; do
	[ -e "$path/.git" ] || echo "forge: the submodule $path is empty, because the user's checkout does not have it at the commit that is pinned here"
done
exec bash -c -- "$0" 2>&1`

var (
	errCheckOverdue = errors.New("overdue")
	errCheckFloods  = errors.New("flood")
)

// Check runs the user's check on a commit, in a sandbox of its own that reaches neither a model nor the forge.
// What it asks of the internet goes in the record of the session called author.
func (m *Manager) Check(ctx context.Context, caller Caller, images model.ImageOptions, check api.CheckSpec, on model.BaseCommit, author string) (model.Check, error) {
	p, err := m.preflight(ctx, caller, images, check.Launch)
	if err != nil {
		return model.Check{}, err
	}
	p.Turn.Fork = on.Fork
	// It stays a starting session, which is never listed, and which a new supervisor removes.
	record := model.Session{
		Name: "check-" + strings.ToLower(rand.Text()[:8]), State: model.Starting, Workspace: model.WorkspaceUnsaved, Engine: m.Address(),
		ForgeSlug: on.ForgeSlug, RepositoryID: on.RepositoryID, Commit: on.Commit, Base: on.Base, Branch: "forge-check", Dir: path.Join(guestapi.Home, check.Folder),
	}
	p.describe(&record)
	s, err := m.reserve(record)
	if err != nil {
		return model.Check{}, err
	}
	defer s.forget()
	defer context.AfterFunc(ctx, s.stop)()
	s.checks = cmp.Or(author, s.name)
	if err := s.furnish(s.working, caller, p, func(context.Context) error { return nil }); err != nil {
		return model.Check{}, err
	}
	caller.Progress("running the check")
	go s.keepSize()
	return s.runCheck(check)
}

func (s *live) runCheck(check api.CheckSpec) (model.Check, error) {
	limit, record, began := time.Duration(check.Seconds)*time.Second, s.snapshot(), time.Now()
	ctx, cancel := context.WithTimeoutCause(s.working, limit, errCheckOverdue)
	defer cancel()
	var log checklog.Buffer
	exit, err := call(ctx, s, guestapi.Launch, guestapi.Process{
		Args: []string{"bash", "-c", checkScript, check.Command},
		Dir:  record.Dir, Env: append(record.Env, "CI=true", "NO_COLOR=1"), Input: new(""),
	}, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		if log.Add(frame.Payload); log.Size() > maxCheckOutput {
			return errCheckFloods
		}
		return nil
	}})
	took := time.Since(began).Round(time.Second)
	result := model.Check{State: model.CheckBroken, Commit: record.Commit, Command: check.Command, Seconds: int64(took.Seconds()), Log: log.String()}
	switch {
	case err == nil && exit.Code == 0:
		result.State, result.Detail = model.CheckPassed, "exited with 0"
	case err == nil:
		result.State, result.Detail = model.CheckFailed, fmt.Sprintf("exited with %d", exit.Code)
	case errors.Is(err, errCheckOverdue):
		result.Detail = fmt.Sprintf("was ended after %s (FORGE_CHECK_TIMEOUT)", limit)
	case errors.Is(err, errCheckFloods):
		result.Detail = "was ended for printing more than " + units.BytesSize(maxCheckOutput)
	case s.snapshot().Limit != "":
		result.Detail = "reached " + s.snapshot().Limit
	case errors.Is(err, errNoTunnel) && s.working.Err() == nil:
		result.Detail = "lost its sandbox, perhaps for want of memory (--memory)"
	default:
		return model.Check{}, err
	}
	return result, nil
}
