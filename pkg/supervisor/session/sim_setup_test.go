package session_test

import (
	"context"
	"io"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// wholeResult ends every result that a guest sends. Before it is the commit that the set-up ran on.
const wholeResult = ", installed"

func imageOptions() model.ImageOptions {
	return model.ImageOptions{Setup: model.SetupLimits{Seconds: 600, Cache: 1 << 20}}
}

// withSetup gives all later launches a set-up.
func withSetup(w *world) { w.setup = model.Setup{Command: "install"} }

// handleResults treats every commit as one with manifests of its own.
func (g *guest) handleResults(mux wire.Mux) {
	var stagedID string
	handle(g, mux, guestapi.Survey, func(request guestapi.SurveyRequest) (guestapi.Inputs, error) {
		return guestapi.Inputs{Digest: request.Tree, Staged: stagedID}, nil
	})
	handle(g, mux, guestapi.Mark, func(string) (wire.None, error) { return wire.None{}, nil })
	handle(g, mux, guestapi.Built, func(string) ([]string, error) { return nil, nil })
	handle(g, mux, guestapi.Place, func(guestapi.PlaceRequest) (wire.None, error) {
		g.volume.dependencies = g.volume.staged
		return wire.None{}, nil
	})
	guestapi.Stage.Handle(mux, func(ctx context.Context, conn *wire.Conn, id string) (wire.None, error) {
		result, err := io.ReadAll(conn.ReceiveStream(ctx))
		if err != nil {
			return wire.None{}, err
		}
		return wire.None{}, g.effect(ctx, "stage", func() error {
			stagedID, g.volume.staged = id, string(result)
			return nil
		})
	})
	guestapi.Collect.Handle(mux, func(ctx context.Context, conn *wire.Conn, _ string) ([]string, error) {
		if err := conn.Send(wire.Data, []byte(g.volume.checkout.Commit)); err != nil {
			return nil, err
		}
		time.Sleep(time.Second)
		if err := g.effect(ctx, "collect", func() error { return nil }); err != nil {
			return nil, err
		}
		return nil, conn.Send(wire.Data, []byte(wholeResult))
	})
}

// checkDependencies is called as a program starts. One that starts from the user's files must have the user's result.
func (g *guest) checkDependencies() {
	has, isSetup := g.volume.dependencies, g.name() == "forge-setup"
	isUsers := isSetup || (g.volume.checkout.Commit == head && len(g.volume.edits) == 0)
	switch {
	case g.world.setup.Command == "" || (isSetup && has == ""):
	case !strings.HasSuffix(has, wholeResult), isUsers && has != head+wholeResult:
		g.world.fail("%s starts with the dependencies %q", g.name(), has)
	}
}

func answerSources(answers wire.Answers) {
	api.AskSources.Answer(answers, func(_ context.Context, _ wire.None, w io.Writer) error {
		_, err := io.WriteString(w, "{}")
		return err
	})
}
