const MARKUP = "<img src=x onerror=alert(1)>";

async function open(search) {
  await page.fill("#search", search);
  await page.press("#search", "Enter");
}

/** Those of the elements that are cut short, or stick out of the window. */
const clipped = (selector) => page.locator(selector).evaluateAll((all) => all.filter((element) => {
  const box = element.getBoundingClientRect();
  const isCut = getComputedStyle(element).display !== "inline" && element.scrollWidth > element.clientWidth + 1;
  return isCut || box.left < 0 || box.right > innerWidth;
}).map((element) => element.textContent || element.value));

/** The contrast of an element's text with a card, as WCAG defines it. */
const contrasts = (selector) => page.locator(selector).evaluateAll((all) => all.map((element) => {
  const luminance = (color) => color.match(/\d+/g).slice(0, 3)
    .map((byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const both = [getComputedStyle(element).color, getComputedStyle(element.closest(".card")).backgroundColor].map(luminance);
  return Math.max(...both) / Math.min(...both);
}));

withPage({}, {
  async "names, help and values stay text"() {
    await sees("#tree summary", MARKUP);
    await page.click(".leaf:has-text('constructor')");
    await sees("#series p", MARKUP);
    await sees("#figures dd", "18,446,744,073,709,551,615");
    await sees(".object b", MARKUP);
    if (given.alarms) await sees(".alarm", MARKUP);
    if (given.alarms) await sees("#alarm-count", "1 alarm firing");

    await open("日本");
    await sees(".chip", "日本");
    assert.equal((await texts(".chip")).at(-1), `topic=${given.awkward}`);
    await page.reload();
    await sees(".chip", "日本");
    assert.equal(await page.locator("img").count(), 0);
  },

  async "a map has a line for each number"() {
    await page.fill("#search", "ranks");
    await page.click(".leaf:has-text('p99 1.5 s')");
    await sees("#figures dd", "20 ms");
    await sees("figcaption span", "p99 1.5 s");
    await sees("figcaption span", MARKUP);
    assert.equal(await page.locator(".trace").count(), 3);
  },

  async "a timer has its percentiles over time, and its distribution"() {
    await open("WAIT");
    await sees("#figures dd", "103");
    // The first of the four samples is the start of the line, and is given twice.
    assert.equal((await page.getAttribute(".trace.orange", "d")).split("L").length, 1 + 4);
    const shares = await page.locator(".distribution .bars > div").evaluateAll((bars) => bars.map((bar) => parseFloat(bar.title.split(": ")[1])));
    assert.ok(Math.abs(shares.reduce((a, b) => a + b) - 100) < 0.5, `${shares}`);
    // One of the 103 took no time, and one 100 ms.
    assert.deepEqual([shares[0], shares.at(-1) > 0], [0.971, true]);
  },

  async "captions can be read in light and in dark"() {
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      const all = await contrasts("figcaption span, .value-axis span, #figures dt");
      assert.ok(all.length > 10 && Math.min(...all) >= 4.5, `${colorScheme}: ${all}`);
    }
  },

  async "fractions are not rounded away"() {
    await open("ratio");
    await sees(".distribution figcaption", "p99 0.375");
    assert.deepEqual(await texts("#figures dd"), ["1", ...Array(5).fill("0.375")]);
  },

  async "the ticks of large values are whole"() {
    await open("stock");
    await sees("#figures dd", "25,000,000");
    assert.deepEqual(await texts(".value-axis span"), ["0", "10,000,000", "20,000,000", "30,000,000"]);
    const left = async (selector) => (await page.locator(selector).last().boundingBox()).x;
    assert.ok((await left(".value-axis span")) >= (await left(".plot")));
  },

  async "a search takes quotes, and Enter opens a lone match"() {
    await open('topic="plain"');
    await sees(".chip", "topic=plain");
    await sees("#matched", "1 series found");
    await open("queue");
    await sees("#matched", "6 series found");
    await sees(".chip", "topic=plain");
  },

  async "a search without a function says so"() {
    await sees("#functions", "No function matches “queue”.");
    await page.fill("#search", "");
    await sees("#functions", "None yet.");
  },

  async "a mangled link is explained"() {
    for (const [link, words] of [["#11", "by a number"], ["#99999999999999999999999", "by a number"], ["#seri%", "damaged"], [`#series=${"x".repeat(20000)}`, "damaged"]]) {
      await follow(link);
      await sees("#bad-link", words);
      await poll();
      await sees("#status", "Live");
      await misses("#series");
    }
    await follow("#series=sent%7Btopic%3D%E0%A4");
    await sees("#series", "This series is gone");
    await misses("#bad-link");
  },

  async "two series of one name are told apart"() {
    await follow("#series=a.b");
    await sees("#series", "2 series in different groups have this name");
    for (const count of ["71", "72"]) {
      await page.click(`.leaf:has-text('${count}')`);
      await sees("#figures dd", count);
    }
  },

  async "long names and values are shown whole"() {
    await follow("#");
    await sees(".leaf", "invoices_of_the_last_quarter_with_a_reminder");
    await sees(".object b", "1,618,920");
    await sees(".object label", "the_number_of_items_to_order");
    assert.equal(await page.inputValue("[aria-label=UpstreamConnectionAddress]"), "primary.billing.internal.example:5432");
    await sees(".object form p", "primary.billing.internal.example:5432");
    assert.deepEqual(await clipped("#tree .name, .object, .object :is(.name, b, p)"), []);
  },

  async "a proxy that hides the Host costs only the objects, and is told why"() {
    proxy.passesHost = false;
    await poll();
    await sees("#objects", "a reverse proxy must pass `Host` on");
    await sees("#status", "Live");
    proxy.passesHost = true;
  },

  async "an address without its last slash says what is missing"() {
    await page.locator("#unloaded").waitFor({ state: "hidden" });
    await page.goto(proxy.url.slice(0, -1));
    await sees("#unloaded", "must end with a slash");
  },
});
