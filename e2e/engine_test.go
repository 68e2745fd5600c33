package e2e

// installID is what the names and labels of an install's containers hold. It needs a session that runs.
func (u *user) installID(session string) string {
	u.Helper()
	return u.docker("inspect", "--format", `{{index .Config.Labels "forge.install"}}`, u.session(session).Container)
}

// boxOf returns the name of a session's latest container and volume, without the install's part.
func (u *user) boxOf(session string) string {
	u.Helper()
	return "s-" + u.session(session).Sandbox
}

// noSpare gives each session a sandbox of its own name, which a test can find or prepare before the session is recorded.
const noSpare = "FORGE_SPARE=false"

// forgeContainer names the bundled forge's container, and its volume.
func (u *user) forgeContainer(session string) string {
	u.Helper()
	return "forge-" + u.installID(session) + "-gitea"
}

func (u *user) imageOf(session string) string {
	u.Helper()
	return u.docker("inspect", "--format", "{{.Config.Image}}", u.session(session).Container)
}
