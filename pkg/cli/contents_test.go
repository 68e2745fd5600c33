package cli

import (
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
)

func TestAStartNamesItsToolsAndTheFilesThatChoseThem(t *testing.T) {
	r := newRig(t)
	starts := play(r, api.Run, exited(0))
	testenv.WriteTree(t, ".", map[string]string{
		"packages/web/package.json": `{"packageManager": "pnpm@9.1.0"}`, "packages/web/.nvmrc": "v22.11.0\n", ".nvmrc": "20\n",
	})
	t.Chdir("packages/web")
	r.forge(0, "run -p task --package shellcheck").
		says("tools: node 22.11.0 (packages/web/.nvmrc), pnpm 9.1.0 (packages/web/package.json)")
	same(r, starts.one().Toolchain.String(), "node 22.11.0, pnpm 9.1.0, shellcheck")

	testenv.WriteTree(t, ".", map[string]string{".node-version": "24\n"})
	r.forge(exitNotStarted, "run -p task").says(".node-version asks for node 24", "`--toolchain node@22.11.0`")
	starts.none()
	r.forge(0, "run -p task --toolchain node@24")
	same(r, starts.one().Toolchain.String(), "node 24, pnpm 9.1.0")
	r.forge(0, "run -p task --image own:1")
	same(r, starts.one().Toolchain.String(), "the image own:1")
}
