package config

// Images are the settings of image builds.
type Images struct {
	BaseImage    string
	ForgeImage   string
	BuildNetwork string
}

func (s *Images) imageKeys() []Key {
	return []Key{
		{[]string{"FORGE_BASE_IMAGE"}, "docker.io/library/debian:bookworm-slim", into(&s.BaseImage, word),
			"What the sandbox is built on. It needs apt-get", "", ""},
		{[]string{"FORGE_FORGEJO_IMAGE"}, "docker.gitea.com/gitea:1.25.5-rootless", into(&s.ForgeImage, word),
			"What the bundled forge is built on", "", ""},
		{[]string{"FORGE_BUILD_NETWORK"}, "", into(&s.BuildNetwork, word),
			"The network of image builds, such as host", "The engine's", ""},
	}
}
