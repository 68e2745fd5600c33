package supervisor

import (
	"forge/pkg/model"
)

// introducedSetting is the engine or cluster that the user has been told about.
const introducedSetting model.Setting[string] = "introduced engine"

// introduce tells the user once what their sandboxes run on.
func (c command) introduce() error {
	address := c.sessions.Address()
	if known, err := introducedSetting.Get(c.store); known == address || err != nil {
		return err
	}
	switch {
	case c.cluster != nil:
		c.caller.Notice("sandboxes are pods on " + address + ". A pod has a network interface, which only a NetworkPolicy closes; forge tests that at each start")
	case c.engine.Rootless():
		c.caller.Notice("the engine at " + address + " is rootless")
	default:
		c.caller.Notice("the engine at " + address + " is not rootless. The agent is never root; a rootless engine would add a layer")
	}
	return introducedSetting.Set(c.store, address)
}
