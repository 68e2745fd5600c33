package toolchain

import (
	"testing"

	"forge/e2e/testenv"
)

func TestTheUsualDevCommand(t *testing.T) {
	const dev = `{"scripts": {"start": "node .", "dev": "vite"}}`
	for _, row := range []struct {
		files        map[string]string
		folder, want string
	}{
		{map[string]string{"package.json": dev}, ".", "npm run dev"},
		{map[string]string{"package.json": "\ufeff" + dev + "\r\n", "yarn.lock": ""}, ".", "yarn run dev"},
		{map[string]string{"package.json": `{"packageManager": "bun@1.2.0", "scripts": {"start": "x"}}`}, ".", "bun run start"},
		{map[string]string{"package.json": `{"packageManager": "evil; x@1", "scripts": {"serve": "x"}}`}, ".", "npm run serve"},
		{map[string]string{"web/package.json": dev, "package.json": "{}", "pnpm-lock.yaml": ""}, "web", "pnpm run dev"},
		{map[string]string{"web/package.json": dev, "package.json": "{}"}, ".", ""},
		{map[string]string{"package.json": "{"}, ".", ""},
		{map[string]string{"go.mod": "module x"}, ".", ""},
	} {
		dir := t.TempDir()
		testenv.WriteTree(t, dir, row.files)
		if got := DevCommand(dir, row.folder); got != row.want {
			t.Errorf("%v in %s gives %q, not %q", row.files, row.folder, got, row.want)
		}
	}
}
