
// The group tree, the selected series and the table of functions.

const MAX_IN_TREE = 2000;
const MAX_IN_TABLE = 200;
/** In a larger tree, groups start closed. */
const OPEN_UP_TO = 60;

const selectedId = () => /^#(\d+)$/.exec(location.hash)?.[1];
const isSelected = (id) => String(String(id) === selectedId());
const select = (id) => (location.hash = id);
/** Whether the user last opened or closed a group, by its path. */
const toggled = new Map();

function leafRow(series, text) {
  const isReading = series.count == null;
  const counted = series.kind === "counter" && series.unit;
  const p99 = partsOf(series.value, series.unit)?.find(([name]) => name === "p99")?.join(" ");
  const number = isReading ? p99 ?? quantity(series.value, series.unit)
    : counted ? quantity(series.count, series.unit) : whole(series.count);
  return html("button", {
    class: "leaf", "data-key": series.id, "aria-current": isSelected(series.id),
    title: `${series.kind} ${fullName(series)}`, click: () => select(series.id),
  },
    html("span", { class: `dot ${series.kind}` }),
    html("span", { class: "cut" }, text),
    html("span", { class: "number cut" }, number));
}

/** A group whose rows are only built while it is open. */
function groupRow(path, opensItself, rows) {
  const key = JSON.stringify(path);
  const body = html("div");
  const setOpen = (open) => {
    group.open = open;
    redraw(body, open ? rows() : []);
  };
  const click = (event) => {
    event.preventDefault();
    toggled.set(key, !group.open);
    setOpen(!group.open);
  };
  const summary = html("summary", { "data-key": key, click }, html("span", { class: "cut" }, path.at(-1)));
  const group = html("details", {}, summary, body);
  setOpen(toggled.get(key) ?? opensItself);
  return group;
}

function treeRows(node, path, open) {
  const groups = Object.entries(node.groups).map(([name, inner]) =>
    groupRow([...path, name], open, () => treeRows(inner, [...path, name], open)));
  const families = new Map();
  for (const series of node.series) {
    if (!families.has(series.name)) families.set(series.name, []);
    families.get(series.name).push(series);
  }
  const leaves = [...families].map(([name, members]) => {
    if (members.length === 1) return leafRow(members[0], fullName(members[0]));
    const rows = () => members.map((series) => leafRow(series, labelTexts(series.labels).join(", ") || name));
    return groupRow([...path, null, name], open, rows);
  });
  return [...groups, ...leaves];
}

function drawTree({ matched, root }, search) {
  const beyond = matched > MAX_IN_TREE ? `; search to get past the first ${whole(MAX_IN_TREE)}` : "";
  byId("matched").textContent = `${whole(matched)} series${search ? " found" : ""}${beyond}`;
  redraw(byId("tree"), treeRows(root, [], matched <= (search ? 5 * OPEN_UP_TO : OPEN_UP_TO)));
}

/** The totals of a series, as [caption, text]. */
function figuresOf({ kind, unit, count, value, calls, distribution, rates }) {
  const counted = { function: "Calls", counter: "Total", stats: "Times" }[kind] ?? "Count";
  const spread = ["min", "mean", "p50", "p99", "max"];
  return partsOf(value, unit) ?? [
    count != null && [counted, whole(count) + (kind === "counter" && unit ? ` ${unit}` : "")],
    (value != null || count == null) && [kind === "stats" ? "Sum" : "Value", quantity(value, unit)],
    calls && ["Errors", whole(calls.errors)],
    calls?.panics && ["Panics", whole(calls.panics)],
    calls?.cancelled && ["Cancelled", whole(calls.cancelled)],
    calls?.in_flight != null && ["In flight", whole(calls.in_flight)],
    ...(distribution ? spread.map((name) => [name, quantity(distribution[name], unit)]) : []),
    ...(rates && !calls ? [1, 5, 15].map((n) => [`${n} min rate`, perSecond(rates[`m${n}`])]) : []),
  ].filter(Boolean);
}

function plotsOf({ kind, unit, value }, { lines, parts }) {
  const format = (value) => quantity(value, unit);
  if (parts.length) {
    const all = Object.keys(value ?? {}).length;
    const title = all > parts.length ? `${parts.length} of ${whole(all)} values` : "Values";
    return [{ title, format, unit, lines: parts.map(([key, values], at) => [partName(key), values, `part${at}`]) }];
  }
  const rateUnit = kind === "counter" ? unit : null;
  return [
    { title: unit === "ns" ? "Duration" : "Percentiles", names: ["p50", "p99"], format, unit },
    { title: "Rate", names: ["rate"], format: (rate) => perSecond(rate, rateUnit), unit: rateUnit },
    { title: "Errors", names: ["error_ratio"], format: percent },
    { title: "Mean", names: ["mean"], format, unit },
    { title: "Value", names: ["value"], format, unit },
  ].filter(({ names }) => lines[names[0]])
    .map((plot) => ({ ...plot, lines: plot.names.map((name) => [name, lines[name], name]) }));
}

