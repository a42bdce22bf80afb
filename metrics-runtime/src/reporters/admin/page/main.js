
// The page as a whole, and its controls.

const MAX_ALARMS = 100;

function alarmList({ alarms, info }) {
  return alarms.length > 0 && html("section", { "data-key": "alarms", "aria-label": "Firing alarms" },
    // The list scrolls, which not every browser shows.
    html("h2", { id: "alarm-count", class: "red" }, `${counted(alarms.length, "alarm")} firing`),
    html("div", { id: "alarms" }, alarms.slice(0, MAX_ALARMS).map((alarm) =>
      html("div", { class: "alarm", title: alarm.expression, "data-key": `${alarm.rule} ${alarm.name}` },
        html("span", {}, html("b", {}, alarm.rule), ` · ${alarm.name} · ${alarm.message}`),
        html("span", { class: "quiet" }, `for ${wholeSeconds(info.time_ms - alarm.since_ms)}`)))));
}

function restartNotice() {
  const [before, now] = [watched.replaced, watched.poll.info];
  const isRestart = before.host === now.host && now.started_ms >= before.started_ms;
  const what = isRestart ? `The process restarted at ${clockTime(now.started_ms)}.` : "Another process answers at this address now.";
  const click = () => {
    watched.replaced = null;
    draw();
  };
  return html("p", { id: "restart", class: "notice", "data-key": "restart" },
    html("span", {}, html("b", {}, what), ` Figures, plots and results of the earlier one (pid ${before.pid}) are gone.`),
    html("button", { click }, "Dismiss"));
}

/** Chooses the period of all that is below it. */
function periodSwitch({ info, paths: { recent_s } }) {
  const button = (period, text) =>
    html("button", { "aria-pressed": String(choices.period === period), click: () => choose({ period }) }, text);
  return html("div", { id: "period", "data-key": "period" },
    html("div", { class: "switch" }, button("recent", "Recent"), button("total", "Since start")),
    html("span", { class: "quiet" }, choices.period === "total" ? `since ${dayAndTime(info.started_ms)}`
      : recent_s ? `the last ${wholeSeconds(recent_s * 1000)}` : "waiting for the first sample"));
}

function drawStatus() {
  const [text, color] = pollStatus();
  byId("status").className = color;
  // Not by `redraw`, which would leave "Live" standing once the whole page is selected.
  if (byId("status").textContent !== text) byId("status").textContent = text;
  document.body.classList.toggle("stale", isSilent());
}

function draw() {
  drawStatus();
  redraw(byId("pause"), [choices.paused ? "Resume" : "Pause"]);
  redraw(byId("notices"), [
    polling.failure && html("p", { id: "failure", class: "notice" }, `The figures could not be read: ${polling.failure.message}.`),
    linkProblem() && html("p", { id: "bad-link", class: "notice", "data-key": "link" }, linkProblem()),
    watched?.replaced && restartNotice(),
  ]);
  if (!watched) return;

  const { poll } = watched;
  const { program, pid, host, time_ms, started_ms } = poll.info;
  document.title = `${poll.alarms.length ? `(${poll.alarms.length} firing) ` : ""}${program ?? ""} · metertree`;
  redraw(byId("process"), [`${program ?? "process"} · pid ${pid} · ${host} · up ${wholeSeconds(time_ms - started_ms)}`]);
  redraw(byId("tree"), seriesTree(poll));
  redraw(byId("main"), [alarmList(poll), runningCard(poll), periodSwitch(poll), seriesCard(), flameCard(poll), functionsCard(poll)]);
  byId("objects").hidden = !poll.objects.length;
  redraw(byId("objects"), objectCards(poll));
  if (byId("token") && byId("token").value !== choices.token) byId("token").value = choices.token;
}

function choose(changes) {
  Object.assign(choices, changes);
  // Selected text is not redrawn, and must not outlast what it stood for.
  getSelection().removeAllRanges();
  draw();
}

function addressChanged() {
  if (byId("search").value !== address().search) byId("search").value = address().search;
  document.body.classList.toggle("searching", Boolean(address().search) && !address().series);
  table.isPointedAt = false;
  choose({});
  byId("series")?.scrollIntoView({ block: "start" });
  refresh();
}

byId("search").addEventListener("input", (event) => {
  history.replaceState(null, "", linkWith({ search: event.target.value }));
  document.body.classList.toggle("searching", Boolean(event.target.value));
  choices.opened.clear();
  refresh();
});
byId("search").addEventListener("keydown", async (event) => {
  if (event.key !== "Enter") return;
  await refresh();
  const match = watched && loneMatch(watched.poll);
  if (match) openSeries(match);
});
byId("pause").addEventListener("click", () => {
  choose({ paused: !choices.paused });
  refresh();
});
addEventListener("hashchange", addressChanged);
document.addEventListener("selectionchange", drawStatus);
document.addEventListener("visibilitychange", () => document.hidden || choices.paused || refresh());
// The age must grow while no answer comes, and so must the gap in the plots.
setInterval(() => (isSilent() && !document.hidden ? draw() : drawStatus()), 1000);
addressChanged();
