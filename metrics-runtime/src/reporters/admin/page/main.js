
// Polling, alarms and the page's controls.

const POLL_MILLIS = 2000;
const page = { paused: false, busy: false, again: false, timer: 0, pointerDown: false, last: null };

function drawAlarms(alarms, now) {
  byId("firing").hidden = !alarms.length;
  // The list scrolls, which not every browser shows.
  byId("alarm-count").textContent = `${whole(alarms.length)} ${alarms.length === 1 ? "alarm" : "alarms"} firing`;
  redraw(byId("alarms"), alarms.slice(0, 100).map((alarm) => {
    const seconds = Math.max(0, Math.round((now - alarm.since_ms) / 1000));
    const age = seconds < 120 ? `${seconds} s` : `${whole(Math.round(seconds / 60))} min`;
    return html("div", { class: "alarm", title: alarm.expression },
      html("span", {}, html("b", {}, alarm.rule), ` · ${alarm.name} · ${alarm.message}`),
      html("span", { class: "quiet" }, `for ${age}`));
  }));
}

function draw() {
  // Replacing an element between press and release would swallow the click.
  if (!page.last || page.pointerDown) return;
  const { info, tree, functions, alarms, history, search } = page.last;
  document.title = `${alarms.length ? `(${alarms.length} firing) ` : ""}${info.program ?? ""} · metertree`;
  byId("process").textContent = `${info.program ?? "process"} · pid ${info.pid} · ${info.host}`;
  drawAlarms(alarms, info.time_ms);
  drawTree(tree, search);
  drawSeries(history);
  drawFunctions(functions);
}

async function load() {
  const search = byId("search").value.trim();
  const info = await api("info");
  const tree = await api("tree", { search, limit: MAX_IN_TREE });
  const functions = await api("functions", { search });
  const { alarms } = await api("alarms");
  const sorted = sortedFunctions(functions.functions);
  const first = sorted.find((row) => row.total.p50 != null) ?? sorted[0];
  if (!selectedId() && first) window.history.replaceState(null, "", `#${first.id}`);
  const history = selectedId() ? await api("history", { id: selectedId() }) : null;
  page.last = { info, tree, functions, alarms, history, search };
  draw();
  await refreshObjects(search, info.read_only);
}

function showStatus(failure) {
  document.body.classList.toggle("stale", Boolean(failure));
  byId("status").className = failure ? "bad" : page.paused ? "" : "live";
  byId("status").textContent = failure ? `No answer: ${failure.message}` : page.paused ? "Paused" : "Live";
}

/** Loads now, or as soon as the load under way has ended. */
async function refreshSoon() {
  clearTimeout(page.timer);
  page.again = page.busy;
  if (page.busy) return;
  page.busy = true;
  const start = performance.now();
  await load().then(() => showStatus(null), showStatus);
  page.busy = false;
  // A process with very many series is asked less often, so that looking does not slow it.
  const rest = Math.min(Math.max(POLL_MILLIS, 10 * (performance.now() - start)), 30000);
  if (page.again) refreshSoon();
  else if (!page.paused && !document.hidden) page.timer = setTimeout(refreshSoon, rest);
}

byId("search").addEventListener("input", () => {
  toggled.clear();
  refreshSoon();
});
byId("pause").addEventListener("click", (event) => {
  page.paused = !page.paused;
  event.target.textContent = page.paused ? "Resume" : "Pause";
  refreshSoon();
});
for (const button of byId("period").children) {
  button.addEventListener("click", () => {
    table.period = button.value;
    for (const other of byId("period").children) other.setAttribute("aria-pressed", other === button);
    draw();
  });
}
addEventListener("pointerdown", () => (page.pointerDown = true));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => (page.pointerDown = false));
addEventListener("hashchange", refreshSoon);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", () => document.hidden || page.paused || refreshSoon());
refreshSoon();
