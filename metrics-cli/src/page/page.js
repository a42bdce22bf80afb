
// The page of `metertree html`. The address's fragment names the series whose details are shown.

const report = JSON.parse(document.getElementById("data").textContent);
const view = { search: "", order: null, flame: {} };

/** More lines than these are left to the search. */
const MOST_SERIES = 500;
const MOST_SLOW_CALLS = 30;

const addressOf = (series) => `#${report.series.indexOf(series)}`;
const linkTo = (series) => html("a", { href: addressOf(series) }, wrappingName(series.series));
const pickedSeries = () => report.series[Number(location.hash.slice(1))] ?? report.series[0];
/** Only a counter counts its unit; the others count calls or values. */
const countedUnit = (series) => (["counter", "meter"].includes(series.kind) ? series.unit : null);

function figureText(series, key) {
  const value = series.figures[key];
  if (["count", "errors", "panics", "cancelled"].includes(key)) return exact(value);
  if (key === "rate") return perSecond(value, countedUnit(series));
  return key === "oldest" ? duration(value) : quantity(value, series.unit);
}

const readingText = (series) => (series.value == null ? series.text : quantity(series.value, series.unit));
const table = (headings, rows) =>
  html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)));

function seriesTable() {
  const keys = ["count", "rate", "errors", "sum", "self", "busy", "mean", "p50", "p99", "max", "oldest"]
    .filter((key) => report.series.some((series) => series.figures[key]));
  const hasReadings = report.series.some((series) => series.text != null);
  const found = report.series.filter((series) => series.series.toLowerCase().includes(view.search.toLowerCase()));
  if (view.order) {
    // Nanoseconds and bytes cannot be compared, so times come first.
    const isTime = (series) => !["count", "rate"].includes(view.order) && series.unit === "ns" && view.order in series.figures;
    const size = (series) => series.figures[view.order] ?? -Number.MAX_VALUE;
    found.sort((a, b) => isTime(b) - isTime(a) || size(b) - size(a));
  }
  const heading = (key) => html("th", { "aria-sort": view.order === key && "descending" },
    html("button", { type: "button", click: () => draw({ order: key }) }, key));
  const line = (series) => html("tr", { class: series === pickedSeries() && "picked", "data-key": addressOf(series) },
    html("td", { class: "text" }, linkTo(series)),
    keys.map((key) => html("td", { class: key === "errors" && series.figures.errors > 0 && "red" }, figureText(series, key))),
    hasReadings && html("td", { class: "text" }, readingText(series)));
  return html("section", { id: "series" },
    html("header", {}, html("h2", {}, "Series"), html("input", {
      type: "search", placeholder: "Find a series", "aria-label": "Find a series",
      input: (event) => draw({ search: event.target.value }),
    })),
    table([html("th", { class: "text" }, "series"), keys.map(heading), hasReadings && html("th", { class: "text" }, "last value")],
      found.slice(0, MOST_SERIES).map(line)),
    found.length === 0 && html("p", { class: "quiet" }, "None."),
    found.length > MOST_SERIES && html("p", { class: "quiet" }, `And ${exact(found.length - MOST_SERIES)} more.`));
}

function plots(series) {
  const { lines, unit, figures } = series;
  const plot = (title, colors, more) => {
    const drawn = Object.entries(colors).filter(([key]) => lines[key]);
    return drawn.length > 0 && timePlot({
      title, times: report.times, step: report.step, unit, ...more,
      lines: drawn.map(([key, color]) => ({ name: Object.keys(colors).length > 1 && key, values: lines[key], color })),
    });
  };
  return [
    plot(unit === "ns" ? "Duration" : "Values", lines.p99 ? { p50: "blue", p99: "orange", max: "grey" } : { mean: "blue", max: "grey" }),
    series.buckets.length > 0 && distributionPlot({ buckets: series.buckets, unit, marks: { p50: figures.p50, p99: figures.p99 } }),
    plot("Rate", { rate: "green" }, { unit: countedUnit(series), format: (rate) => perSecond(rate, countedUnit(series)) }),
    figures.errors + figures.panics > 0 && plot("Failed calls", { error_ratio: "red" }, { unit: null, format: percent }),
    plot("Value", { value: "blue" }),
  ];
}

function details(series) {
  const keys = ["count", "rate", "errors", "panics", "cancelled", "sum", "self", "busy", "longest_poll",
    "min", "mean", "p50", "p90", "p99", "p999", "max", "oldest"];
  const figure = (key, text) => html("div", {}, html("dt", {}, key), html("dd", {}, text));
  return html("section", { id: "details", "data-key": addressOf(series) },
    html("h2", {}, wrappingName(series.series), html("span", { class: "quiet" }, ` ${series.kind}`)),
    html("dl", {}, keys.filter((key) => key in series.figures).map((key) => figure(key, figureText(series, key))),
      series.text != null && figure("last value", wrappingName(readingText(series))),
      series.oldestPath && figure("oldest was in", wrappingName(series.oldestPath))),
    html("div", { class: "plots" }, plots(series)));
}

function flames() {
  const named = (name) => report.series.find((series) => series.name === name);
  return html("section", { id: "flames" }, html("h2", {}, "Where the time went"), flameGraph({
    paths: report.paths, view: view.flame,
    isMarked: (name) => name === pickedSeries()?.name,
    linkTo: (name) => (named(name) ? addressOf(named(name)) : null),
  }));
}

function slowestCalls() {
  const all = report.series.flatMap((series) => series.slowest.map((call) => ({ series, ...call })));
  all.sort((a, b) => b.duration - a.duration);
  const calls = all.filter(({ series }, at) => at < MOST_SLOW_CALLS || series === pickedSeries());
  const kept = ({ values, traceId }) => [...values, ...(traceId ? [["trace_id", traceId]] : [])]
    .map(([key, value]) => [html("span", { class: "quiet" }, `${key}=`), html("bdi", {}, value), " "]);
  return calls.length > 0 && html("section", { id: "slowest" }, html("h2", {}, "The slowest calls"), table(
    [html("th", { class: "text" }, "function"), ["took", "ended", "outcome"].map((text) => html("th", {}, text)), html("th", { class: "text" }, "kept values")],
    calls.map((call) => html("tr", { class: call.series === pickedSeries() && "picked" },
      html("td", { class: "text" }, linkTo(call.series)),
      html("td", {}, duration(call.duration)),
      html("td", {}, new Date(call.time).toLocaleString("en-GB")),
      html("td", { class: call.outcome !== "ok" && "red" }, call.outcome),
      html("td", { class: "text name" }, kept(call))))));
}

function draw(change) {
  Object.assign(view, change);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  redraw(document.querySelector("main"), [
    html("header", {}, html("h1", {}, "metertree report"),
      html("p", { class: "quiet" }, `${report.summary}. Times below are in ${zone}.`),
      report.warnings.map((warning) => html("p", { class: "warning" }, warning))),
    seriesTable(),
    pickedSeries() && details(pickedSeries()),
    report.paths.length > 0 && flames(),
    slowestCalls(),
  ]);
}

addEventListener("hashchange", () => {
  draw();
  document.getElementById("details")?.scrollIntoView({ block: "nearest" });
});
draw();
