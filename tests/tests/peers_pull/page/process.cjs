const LIMIT = "form:has([aria-label=Limit])";
const ADD = "form:has-text('add()')";

const figure = (text) => sees("#figures dd", new RegExp(`^${text}$`));
const untilIdle = () => misses("[aria-busy]");

withPage({}, {
  async "a value that was typed is not passed off as the real one"() {
    await page.fill(`${LIMIT} input`, "200");
    await page.click("h1");
    await poll();
    await sees(LIMIT, "Not set: it is 10.");
    assert.equal(await page.inputValue(`${LIMIT} input`), "200");
    await page.press(`${LIMIT} input`, "Escape");
    assert.equal(await page.inputValue(`${LIMIT} input`), "10");
    await misses(LIMIT, "Not set");
  },

  async "each refusal has its own words, and a success says both values"() {
    const set = async (token, value, words) => {
      await page.fill("#token", token);
      await page.fill(`${LIMIT} input`, value);
      await page.press(`${LIMIT} input`, "Enter");
      await sees(`${LIMIT} output`, words);
      await untilIdle();
    };
    await set("", "200", "Failed: write and exec need the token");
    await set("guess", "200", "Failed: the token is wrong");
    await sees(LIMIT, "Not set: it is 10.");
    await set(given.token, "1.5", '"1.5" is not a whole number from');
    await set(given.token, " 2000 ", "Limit changed from 10 to 2,000.");
    await poll();
    assert.equal(await page.inputValue(`${LIMIT} input`), "2000");
    await misses(LIMIT, "Not set");
  },

  async "a double click runs an operation once"() {
    await page.fill(`${ADD} input`, "3");
    // Time stands still, so that a slow machine cannot stretch the double click.
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 3000));
    await page.click(`${ADD} button`);
    await sees(`${ADD} output`, "add gave 2,003.");
    await page.clock.runFor(300);
    await sees(`${ADD} button`, "Wait");
    await page.click(`${ADD} button`, { force: true });
    await page.clock.resume();
    await untilIdle();
    assert.equal(await step("limit"), 2003);
  },

  async "an operation without an answer may have run"() {
    proxy.fault = (_, body) => body.includes('"exec"') && "lose";
    await page.click(`${ADD} button`);
    while ((await step("limit")) !== 2006);
    await page.clock.fastForward(30000);
    await sees(`${ADD} output.orange`, "No answer came in 30 s. add may have run");
    proxy.resume();
    await untilIdle();
  },

  async "selected text outlasts a poll"() {
    await page.fill("#search", "placed");
    await page.click(".leaf:has-text('country=de')");
    await figure("100");
    const selected = () => page.evaluate(() => getSelection().toString());
    for (const [selector, text] of [["#series h2", "orders.placed"], ["#figures dd", "101"]]) {
      await page.locator(selector).evaluate((element) => getSelection().selectAllChildren(element));
      await step("order");
      await poll();
      assert.equal(await selected(), text);
    }
    await sees("#status", "Live, except selected text");
    await page.click("h1");
    await poll();
    await figure("102");
  },

  async "a pause keeps its figures, whatever is opened or searched"() {
    await page.click("#pause");
    await step("order");
    await page.click(".leaf:has-text('country=fr')");
    await figure("203");
    await sees("#series", "after the rest was paused");
    assert.deepEqual(await texts(".leaf .number"), ["102", "202"]);
    await page.fill("#search", "placed =de");
    await sees("#matched", "1 series among the paused figures");
    await page.click(".leaf:has-text('country=de')");
    await figure("102");
    await misses("#series", "after the rest was paused");
    await page.click("#pause");
    await figure("103");
  },

  async "a stall shows its age within seconds, and as a gap"() {
    await poll();
    assert.equal(await page.locator(".trace").count(), 1);
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 1000));
    await poll();
    proxy.fault = () => "stall";
    await page.clock.runFor(6000);
    await sees("#status.red", /No answer, [56] s old/);
    await page.clock.runFor(12000);
    await sees("figcaption", /^Rate–$/);

    await step("stall");
    proxy.resume();
    // One poll after it answers again, however long it had been silent.
    await page.evaluate(() => polling.underWay);
    await page.clock.runFor(2000);
    await sees("#status", "Live");
    await step("order");
    await page.evaluate(() => polling.underWay);
    await page.clock.runFor(2000);
    await figure("104");
    assert.equal(await page.locator(".trace").count(), 2);
    await page.clock.resume();
  },

  async "a restart is announced, and keeps the series but nothing of the old process"() {
    await page.fill(`${LIMIT} input`, "77");
    await page.evaluate(() => getSelection().selectAllChildren(document.body));
    proxy.fault = () => "refuse";
    await poll();
    await sees("#failure", "not metertree's (status 502)");
    await sees("#status", "No answer");

    proxy.port = given.ports[1];
    proxy.resume();
    await sees("#restart", "The process restarted");
    await sees(".chip", "country=de");
    await figure("7");
    assert.deepEqual(await texts("output"), ["", "", ""]);
    assert.equal(await page.inputValue(`${LIMIT} input`), "10");
    await page.click("#restart button");
    await misses("#restart");
  },

  async "a link carries the name, the labels and the search"() {
    assert.equal(decodeURIComponent(new URL(page.url()).hash), "#series=orders.placed{country=de}&search=placed+=de");
    await page.reload();
    await figure("7");
    assert.equal(await page.inputValue("#search"), "placed =de");
    await misses("#restart");
    await follow("#series=orders.placed{country=fr}");
    await sees("#series", "This series is gone");
    await misses("#figures");
  },
});
