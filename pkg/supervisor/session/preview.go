package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	// plainPreview is the name of the grant that a preview in the user's own browser is.
	plainPreview = "a preview in your own browser"
	// callerInterval is how often a preview checks that its command is still there.
	callerInterval = 5 * time.Second
)

// Preview joins the caller to the ports of a running session.
func (m *Manager) Preview(ctx context.Context, caller Caller, name string, request api.PreviewRequest) (guestapi.Exit, error) {
	o, err := m.running(ctx, name)
	if err != nil {
		return guestapi.Exit{}, err
	}
	if request.Plain {
		err := o.update(func(record *model.Session) { record.Grants = withOnce(record.Grants, plainPreview) })
		if err = errors.Join(err, m.services.notePlainPreview(name)); err != nil {
			return guestapi.Exit{}, err
		}
	}
	var program *guestapi.Process
	if record := o.record(); request.Command != "" {
		args := []string{"bash", "-c", "--", request.Command}
		program = &guestapi.Process{Args: args, Dir: record.Dir, Subfolder: record.Subfolder, Env: record.Env}
	}
	exit, err := relayPreview(ctx, caller, o.box, program)
	if o.working.Err() != nil {
		return exit, problem.New("session "+name+" has ended", "Start it again with `forge resume "+name+"`.")
	}
	return exit, err
}

// Preview runs the request's command on a PR's commit, in a box like that of a check, and joins the caller to its ports.
func (c *Checker) Preview(
	ctx context.Context, caller Caller, images model.ImageOptions, request api.PreviewRequest, from model.BaseCommit, author string,
) (exit guestapi.Exit, err error) {
	t := trial{purpose: "preview", images: images, launch: request.Pull.Launch, folder: request.Pull.Folder, from: from, author: author}
	err = c.inTrial(ctx, caller, t, func(ctx context.Context, e errand, env []string) (err error) {
		if request.Plain {
			if err := c.scratch.services.notePlainPreview(author); err != nil {
				return err
			}
		}
		program := guestapi.Process{Args: []string{"bash", "-c", commandScript, request.Command}, Dir: e.at.dir, Env: env}
		exit, err = relayPreview(ctx, caller, e.box, &program)
		return err
	})
	return exit, err
}

// notePlainPreview returns once the grant is on the disk.
func (s *Services) notePlainPreview(session string) error {
	s.Audit.Add(model.Event{
		Session: session, Actor: model.ByUser, Kind: model.EventGrant, Verdict: model.Allow,
		Target: plainPreview, Reason: "forge preview --plain",
	})
	return s.Audit.Flush()
}

func relayPreview(ctx context.Context, caller Caller, box *sandbox.Box, program *guestapi.Process) (guestapi.Exit, error) {
	if program != nil {
		// BROWSER keeps a dev server from looking for one in the sandbox.
		program.Env = slices.Concat(program.Env, []string{"NO_COLOR=1", "BROWSER=none", "PYTHONUNBUFFERED=1"})
	}
	if err := caller.send(wire.Started, nil); err != nil {
		return guestapi.Exit{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// While a guest reads nothing, the caller's frames wait, and its leaving shows only in a write that fails.
	go func() {
		defer cancel()
		for ctx.Err() == nil && caller.send(wire.Taken, nil) == nil {
			time.Sleep(callerInterval)
		}
	}()
	exit, err := sandbox.Call(ctx, box, guestapi.Preview, guestapi.PreviewRequest{Program: program}, caller.relay())
	if errors.Is(err, sandbox.ErrNoTunnel) {
		err = problem.Wrap(err, "the preview was cut off", "Run it again. If the sandbox ran out of memory, give it more with --memory.")
	}
	return exit, err
}
