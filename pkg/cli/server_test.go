package cli

import (
	"os"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/model"
)

// useServer sets FORGE_SERVER, with a stand-in for ssh that runs this program as a server with an engine of its own.
func (r *rig) useServer() (engine string) {
	program, err := os.Executable()
	r.must(err)
	engine = "unix://" + filepath.Join(r.paths.State, "no-engine-of-the-server")
	testenv.WriteTree(r, os.Getenv("PATH"), map[string]string{
		"ssh": "#!/bin/sh\nDOCKER_HOST='" + engine + "' FORGE_SERVER= exec '" + program + "' serve --stdio\n",
	})
	r.Setenv("FORGE_SERVER", "server.test")
	return engine
}

func TestWithAServerTheEngineAndTheModelsAreTheServers(t *testing.T) {
	r := newRig(t)
	engine := r.useServer()
	lists := answer(r, api.List, nil)
	r.forge(0, "list")
	same(r, lists.take()[0].Host.Engine.Host, engine)
	r.forge(0, "models --json").hasJSON(`{"name": "small"}`)
	refuse(r, api.List, os.ErrClosed)
	r.forge(exitFailure, "list").says("on server.test: " + os.ErrClosed.Error())
}

func TestAServersRecordChoosesNothingThatAResumeSendsThere(t *testing.T) {
	r := newRig(t)
	other, _ := r.newRepository()
	session := r.stored(other)
	session.Agent, session.Server = "claude", model.Upstream{Anthropic: true}
	answer(r, api.Find, session)
	resumes := play(r, api.Resume, exited(0))
	r.useServer()
	t.Setenv("FORGE_AGENT_API_KEY", "key")
	r.forge(exitNotStarted, "resume -p task --claude").says("belongs to " + other)
	r.forge(exitNotStarted, "resume -p task --repo", other).says("only when you say so")
	resumes.none()
	r.forge(0, "resume -p task --claude --repo", other).says("the session had your own skills")
	same(r, resumes.one().Bring, "none")
	r.forge(0, "resume -p task --claude --bring skills --repo", other)
	same(r, resumes.one().Bring, "skills")
}
