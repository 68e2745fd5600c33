package e2e

import "testing"

// shootScript serves a page, and has the driver that it is given write a screenshot of it.
const shootScript = `const name = process.argv[2], driver = require(name)
const server = require("http").createServer((_, reply) => {
	reply.setHeader("Content-Type", "text/html; charset=utf-8")
	reply.end("<h1>Hello 你好 🙂</h1><script>document.title = 6 * 7</script>")
}).listen(0, "127.0.0.1", async () => {
	const browser = await (driver.chromium ?? driver).launch(), page = await browser.newPage()
	await page.goto("http://localhost:" + server.address().port)
	await page.screenshot({path: "/tmp/" + name + ".png"})
	console.log(name, "saw", await page.title())
	await browser.close()
	server.close()
})
`

const pythonShootScript = `from playwright.sync_api import sync_playwright
with sync_playwright() as driver:
    print("python saw", driver.chromium.launch().new_page().evaluate("6 * 7"))
`

const playwrightSpec = `const {test, expect} = require("@playwright/test")
test("a click", async ({page}) => {
	await page.setContent("<button onclick='this.textContent = 42'>Go</button>")
	await page.click("button")
	await expect(page.locator("button")).toHaveText("42")
})
`

func TestPlaywrightAndPuppeteerFindTheSandboxsBrowser(t *testing.T) {
	t.Parallel()
	// Chromium runs in the set-up too, so each session starts with the certificates of another door.
	const setUp = "npm install && npx playwright install && pip install -r requirements.txt && python -m playwright install chromium" +
		" && node shoot.js playwright"
	u := common.inRepository(t).commits(map[string]string{
		"package.json": `{"dependencies": {"@playwright/test": "1.66.1", "puppeteer": "26.3.0", "puppeteer-19": "npm:puppeteer@19.11.1",
			"playwright-40": "npm:playwright-core@1.40.1", "playwright-47": "npm:playwright-core@1.47.2",
			"playwright-55": "npm:playwright-core@1.55.1", "playwright-57": "npm:playwright-core@1.57.0"}}`,
		"shoot.py": pythonShootScript, "requirements.txt": "playwright\n", "shoot.js": shootScript, "page.spec.js": playwrightSpec, ".gitignore": "node_modules\npackage-lock.json\ntest-results\n",
	})
	u.agent("! command -v chromium", "--setup", "none").exits(0, "`--toolchain browser` adds one")

	u.agent(`for driver in playwright playwright-{40,47,55,57} puppeteer puppeteer-19; do node shoot.js $driver; done
		python shoot.py
		file /tmp/playwright.png /tmp/puppeteer.png
		npx playwright install chromium
		npx playwright screenshot --channel chrome about:blank /tmp/channel.png
		node -e 'require("playwright").firefox.launch()' || true
		fc-list :lang=zh family; fc-match emoji
		`+proposeChange, "--toolchain", "browser", "--setup", setUp).
		exits(0, "node 24", "browser (your choice)", "playwright saw 42", "playwright-40 saw 42", "playwright-47 saw 42",
			"playwright-55 saw 42", "playwright-57 saw 42", "puppeteer saw 42", "puppeteer-19 saw 42", "python saw 42",
			"PNG image data, 1280 x 720", "PNG image data, 800 x 600", "only browser is Chromium", "WenQuanYi", "Noto Color Emoji")
	u.forge("check", "1", "--check", "npx playwright test").exits(0)

	// A grant sets the proxy variables. The page on localhost must load past them, and the door's own must be trusted.
	u.agent(`test -n "$https_proxy"; node shoot.js playwright; node shoot.js puppeteer
		chromium --dump-dom https://docs.invalid/`,
		"--toolchain", "browser", "--setup", setUp, "--allow", "npm").
		exits(0, "playwright saw 42", "puppeteer saw 42", "read:docs.invalid")
}
