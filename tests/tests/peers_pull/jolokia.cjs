const assert = require("node:assert/strict");
const exported = require("@jolokia.js/simple");
const Jolokia = exported.default ?? exported;
const given = JSON.parse(process.env.GIVEN);
const M = "app:name=a,type=Counter";

(async () => {
  const url = `${given.url}jolokia`;
  const reader = new Jolokia({ url });
  for (const method of ["get", "post"]) {
    assert.equal((await reader.version({ method })).protocol, "7.2");
    assert.equal(await reader.getAttribute("metrics:name=queue.puts", "Count", { method }), 42);
    const wait = await reader.getAttribute("metrics:name=queue.wait", null, { method });
    assert.deepEqual([wait.Count, wait.Min, wait.Mean, wait.Max], [100, 1, 50.5, 100]);
    assert.ok(Math.abs(wait["99thPercentile"] - 99) < 0.99);
    assert.equal((await reader.list("app", { method }))["name=a,type=Counter"].attr.Limit.rw, true);

    // Every name that a search finds can be read, however awkward it is.
    const counts = [];
    for (const pattern of ["metrics:name=sent,*", "metrics:name=*lives*"]) {
      for (const name of await reader.search(pattern, { method })) {
        counts.push(await reader.getAttribute(name, "Count", { method }));
      }
    }
    assert.deepEqual(counts, [5, 6, 1]);
  }
  assert.deepEqual(await reader.getAttribute("app:*", ["Count", "Limit"]), { [M]: { Count: 42, Limit: 10 } });
  const bulk = await reader.request([{ type: "read", mbean: M, attribute: "Count" }, { type: "read", mbean: "a:b=c" }]);
  assert.deepEqual(bulk.map((reply) => reply.status), [200, 404]);
  const [refused] = await reader.request([{ type: "write", mbean: M, attribute: "Limit", value: 1 }]);
  assert.equal(refused.status, 403);

  // The client's own `username` and `password` options work only in a browser.
  const headers = { Authorization: `Basic ${btoa(`any:${given.token}`)}` };
  const writer = new Jolokia({ url, method: "post", headers });
  assert.equal(await writer.setAttribute(M, "Limit", 7), 10);
  assert.equal(await writer.execute(M, "add", 3), 10);
  for (const text of [given.awkward, ""]) assert.equal(await writer.execute(M, "echo", text), text);
  console.log("passed");
})();
