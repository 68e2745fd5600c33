package config

import (
	"strings"

	"forge/pkg/model"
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
		{[]string{"FORGE_AGENT_IMAGE"}, "", into(&c.Image, imageOrNone), About{
			Meaning: "An image to put the agent on, or none, as with --image", Page: "agents.md#your-own-image",
		}},
		{[]string{"FORGE_TOOLCHAIN"}, "auto", into(&c.Toolchains, model.ParseToolchains), About{
			Meaning: "The sandbox's languages, as with --toolchain", Page: "agents.md#toolchains",
		}},
		{[]string{"FORGE_DEVCONTAINER"}, "", into(&c.DevContainer, imageOrNone), About{
			Meaning: "The image of a devcontainer.json that you have accepted, or none", Page: "agents.md#devcontainerjson",
		}},
		{[]string{"FORGE_BRING"}, "none", into(&c.Bring, model.ParseOwn), About{
			Meaning: "Your own instructions, commands and skills for the agent, as with --bring", Page: "agents.md#your-own-instructions-commands-and-skills",
		}},
	}
}

func imageOrNone(text string) (string, error) {
	if strings.EqualFold(text, None) {
		return None, nil
	}
	return ParseImage(text)
}
