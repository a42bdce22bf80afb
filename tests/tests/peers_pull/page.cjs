withPage({}, async (page, sees, assertNoTrouble) => {
  const markup = "<img src=x onerror=alert(1)>";
  await sees("#tree summary", markup);
  await page.click(".leaf:has-text('constructor')");
  await sees("#series-title p", markup);
  await sees("#figures dd", "18,446,744,073,709,551,615");
  await sees(".object b", markup);
  if (given.alarms) await sees(".alarm", markup);
  if (given.alarms) await sees("#alarm-count", "1 alarm firing");

  await page.fill("#search", "日本");
  await sees("#matched", "1 series found");
  await page.click(".leaf");
  await sees(".chip", "日本");
  assert.equal(await page.locator(".chip").last().textContent(), `topic=${given.awkward}`);
  assert.equal(await page.locator("img").count(), 0);

  await page.fill("#search", "ranks");
  await page.click(".leaf:has-text('p99 1.5 s')");
  await sees("#figures dd", "20 ms");
  await sees("figcaption span", "p99 1.5 s");
  await sees("figcaption span", markup);
  assert.equal(await page.locator(".trace").count(), 3);

  await page.fill("#search", "WAIT");
  await page.click(".leaf:has-text('wait')");
  await sees("#figures dd", "103");
  await page.locator(".trace.p99").waitFor();
  // The first of the four samples is the start of the line, and is given twice.
  assert.equal((await page.getAttribute(".trace.p99", "d")).split("L").length, 1 + 4);

  const limit = page.locator("form:has-text('Limit') input");
  await limit.fill("7");
  await limit.press("Enter");
  await sees("output.bad", "need the token");
  await page.fill("#token", given.token);
  await limit.press("Enter");
  await sees("output", "Limit was 10.");
  await page.fill("input[placeholder=amount]", "3");
  await page.click("form:has-text('add()') button");
  await sees("output", "add gave 10.");
  assertNoTrouble();

  await page.context().setOffline(true);
  await sees("#status", "No answer");
  await page.context().setOffline(false);
  await sees("#status", "Live");
});
