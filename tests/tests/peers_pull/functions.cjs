withPage({ httpCredentials: { username: "", password: given.token } }, async (page, sees, assertNoTrouble) => {
  const column = (number) => page.locator(`#functions td:nth-child(${number})`).allTextContents();
  await sees("#series-title h2", "page.busy");
  assert.deepEqual(await column(1), ["page.busy", "page.slow"]);
  assert.deepEqual(await column(2), ["50", "1"]);
  assert.deepEqual(await column(5), ["0 %", "100 %"]);
  await page.click("th:has-text('p99') button");
  assert.deepEqual(await column(1), ["page.slow", "page.busy"]);
  await page.click("th:has-text('p99') button");
  assert.deepEqual(await column(1), ["page.busy", "page.slow"]);

  await page.click("button:has-text('Since start')");
  await page.click("form:has-text('call()') button");
  await sees("#functions td", /^51$/);
  await page.click("tr:has-text('page.slow')");
  await sees("#series-title h2", "page.slow");
  await sees("figcaption .error_ratio", "100 %");
  assertNoTrouble();
});
