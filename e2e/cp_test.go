package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
)

func TestFilesGoInAndOutAndTheSummaryNamesWhatIsLost(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).commits(map[string]string{".gitignore": "dist/\nnode_modules/\nlocal.db\n"})
	outside := t.TempDir()
	writeFiles(t, u.dir, map[string]string{"local.db": "rows"})
	writeFiles(t, outside, map[string]string{"notes/a.txt": "mine", "id_rsa": "key"})
	name := u.idle("--copy", "local.db")
	u.inside(name, `mkdir -p dist/.git node_modules/x; echo built >dist/app; chmod 4755 dist/app; touch node_modules/x/y local.db
		ln -s app dist/latest; ln -s /etc/passwd dist/leak`).exits(0)

	u.forge("cp", name+":dist", outside).exits(0, "left out: .git (git's own), leak (a link", "copied to "+outside+"/dist")
	equal(t, "what came out", u.sh("cd "+outside+"/dist; ls -A; cat latest; find . -perm -4000; test -x app"), "app\nlatest\nbuilt")
	u.sh("echo edited >" + outside + "/dist/app")
	u.forge("cp", name+":dist", outside).exits(1, "overwrite your", "--force")
	u.atTerminal("cp", name+":dist", outside).shows("[y/N]").types("n\n").exits(1)
	equal(t, "the user's file", u.sh("cat "+outside+"/dist/app"), "edited")
	u.atTerminal("cp", name+":dist", outside).shows("[y/N]").types("y\n").exits(0)
	equal(t, "the user's file", u.sh("cat "+outside+"/dist/app"), "built")
	u.forge("cp", name+":absent", outside).exits(1, "no such file")

	u.forge("cp", outside+"/notes", ":").exits(0, "/notes")
	u.inside(name, "cat notes/a.txt; echo theirs >notes/a.txt").exits(0, "mine")
	u.forge("cp", outside+"/notes", name+":").exits(1, "overwrite the agent's", "notes/a.txt")
	u.inside(name, "cat notes/a.txt").exits(0, "theirs")
	u.forge("cp", "-f", outside+"/notes/a.txt", name+":notes/").exits(0)
	u.forge("cp", outside+"/id_rsa", name+":").exits(1, "looks like a secret")
	u.forge("cp", outside+"/id_rsa", name+":", "--allow-secret", outside+"/id_rsa").exits(0)
	equal(t, "what went in", u.inside(name, "cat notes/a.txt id_rsa; git status --short").exits(0).out(), "minekey?? notes/")

	u.forge("stop", name).exits(0, "ignored   dist/: not saved", "forge cp :dist/ .")
	u.forge("logs", name).exits(0, "in, from "+outside+"/notes", "id_rsa  --allow-secret", "/dist  out")
	u.forge("cp", name+":dist", outside).exits(1, "is not running", "forge checkout "+name)
}

// droppedImage returns what a terminal sends for a screenshot, and how the image begins in a request.
// That is its signature and size, which stay the same if an agent encodes it afresh.
func droppedImage(t testing.TB) (keys, encoded string) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 37, 21))))
	file := filepath.Join(t.TempDir(), "Screenshot at 9.41.07\u202fAM.png")
	must(t, os.WriteFile(file, picture.Bytes(), 0o600))
	return "\x1b[200~" + strings.ReplaceAll(file, " ", `\ `) + " \x1b[201~", base64.StdEncoding.EncodeToString(picture.Bytes()[:24])
}

func TestAPastedImageReachesTheModel(t *testing.T) {
	t.Parallel()
	u, server := common.inRepository(t).withScript()
	keys, encoded := droppedImage(t)
	s := u.atTerminal("--name", "looker").shows("bypass permissions on")
	s.types(keys).shows("[Image #1]").enters("What is this?").shows("Done.")
	contains(t, lastTurn(server, "/v1/messages"), `"type":"image"`, encoded)
	s.enters("/exit").shows("the agent got what you pasted").shows("nothing changed").exits(0)
	u.forge("logs", "looker").exits(0, "AM.png, which was pasted")
}

func TestOtherAgentsGiveAPastedImageToAModelThatSees(t *testing.T) {
	t.Parallel()
	for _, a := range otherAgents() {
		server := startModels(t, []scripted.Model{{Name: toolModel, Tools: true, Vision: true}})
		u := common.inRepository(t).with("OLLAMA_HOST=" + server.URL())
		keys, encoded := droppedImage(t)
		u.forge("--agent", a.name, "--", "--version").exits(0) // A terminal would not wait for the build.
		s := u.atTerminal("--agent", a.name).shows(a.ready).types(keys).shows("[Image").enters("What is this?").shows("Done.")
		contains(t, lastTurn(server, a.route), encoded)
		s.enters("/exit").exits(0)
	}
}

// filesTravel runs at a workstation whose sandboxes are on a server.
func filesTravel(u *user) {
	keys, _ := droppedImage(u.TB)
	s := u.atTerminal("--agent", "shell", "--name", "far").shows("$ ").types("ls " + keys + "\r").shows(".png")
	u.inside("far", "cp ~/.forge/pasted/*.png shot; mkdir dist; head -c 20000000 /dev/urandom >dist/big").exits(0)
	u.forge("cp", "far:dist", "..").exits(0, "copied")
	u.forge("cp", "../dist", "far:").exits(1, "overwrite the agent's")
	u.forge("cp", "../dist/big", "far:again").exits(0)
	u.inside("far", "cmp again dist/big && rm -r again dist").exits(0)
	u.forge("cp", "far:absent", "..").exits(1, "no such file")
	s.types("exit\r").shows("the agent got what you pasted").exits(0)
}
