package config

import "forge/pkg/model"

// Images are the settings of image builds.
type Images struct {
	BaseImage       string
	ForgeImage      string
	MicromambaImage string
	CondaChannel    string
	BuildNetwork    string
}

func (s *Images) imageKeys() []Key {
	return []Key{
		{[]string{"FORGE_BASE_IMAGE"}, "docker.io/library/debian:trixie-slim", into(&s.BaseImage, word),
			"What the sandbox is built on. It needs apt-get", "", ""},
		{[]string{"FORGE_FORGEJO_IMAGE"}, "docker.gitea.com/gitea:1.25.5-rootless", into(&s.ForgeImage, word),
			"What the bundled forge is built on", "", ""},
		{[]string{"FORGE_MICROMAMBA_IMAGE"}, model.DefaultMicromambaImage, into(&s.MicromambaImage, word),
			"The image whose /bin/micromamba downloads the sandbox's tools", "", "tools.md#mirrors"},
		{[]string{"FORGE_CONDA_CHANNEL"}, model.DefaultChannel, into(&s.CondaChannel, word),
			"Where the sandbox's tools come from: conda-forge, or the URL of a mirror of it", "", "tools.md#mirrors"},
		{[]string{"FORGE_BUILD_NETWORK"}, "", into(&s.BuildNetwork, word),
			"The network of image builds, such as host", "The engine's", ""},
	}
}
