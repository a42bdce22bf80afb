
// What the call tree says: which calls are running, and where the time goes.

/** A call is not worth a look before it has run this long. */
const LONG_NANOS = 1e9;
/** It looks stuck once it has also run this many times as long as the mean of those that ended. */
const STUCK_FACTOR = 10;
const MAX_LONG_CALLS = 4;
const MAX_RUNNING_CALLS = 200;
const MAX_NEIGHBOURS = 8;

const pathKey = (path) => JSON.stringify(path);
const callerKeys = (path) => path.slice(1).map((_, at) => pathKey(path.slice(0, at + 1)));

/** A function is in paths by its name, and a request by its method and route. */
function nameInPaths({ name, labels }) {
  const request = `${labels["http.request.method"] ?? labels.method} ${labels["http.route"] ?? labels.route}`;
  const { pathNames } = watched.poll;
  return !pathNames.has(name) && pathNames.has(request) ? request : name;
}

/** Where a name in a path leads: to its series, or to a search if labels make several. */
function functionLink(name) {
  const rows = watched.poll.functions.functions.filter((row) => nameInPaths(row) === name);
  return linkWith(rows.length === 1 ? { series: rows[0].full_name } : { series: "", search: name });
}

/** The paths that have a call in progress, oldest first, with what their age means. */
function runningCalls({ total, recent }) {
  const calls = total.filter((row) => row.oldest != null).map((row) => ({ ...row, oldest: Number(row.oldest) }));
  calls.sort((a, b) => b.oldest - a.oldest);
  const oldestCallee = new Map();
  for (const call of calls) for (const key of callerKeys(call.path)) if (!oldestCallee.has(key)) oldestCallee.set(key, call.oldest);
  const withActiveCallees = new Set([...calls, ...recent].flatMap((row) => callerKeys(row.path)));
  const means = new Map(total.filter((row) => row.count).map((row) => [pathKey(row.path), Number(row.sum) / Number(row.count)]));

  return calls.map((call) => {
    const mean = means.get(pathKey(call.path));
    // A function's first call is judged by the nearest caller that has ever ended.
    const usual = mean ?? callerKeys(call.path).map((key) => means.get(key)).findLast((known) => known != null);
    const waitsForCallee = oldestCallee.get(pathKey(call.path)) >= call.oldest / 2;
    // Such as `main`, or a loop that accepts connections.
    const lastsByDesign = usual == null && withActiveCallees.has(pathKey(call.path));
    const isLong = call.oldest >= LONG_NANOS && !waitsForCallee && !lastsByDesign;
    return { ...call, mean, isLong, looksStuck: isLong && usual != null && call.oldest > STUCK_FACTOR * usual };
  });
}

function runningRow({ path, oldest, running, mean, looksStuck }) {
  const usually = mean == null ? "none has ended yet" : `usually ${duration(mean)}`;
  return html("div", { class: "call", "data-key": pathKey(path) },
    html("b", { class: looksStuck && "orange" }, duration(oldest)),
    html("p", {},
      html("span", { class: "path" },
        path.slice(0, -1).map((name) => html("span", { class: "quiet" }, wrappingName(name), " › ")),
        html("a", { href: functionLink(path.at(-1)) }, wrappingName(path.at(-1)))),
      html("span", { class: "quiet" }, running > 1 && `oldest of ${exact(running)}, `, usually)));
}

function runningCard({ paths }) {
  if (!paths.total.length) return null;
  const calls = runningCalls(paths);
  const [stuck, long] = [calls.filter((call) => call.looksStuck), calls.filter((call) => call.isLong)];
  const chosen = new Set([...new Set([...stuck, ...long])].slice(0, MAX_LONG_CALLS));
  const verdict = stuck.length > 1 ? `calls look stuck in ${exact(stuck.length)} places`
    : stuck.length ? "a call looks stuck" : long.length ? "for over a second" : "nothing looks stuck";
  const all = calls.reduce((sum, call) => sum + call.running, 0);
  const beyond = calls.length - MAX_RUNNING_CALLS;
  return html("section", { id: "running", class: stuck.length ? "card overdue" : "card", "data-key": "running" },
    html("div", { class: "heading" }, html("h2", {}, "Running now"), html("span", { class: stuck.length ? "orange" : "quiet" }, verdict)),
    calls.filter((call) => chosen.has(call)).map(runningRow),
    disclosure("running", false, `All that are running (${exact(all)}), oldest first`, () =>
      [calls.slice(0, MAX_RUNNING_CALLS).map(runningRow), beyond > 0 && note(`and ${exact(beyond)} more places`)]));
}

/** `[name, { count, sum, self }]` for each name that `nameOf` gives to some of `rows`, most `by` first. */
function addUp(rows, nameOf, by) {
  const sums = new Map();
  for (const row of rows.filter((row) => row.count)) {
    const known = sums.get(nameOf(row)) ?? { count: 0, sum: 0, self: 0 };
    for (const figure in known) known[figure] += Number(row[figure]);
    sums.set(nameOf(row), known);
  }
  return [...sums].sort(([, a], [, b]) => b[by] - a[by]);
}

function flameCard({ paths }) {
  const rows = paths[choices.period];
  if (!paths.total.length) return null;
  const byFunction = addUp(rows, (row) => row.path.at(-1), "self");
  const all = byFunction.reduce((sum, [, { self }]) => sum + self, 0);
  const opened = openedSeries()?.history?.series;
  const isMarked = (name) => (opened ? name === nameInPaths(opened) : address().search.trim() !== "" && matchesSearch(name));
  const [heaviest] = byFunction;
  return html("section", { id: "time", class: "card", "data-key": "time" },
    html("div", { class: "heading" }, html("h2", {}, "Where the time goes"),
      all > 0 && html("span", { id: "heaviest" }, `${percent(heaviest[1].self / all)} in `,
        html("a", { href: functionLink(heaviest[0]) }, wrappingName(heaviest[0])), " itself")),
    all > 0 ? flameGraph({ paths: rows, view: choices.flame, isMarked, linkTo: functionLink }) : note("No timed call has ended in this period."));
}

/** The callers and the callees of a function, or null if it has neither. */
function neighbourPanels(series, paths) {
  const name = nameInPaths(series);
  const callers = addUp(paths.filter(({ path }) => path.at(-1) === name), ({ path }) => path.at(-2), "sum");
  const callees = addUp(paths.filter(({ path }) => path.at(-2) === name), ({ path }) => path.at(-1), "sum");
  if (!callers.length && !callees.length) return null;
  const row = ([other, { count, sum }]) => html("div", { class: "row", "data-key": other },
    other ? html("a", { href: functionLink(other) }, wrappingName(other)) : html("span", { class: "quiet" }, "no measured function"),
    html("span", {}, `${counted(count, "call")}, ${duration(sum)}`));
  const panel = (id, title, rows) => html("div", { id },
    html("h3", {}, title, labelTexts(series.labels).length > 0 && html("span", { class: "quiet" }, " (all labels together)")),
    rows.length ? rows.slice(0, MAX_NEIGHBOURS).map(row) : html("div", { class: "row quiet" }, "no measured function"),
    rows.length > MAX_NEIGHBOURS && note(`and ${exact(rows.length - MAX_NEIGHBOURS)} more, in the flame graph`));
  return html("div", { class: "panels", "data-key": "neighbours" }, panel("callers", "Callers", callers), panel("callees", "Callees", callees));
}
