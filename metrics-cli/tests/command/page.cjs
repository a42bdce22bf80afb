const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");
const given = JSON.parse(process.env.GIVEN);

async function check(page) {
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url() === given.url || trouble.push(request.url()));
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const names = () => page.locator("#series tbody a").allTextContents();
  await page.goto(given.url);

  await sees("#details h2", "request");
  await sees("#details dd", "1,200");
  await sees("#details .plot", "p99 119 ms");
  await sees("#details .distribution", "p50 60");
  await sees("#slowest td", "<img src=x onerror=alert(1)>");

  await page.getByRole("button", { name: "self", exact: true }).click();
  assert.equal((await names())[0], "checkout");
  await page.getByRole("searchbox").fill("QUE");
  assert.deepEqual(await names(), ["request", "queue"]);
  await page.getByRole("link", { name: "queue" }).click();
  await sees("#details .plot", "Value");

  await page.locator(".frame", { hasText: "<img" }).click();
  await sees(".frame.caller", "checkout");
  await sees(".flame figcaption", "100 calls, total 1 s");
  assert.equal(await page.locator("img").count(), 0);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.setViewportSize({ width: 380, height: 800 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert.deepEqual(trouble, []);
}

(async () => {
  const browser = await chromium.launch({
    executablePath: given.chromium,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    await check(await browser.newPage({ offline: true, colorScheme: "light" }));
  } finally {
    await browser.close();
  }
  console.log("passed");
})();
