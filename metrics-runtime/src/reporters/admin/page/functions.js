
// The table of functions.

const MAX_IN_TABLE = 200;

/** `of` gets a row and its figures for the chosen period. An `optional` column needs some data. */
const COLUMNS = [
  { title: "Function", of: (row) => row.full_name },
  { title: "Calls", of: (_, calls) => calls?.count, format: exact },
  { title: "Rate", of: (row) => row.recent?.rate, format: perSecond, help: "Always the recent one" },
  {
    title: "Failed", of: (_, calls) => (calls?.count ? Number(calls.failed) / Number(calls.count) : null), format: percent,
    isBad: true, help: "The share of calls that returned an error or panicked",
  },
  { title: "Total", of: (_, calls) => calls?.sum, format: duration, help: "The time of all its calls" },
  { title: "Own", of: (_, calls) => calls?.self, format: duration, help: "The part of the total outside measured callees" },
  { title: "Busy", of: (_, calls) => calls?.busy, format: duration, help: "The part of a future's total inside polls", optional: true },
  { title: "p50", of: (_, calls) => calls?.p50, format: duration },
  { title: "p99", of: (_, calls) => calls?.p99, format: duration },
];

/** Whether a mouse is over the rows, and the ids of the rows as they were last drawn. */
const table = { isPointedAt: false, drawn: [] };

function sortedFunctions(rows) {
  const { column, descending } = choices.sort;
  const { of } = COLUMNS.find(({ title }) => title === column);
  const keyed = rows.map((row) => [of(row, row[choices.period]), row]);
  // Rows without data come last in either direction.
  const order = ([a], [b]) => (a == null) - (b == null) || ((a > b) - (a < b)) * (descending ? -1 : 1);
  const mostCalled = ([, a], [, b]) => Number(b.total.count) - Number(a.total.count);
  return keyed.sort((a, b) => order(a, b) || mostCalled(a, b)).map(([, row]) => row);
}

/** Rows stay where they are under the pointer, so that a click lands on the one it was meant for. */
function heldInPlace(rows) {
  if (!table.isPointedAt) return rows;
  const places = new Map(table.drawn.map((id, at) => [id, at]));
  const place = (row) => places.get(row.id) ?? places.size;
  return [...rows].sort((a, b) => place(a) - place(b));
}

function columnHead({ title, help }) {
  const { column, descending } = choices.sort;
  const click = () => choose({ sort: { column: title, descending: column === title ? !descending : title !== "Function" } });
  return html("th", { scope: "col", title: help, "aria-sort": title === column && (descending ? "descending" : "ascending") },
    html("button", { click }, title));
}

function functionRow(row, columns) {
  const cells = columns.map(({ title, of, format, isBad }) => {
    const value = of(row, row[choices.period]);
    if (!format) return html("td", {}, html("a", { href: linkWith({ series: value }), draggable: "false" }, wrappingName(value)));
    return html("td", { "data-title": title, class: !value ? "quiet" : isBad && "red" }, format(value));
  });
  // The click that ends a selection of text opens nothing, and one for a new tab is the link's.
  const click = (event) => event.ctrlKey || event.metaKey || holdsSelection(event.currentTarget) || openSeries(row);
  return html("tr", { "data-key": row.id, "aria-current": isOpen(row) && "true", click }, cells);
}

function functionsCard({ functions, asked }) {
  const search = choices.paused ? address().search : asked.search;
  const all = functions.functions.filter((row) => !choices.paused || matchesSearch(row.full_name));
  const sorted = sortedFunctions(all);
  const rows = heldInPlace(sorted).slice(0, MAX_IN_TABLE);
  table.drawn = rows.map((row) => row.id);
  const columns = COLUMNS.filter(({ of, optional }) => !optional || all.some((row) => of(row, row.total) != null));
  const point = (event) => {
    table.isPointedAt = event.type === "pointerenter" && event.pointerType === "mouse";
    if (event.type === "pointerleave") draw();
  };
  const empty = search ? `No function matches “${search}”.` : "None yet. #[counted], #[timed] and #[metered] add them.";
  return html("section", { id: "functions", class: "card", "data-key": "functions" },
    html("div", { class: "heading" }, html("h2", {}, "Functions"),
      rows.length < all.length && html("span", { class: "quiet" }, `the top ${rows.length} of ${exact(all.length)}`),
      rows.some((row, at) => row !== sorted[at]) && html("span", { id: "held", class: "orange" }, "Order held under the pointer")),
    !rows.length ? note(empty) : html("table", {},
      html("thead", {}, html("tr", {}, columns.map(columnHead))),
      html("tbody", { pointerenter: point, pointerleave: point }, rows.map((row) => functionRow(row, columns)))));
}