function drawSeries(answer) {
  const [title, figures, plots] = ["series-title", "figures", "plots"].map(byId);
  const note = (text) => html("p", { class: "quiet" }, text);
  if (!answer) {
    redraw(title, [note(selectedId() ? "That series is gone." : "Select a series to plot it.")]);
    return [figures, plots].forEach((part) => redraw(part, []));
  }
  const { series, plot } = answer;
  const chips = [series.kind.replace("_", " "), ...labelTexts(series.labels), ...labelTexts(series.variables)];
  const covers = series.count != null ? "Figures since start"
    : series.kind === "custom" && "Last reading, or since start if aggregated";
  redraw(title, [
    html("div", { class: "heading" }, html("h2", {}, series.name),
      chips.map((text) => html("span", { class: "chip" }, text)),
      covers ? html("span", { class: "switch quiet" }, covers) : null),
    series.help ? note(series.help) : null,
  ]);
  redraw(figures, figuresOf(series).map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text))));

  const isPlain = series.value == null || isNumber(series.value) || typeof series.value === "boolean";
  if (!isPlain && !plot.parts.length) return redraw(plots, []);
  if (!plot.times_ms.length) return redraw(plots, [note("The plot starts with the next sample.")]);
  const shown = plotsOf(series, plot);
  if (plots.querySelectorAll("figure").length !== shown.length) redraw(plots, shown.map(() => html("figure")));
  shown.forEach((kind, at) => drawPlot(plots.children[at], kind, plot.times_ms, kind.lines));
}

const table = { period: "recent", column: "Rate", descending: true, places: new Map() };
const COLUMNS = [
  { title: "Function", of: (row) => fullName(row) },
  { title: "Calls", of: (_, calls) => calls?.count, format: whole },
  { title: "Rate", of: (row) => row.recent?.rate, format: perSecond, help: "Always the recent one" },
  { title: "Errors", of: (_, calls) => calls?.failed, format: whole, bad: true, help: "Errors and panics" },
  { title: "Error share", of: (_, calls) => (calls?.count ? Number(calls.failed) / Number(calls.count) : null), format: percent, bad: true },
  { title: "p50", of: (_, calls) => calls?.p50, format: (nanos) => quantity(nanos, "ns") },
  { title: "p99", of: (_, calls) => calls?.p99, format: (nanos) => quantity(nanos, "ns") },
];

function sortedFunctions(functions) {
  const column = COLUMNS.find(({ title }) => title === table.column);
  const keyed = functions.map((row) => [column.of(row, row[table.period]), row]);
  // Rows without data come last in either direction.
  const order = ([a], [b]) => (a == null) - (b == null) || ((a > b) - (a < b)) * (table.descending ? -1 : 1);
  return keyed.sort(order).map(([, row]) => row);
}

function drawFunctions(answer) {
  const sortBy = (title) => {
    table.descending = table.column === title ? !table.descending : title !== "Function";
    table.column = title;
    table.places.clear();
    drawFunctions(answer);
  };
  const direction = table.descending ? "descending" : "ascending";
  const heads = COLUMNS.map(({ title, help }) =>
    html("th", { scope: "col", title: help, "aria-sort": title === table.column ? direction : null },
      html("button", { "data-key": title, click: () => sortBy(title) }, title)));
  const cells = (row) => COLUMNS.map(({ of, format, bad }) => {
    const value = of(row, row[table.period]);
    if (!format) return html("td", {}, html("button", { class: "cut", "data-key": row.id, title: value }, value));
    return html("td", { class: !value ? "quiet" : bad ? "bad" : null }, format(value));
  });
  const rows = sortedFunctions(answer.functions).slice(0, MAX_IN_TABLE);
  // Rows stay where they are under the pointer, so that a click lands on the one it was meant for.
  const place = (row) => table.places.get(row.id) ?? MAX_IN_TABLE;
  if (byId("functions").tBodies[0].matches(":hover")) rows.sort((a, b) => place(a) - place(b));
  table.places = new Map(rows.map((row, at) => [row.id, at]));
  redraw(byId("functions").tHead, rows.length ? [html("tr", {}, heads)] : []);
  redraw(byId("functions").tBodies[0], rows.map((row) =>
    html("tr", { "aria-current": isSelected(row.id), click: () => select(row.id) }, cells(row))));

  const seconds = Math.max(0, ...rows.map((row) => row.recent?.covered_s ?? 0));
  const notes = [
    !rows.length && "None to show. #[counted], #[timed] and #[metered] add them.",
    rows.length < answer.matched && `the top ${rows.length} of ${whole(answer.matched)}`,
    table.period === "recent" && seconds && `over the last ${whole(Math.round(seconds) || 1)} s`,
  ];
  byId("functions-note").textContent = notes.filter(Boolean).join(", ");
}
