package control

import (
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/text/problem"
)

// The calls for Ask. They find on a server what a command would otherwise find on the machine where it runs.
const (
	Describe wire.Op[wire.None, Machine]              = "describe"
	Models   wire.Op[wire.None, []ollama.Installed]   = "models"
	Sources  wire.Op[[]grant.Grant, model.Registries] = "sources"
	// CheckModel gives the doctor's findings on Ollama.
	CheckModel wire.Op[ModelChoice, []api.Finding] = "check model"
	// Usage says what the state holds under each slug. It starts no supervisor.
	Usage wire.Op[wire.None, []model.Usage] = "usage"
	// AwaitDown returns once no supervisor runs.
	AwaitDown wire.Op[wire.None, wire.None] = "await down"
)

// Machine is what a server's own settings and environment decide.
type Machine struct {
	Host api.Host `json:"host"`
	// NoEngine says why Host has none.
	NoEngine *problem.Error    `json:"noEngine"`
	Settings config.ServerSide `json:"settings"`
	HasState bool              `json:"hasState"`
	// NotifyEnv is for Notify.Env.
	NotifyEnv []string `json:"notifyEnv"`
}

// ModelChoice is the model that the user's settings name, if any, and the state that a failure to use it has.
type ModelChoice struct {
	Model    string `json:"model"`
	Severity string `json:"severity"`
}
