package config

import (
	"strings"

	"forge/pkg/internal/bring"
	"forge/pkg/internal/toolchain"
)

// None turns down the image that would otherwise be used or offered.
const None = "none"

// Contents are the settings that say what is in a sandbox.
type Contents struct {
	Image string
	// Toolchains is nil when they are to be detected.
	Toolchains []string
	// DevContainer is the image of a devcontainer.json that the user has accepted.
	DevContainer string
	Bring        []string
}

func (c *Contents) contentKeys() []key {
	return []key{
		{[]string{"FORGE_AGENT_IMAGE"}, "", into(&c.Image, imageOrNone)},
		{[]string{"FORGE_TOOLCHAIN"}, "auto", into(&c.Toolchains, toolchain.Parse)},
		{[]string{"FORGE_DEVCONTAINER"}, "", into(&c.DevContainer, imageOrNone)},
		{[]string{"FORGE_BRING"}, "none", into(&c.Bring, bring.Parse)},
	}
}

func imageOrNone(text string) (string, error) {
	if strings.EqualFold(text, None) {
		return None, nil
	}
	return toolchain.ParseImage(text)
}
