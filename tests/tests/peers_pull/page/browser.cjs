// What every script of this folder starts with: a reverse proxy, and a browser that goes through it.
const assert = require("node:assert/strict");
const http = require("node:http");
const { chromium } = require("playwright-core");
const given = JSON.parse(process.env.GIVEN);

const PREFIX = "/ops/metrics";

/**
 * Serves `proxy.port` under a path prefix. `proxy.fault(request, body)` may return "refuse", "stall"
 * (until `proxy.resume()`) or "lose" (the server acts, and its answer never arrives).
 */
async function reverseProxy(port) {
  const stalled = [];
  const proxy = { port, passesHost: true, fault: () => null };
  proxy.resume = () => {
    proxy.fault = () => null;
    stalled.splice(0).forEach((forward) => forward());
  };
  proxy.server = http.createServer(async (request, response) => {
    if (!request.url.startsWith(PREFIX)) return response.writeHead(404).end();
    const body = Buffer.concat(await request.toArray());
    const fault = proxy.fault(request, body.toString());
    const forward = () => {
      const headers = { ...request.headers, ...(!proxy.passesHost && { host: `127.0.0.1:${proxy.port}` }) };
      const target = { host: "127.0.0.1", port: proxy.port, path: request.url.slice(PREFIX.length) || "/", method: request.method, headers };
      http.request(target, (answer) => (fault === "lose" ? answer.resume() : answer.pipe(response.writeHead(answer.statusCode, answer.headers))))
        .on("error", () => response.destroy()).end(body);
    };
    if (fault === "refuse") response.writeHead(502, { "Content-Type": "text/html" }).end("<h1>Bad Gateway</h1>");
    else if (fault === "stall") stalled.push(forward);
    else forward();
  });
  await new Promise((listening) => proxy.server.listen(0, "127.0.0.1", listening));
  proxy.url = `http://127.0.0.1:${proxy.server.address().port}${PREFIX}/`;
  return proxy;
}

/** Has the Rust side of the test run one of its named steps. */
async function step(operation) {
  const body = JSON.stringify({ type: "exec", mbean: "test:type=Steps", operation });
  const headers = { Authorization: `Bearer ${given.token}` };
  const reply = await (await fetch(`http://127.0.0.1:${given.steps}/jolokia`, { method: "POST", headers, body })).json();
  assert.equal(reply.status, 200, reply.error);
  return reply.value;
}

let page, proxy;

const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const misses = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "detached" });
const texts = (selector) => page.locator(selector).allTextContents();
const follow = (link) => page.evaluate((hash) => void (location.hash = hash), link);
/** Makes the page poll, as it does when its tab comes to the front, and waits until that is drawn. */
const poll = () => page.evaluate(() => refresh());

/** Runs `checks` in order on one page, and fails on any error, dialog or request to somebody else. */
async function withPage(options, checks) {
  proxy = await reverseProxy(given.ports[0]);
  const browser = await chromium.launch({
    executablePath: given.chromium,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    page.setDefaultTimeout(30000);
    const trouble = [];
    const isProvoked = (message) => message.text().startsWith("Failed to load resource");
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("console", (message) => message.type() === "error" && !isProvoked(message) && trouble.push(message.text()));
    page.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => new URL(request.url()).origin === new URL(proxy.url).origin || trouble.push(request.url()));
    await page.clock.install();
    await page.goto(proxy.url);
    await sees("#status", "Live");
    for (const [name, check] of Object.entries(checks)) {
      await check().catch(async (error) => {
        console.error(`failed: ${name}\n${trouble.join("\n")}\nThe page shows:\n${await page.innerText("body")}`);
        throw error;
      });
      assert.deepEqual(trouble, [], name);
    }
  } finally {
    await browser.close();
    proxy.server.close();
    proxy.server.closeAllConnections();
  }
  console.log("passed");
}

