package supervisor

import (
	"forge/pkg/model"
)

// introducedSetting is the engine or cluster that the user has been told about.
const introducedSetting model.Setting[string] = "introduced engine"

// introduce tells the user once what their sandboxes run on.
func (c command) introduce() error {
	address := c.provider.Address()
	if known, err := introducedSetting.Get(c.store); known == address || err != nil {
		return err
	}
	c.caller.Notice(c.provider.Traits().Introduction)
	return introducedSetting.Set(c.store, address)
}
