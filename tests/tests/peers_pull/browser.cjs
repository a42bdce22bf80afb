const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");
const given = JSON.parse(process.env.GIVEN);

/** Runs `steps` on the page, and fails on any error, dialog or request to somebody else. */
async function withPage(options, steps) {
  const browser = await chromium.launch({
    executablePath: given.chromium,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    page.setDefaultTimeout(60000);
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url().startsWith(given.url) || trouble.push(request.url()));
    await page.goto(given.url);
    const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    await sees("#status", "Live");
    await steps(page, sees, () => assert.deepEqual(trouble, []));
  } finally {
    await browser.close();
  }
  console.log("passed");
}

