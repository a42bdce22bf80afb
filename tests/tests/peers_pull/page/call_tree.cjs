const names = () => texts("#functions td:first-child");
const column = (title) => texts(`#functions td[data-title=${title}]`);
const sortBy = (title) => page.click(`th button:text-is('${title}')`);
const frame = (name) => page.locator(`.frame:has(bdi:text-is('${name}'))`);
const widthOf = async (name) => (await frame(name).boundingBox()).width;

const LONG = "billing_service.handlers.invoices.reminders.send_the_second_one";

withPage({ httpCredentials: { username: "", password: given.token } }, {
  async "the stuck call is at the top, and the loop that serves for ever is not"() {
    await sees("main > :first-child", "a call looks stuck");
    assert.deepEqual(await texts("#running .path"), ["serve › request › lock"]);
    assert.equal(await page.textContent("#running .call"), "5.91 sserve › request › lockusually 80 ms");
    await page.click("#running summary");
    const all = await texts("#running details .path a");
    assert.deepEqual(all, ["serve", "request", "lock"]);
    await page.click("#running summary");
  },

  async "a first call that keeps retrying is stuck too, since its caller used to end"() {
    const verdicts = await page.evaluate(() => {
      const tries = { path: ["request", "retry", "try"], count: 9, sum: 9e6 };
      const total = [{ path: ["request"], count: 5, sum: 5e6, oldest: 9e9 }, { path: ["request", "retry"], count: 0, oldest: 8e9 }, tries];
      return runningCalls({ total, recent: [tries] }).map((call) => [call.path.at(-1), call.looksStuck]);
    });
    assert.deepEqual(verdicts, [["request", false], ["retry", true]]);
  },

  async "the table sorts by own and by total time"() {
    await sees("#heaviest", "80 % in charge itself");
    assert.deepEqual((await names()).slice(0, 3), ["charge", "load", "lock"]);
    assert.deepEqual((await column("Own")).slice(0, 3), ["800 ms", "100 ms", "80 ms"]);
    assert.deepEqual((await column("Busy")).slice(0, 3), ["–", "–", "80 ms"]);
    await sortBy("Total");
    assert.deepEqual((await names()).slice(0, 2), ["checkout", "charge"]);
    assert.deepEqual((await column("Total")).slice(0, 2), ["910 ms", "800 ms"]);
    assert.deepEqual((await column("Failed")).slice(0, 2), ["0 %", "100 %"]);
    await sortBy("Total");
    // Those without a call come last either way.
    assert.deepEqual((await names()).slice(-3), ["charge", "checkout", "serve"]);
  },

  async "the flame graph zooms, and stays zoomed through a poll"() {
    const whole = await widthOf("all");
    assert.ok(Math.abs((await widthOf("load")) - whole / 10) < 1);
    await frame("load").click();
    await poll();
    assert.equal(await widthOf("load"), whole);
    assert.deepEqual(await texts(".frame"), ["all", "checkout", "load"]);
    await sees(".flame figcaption", "load4 calls, total 100 ms, own 100 ms");
    await frame("all").click();
    await frame("charge").waitFor();
  },

  async "a function has its callers, callees, distribution and slowest calls"() {
    await page.click("tr:has-text('checkout')");
    await sees("#callers", "no measured function2 calls, 910 ms");
    assert.deepEqual(await texts("#callees a"), ["charge", "load"]);
    await sees(".frame.marked", "checkout");
    await page.click("#callees a:has-text('charge')");
    await sees("#callers", "checkout2 calls, 800 ms");
    await sees(".distribution");
    assert.deepEqual(await texts("#slowest b"), ["700 ms", "100 ms"]);
    assert.deepEqual(await texts("#slowest .path"), ["order=<b>slow</b>", "order=quick"]);
    await sees("#slowest .red", "error");
    await sees("figcaption .red", "100 %");
    await page.click("#series button:has-text('Close')");
    await misses("#series");
  },

  async "an order that is held under the pointer says so"() {
    await page.click("button:has-text('Since start')");
    await sortBy("Calls");
    assert.equal((await names())[0], "load");
    await page.hover("tbody tr");
    await step("remind");
    await poll();
    assert.equal((await names())[0], "load");
    await sees("#held");
    await page.hover("h1");
    await misses("#held");
    assert.deepEqual([(await names())[0], (await column("Calls"))[0]], [LONG, "1,001"]);
  },

  async "the token that opened the page also runs operations"() {
    await misses("#token");
    await page.click("form:has-text('cancel()') button");
    await sees("output", "cancel is done.");
    await sees("#running", "nothing looks stuck");
  },

  async "on a phone a whole name and its latency are on screen together"() {
    await page.setViewportSize({ width: 390, height: 800 });
    const boxes = (selector) => page.locator(selector).evaluateAll((all) => all.map((element) => {
      const { left, right, height } = element.getBoundingClientRect();
      return { text: element.textContent, height, fits: left >= 0 && right <= innerWidth && element.scrollWidth <= element.clientWidth + 1 };
    }));
    assert.deepEqual((await boxes("html, #functions td, #functions th")).filter((box) => !box.fits), []);
    assert.deepEqual((await boxes("tbody tr, .leaf, summary")).filter((box) => box.height < 40), []);
    assert.ok((await boxes("tbody tr")).every((box) => box.height < 200));
    await page.click("tr:has-text('checkout')");
    await sees("#callees");
    await page.fill("#search", "charge");
    await sees("#matched", "1 series found");
    assert.ok((await page.locator(".leaf").boundingBox()).y < 400, "what a search finds is right below it");
  },
});
