// Usage: node speedscope.js READERS CHROMIUM. Runs speedscope in a browser with no network.
// Each line of input is {"path": FILE}. speedscope imports that file, and the profile that it then
// exports is the line of output.
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

// Chromium silently drops a page's downloads past ten in a second (kBurstDownloadLimit).
const MS_BETWEEN_DOWNLOADS = 120;

async function main() {
  const browser = await chromium.launch({
    executablePath: process.argv[3],
    args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
  });
  const page = await browser.newPage({ offline: true, viewport: { width: 400, height: 300 } });
  const app = path.join(process.argv[2], "node_modules/speedscope/dist/release/index.html");
  // As speedscope's own command opens it, but with an empty script in place of a profile.
  await page.goto(`${pathToFileURL(app)}#localProfilePath=dev/null`);
  await page.waitForFunction(() => window.speedscope);
  let count = 0;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    // With no extension, it has to recognise the format.
    const name = `profile${++count} `;
    const content = fs.readFileSync(JSON.parse(line).path, "base64");
    try {
      await page.evaluate((file) => speedscope.loadFileFromBase64(...file), [name.trim(), content]);
      await page.waitForFunction((name) => document.title.startsWith(name), name);
      await page.waitForTimeout(MS_BETWEEN_DOWNLOADS);
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.keyboard.press("Control+s"),
      ]);
      console.log(JSON.stringify(JSON.parse(fs.readFileSync(await download.path(), "utf8"))));
    } catch (error) {
      console.log(JSON.stringify({ error: error.message }));
    }
  }
  await browser.close();
}

main();
