
// The series that is open.

const PART_COLORS = ["blue", "green", "purple", "pink", "orange", "teal", "red", "grey"];

/** A map's key, with an aggregated percentile spelt as the others are. */
const partName = (key) => key.replace(/^p=(\d+)$/, "p$1");

/** The entries of a map of a few numbers, as [name, text]. Null for any other value. */
function mapFigures(value, unit) {
  const entries = Array.isArray(value) || typeof value !== "object" ? [] : Object.entries(value ?? {});
  const fits = entries.length && entries.length <= 24 && entries.every(([, part]) => isNumber(part));
  return fits ? entries.map(([key, part]) => [partName(key), quantity(part, unit)]) : null;
}

/** As [caption, text]. What is running comes from `series`, and the rest from the chosen `period`. */
function seriesFigures(series, { count, calls, distribution }) {
  const { kind, unit, value, rates } = series;
  const countCaption = { function: "Calls", counter: "Total", stats: "Times" }[kind] ?? "Count";
  return mapFigures(value, unit) ?? [
    count != null && [countCaption, exact(count) + (kind === "counter" && unit ? ` ${unit}` : "")],
    (value != null || count == null) && [kind === "stats" ? "Sum" : "Value", quantity(value, unit)],
    calls && ["Errors", exact(calls.errors)],
    calls?.panics && ["Panics", exact(calls.panics)],
    calls?.cancelled && ["Cancelled", exact(calls.cancelled)],
    ...(distribution ? ["min", "mean", "p50", "p99", "max"].map((name) => [name, quantity(distribution[name], unit)]) : []),
    calls && distribution && ["Total time", duration(distribution.sum)],
    calls?.self != null && ["Own time", duration(calls.self)],
    calls?.busy != null && ["Busy", duration(calls.busy)],
    calls?.longest_poll != null && ["Longest poll", duration(calls.longest_poll)],
    series.calls?.in_flight != null && ["In flight", exact(series.calls.in_flight)],
    series.calls && unit && ["Oldest running", duration(series.calls.oldest)],
    ...(rates && !calls ? [1, 5, 15].map((n) => [`${n} min rate`, perSecond(rates[`m${n}`])]) : []),
  ].filter(Boolean);
}

/** What to plot over time, as arguments of `timePlot` that lack the times. */
function plotsOf({ kind, unit, value }, { lines, parts }) {
  if (parts.length) {
    const all = Object.keys(value ?? {}).length;
    const title = all > parts.length ? `${parts.length} of ${exact(all)} values` : "Values";
    return [{ title, unit, lines: parts.map(([key, values], at) => ({ name: partName(key), values, color: PART_COLORS[at] })) }];
  }
  if (value != null && !isNumber(value) && typeof value !== "boolean") return [];
  const rateUnit = kind === "counter" ? unit : null;
  const line = (statistic, color, name) => ({ name, values: lines[statistic], color });
  return [
    { title: unit === "ns" ? "Duration" : "Percentiles", lines: [line("p50", "blue", "p50"), line("p99", "orange", "p99")], unit },
    { title: "Rate", lines: [line("rate", "green")], format: (rate) => perSecond(rate, rateUnit), unit: rateUnit },
    { title: "Errors", lines: [line("error_ratio", "red")], format: percent },
    { title: "Mean", lines: [line("mean", "green")], unit },
    { title: "Value", lines: [line("value", "green")], unit },
  ].filter((plot) => plot.lines[0].values);
}

function slowestPanel(slowest) {
  const row = (call) => html("div", { class: "call", "data-key": `${call.time_ms} ${call.duration}` },
    html("b", {}, duration(call.duration)),
    html("p", {},
      html("span", { class: "path" }, [...labelTexts(call.values), call.trace_id && `trace ${call.trace_id}`].filter(Boolean).join("  ")),
      html("span", { class: call.outcome === "ok" ? "quiet" : "red" }, `${call.outcome}, `,
        (watched.poll.info.time_ms - call.time_ms > 12 * 3600e3 ? dayAndTime : clockTime)(call.time_ms))));
  return html("div", { class: "panels", "data-key": "slowest" }, html("div", { id: "slowest" }, html("h3", {}, "Slowest calls"), slowest.map(row)));
}

function isAnswerToAddress({ asked, history }) {
  const isRightTwin = !history || clickedId() == null || [asked.id, history.series.id].includes(clickedId());
  return asked.series === address().series && isRightTwin;
}

/** The poll that has the series in the address, if one has come yet. */
const openedSeries = () => [watched.poll, choices.paused && watched.lateSeries].find((poll) => poll && isAnswerToAddress(poll));

function seriesBody(poll) {
  const { series, plot, matched, recent, buckets } = poll.history;
  const isRecent = choices.period === "recent" && recent;
  const period = isRecent ? recent : { ...series, distribution: series.fractions ?? series.distribution, buckets };
  const covers = isRecent ? `The last ${wholeSeconds(recent.covered_s * 1000)}`
    : series.count != null ? "Since start" : series.kind === "custom" && "Last reading, or since start if aggregated";
  const end = poll.info.time_ms + (isSilent() ? ageOfFigures() : 0);
  const plots = plotsOf(series, plot);
  const { p50, p99 } = period.distribution ?? {};
  return [
    series.help && note(series.help),
    poll !== watched.poll && html("p", { class: "orange" }, `Read at ${clockTime(poll.info.time_ms)}, after the rest was paused.`),
    matched > 1 && html("p", { class: "orange" }, `${exact(matched)} series in different groups have this name. Choose one in the tree.`),
    covers && html("p", { id: "covers", class: "quiet" }, covers),
    html("dl", { id: "figures" }, seriesFigures(series, period).map(([name, text]) =>
      html("div", { "data-key": name }, html("dt", {}, name), html("dd", {}, text)))),
    html("div", { class: "panels" },
      plot.times_ms.length ? plots.map((one) => timePlot({ ...one, times: plot.times_ms, step: plot.step_ms, end }))
        : plots.length > 0 && note("The plots start with the next sample."),
      period.buckets?.length > 0 && distributionPlot({ buckets: period.buckets, unit: series.unit, marks: { p50, p99 } })),
    period.slowest && slowestPanel(period.slowest),
    series.calls && neighbourPanels(series, poll.paths[isRecent ? "recent" : "total"]),
  ];
}

function seriesCard() {
  const wanted = linkProblem() ? "" : address().series;
  if (!wanted) return !watched.poll.paths.total.length && html("section", { class: "card" }, note("Choose a series to plot it."));
  const poll = openedSeries();
  const isOtherProcess = poll && !isSameProcess(poll, watched.poll);
  const series = isOtherProcess ? null : poll?.history?.series;
  const chips = series ? [series.kind.replace("_", " "), ...labelTexts(series.labels), ...labelTexts(series.variables)] : [];
  return html("section", { id: "series", class: "card", "data-key": `series ${wanted}` },
    html("div", { class: "heading" }, html("h2", {}, wrappingName(series?.name ?? wanted)),
      chips.map((text) => html("span", { class: "chip" }, text)),
      html("button", { class: "end", click: () => void (location.hash = linkWith({ series: "" })) }, "Close")),
    series ? seriesBody(poll)
      : isOtherProcess ? note("The process has restarted since the pause. Resume to see the new one.")
      : poll ? note("This series is gone, or has not appeared yet. It shows here when it does.")
      : note("Waiting for the process."));
}
