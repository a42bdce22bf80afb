
// Line plots over time. They are laid out in shares of their width, so nothing is measured.

/** The plot under the pointer, and where in it from 0 to 1, so that a redraw keeps the cursor. */
let pointedPlot = null;

/** Round steps for an axis of durations beyond 10 s, in seconds. */
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 43200, 86400];

/** The smallest round step that is at least `rough`. */
function roundStep(rough, unit) {
  if (isBytes(unit)) return 2 ** Math.ceil(Math.log2(Math.max(rough, 1)));
  const second = 1e9 / NANOS_IN.get(unit);
  const onClock = rough > 10 * second && CLOCK_STEPS.find((step) => step * second >= rough);
  if (onClock) return onClock * second;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/** Two to five round values that enclose `low` and `high`. */
function axisTicks(low, high, unit) {
  const step = roundStep((high - low || 1) / 3, unit);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** The usual time between two points. */
function medianStep(times) {
  const steps = times.slice(1).map((time, at) => time - times[at]).sort((a, b) => a - b);
  return steps[(steps.length - 1) >> 1] ?? Infinity;
}

/** The indices of each run of points between gaps: no data is drawn neither as zero nor as a line. */
function unbrokenRuns(times, values, longestStep) {
  const runs = [];
  values.forEach((value, at) => {
    if (value == null) return;
    if (values[at - 1] == null || times[at] - times[at - 1] > longestStep) runs.push([]);
    runs.at(-1).push(at);
  });
  return runs;
}

/**
 * A figure with a line for each of `lines`, which are `{ name, values, color }`.
 *
 * - `times`: milliseconds since 1970, rising, at least one. Each line has a value or null for each.
 * - `color`: green, blue, orange, red, purple, pink, teal or grey.
 * - `unit` decides the ticks, and `format` the text of a value.
 * - `step`: the usual milliseconds between points. Twice as long without one is a gap.
 * - `end`: where the time axis ends, if that is after the last point.
 */
function timePlot(plot) {
  const { title, times, lines, unit, format = (value) => quantity(value, unit), step = medianStep(times) } = plot;
  const numbers = lines.flatMap((line) => line.values).filter((value) => value != null).map(Number);
  const [low, high] = [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b), 0));
  const ticks = numbers.length ? axisTicks(low, high, unit) : [0];
  const isOverdue = plot.end - times.at(-1) > 2 * step;
  const end = isOverdue ? plot.end : times.at(-1);
  const start = Math.min(times[0], end - 30000);
  const x = (time) => +((100 * (time - start)) / (end - start)).toFixed(3);
  const y = (value) => +(100 - (100 * (Number(value) - ticks[0])) / (ticks.at(-1) - ticks[0] || 1)).toFixed(3);
  const timeText = end - start > 12 * 3600e3 ? dayAndTime : clockTime;

  const traces = lines.flatMap(({ values, color }) => unbrokenRuns(times, values, 2 * step).map((run) => {
    const points = run.map((at) => `${x(times[at])},${y(values[at])}`);
    return [
      lines.length <= 2 && svg("path", { class: `area ${color}`, d: `M${x(times[run[0]])},${y(0)}L${points.join("L")}V${y(0)}` }),
      // Starting on its first point twice makes a run of one point a dot.
      svg("path", { class: `trace ${color}${run.length === 1 ? " lone" : ""}`, d: `M${points[0]}L${points.join("L")}` }),
    ];
  }));

  const pointed = pointedPlot?.title === title ? start + pointedPlot.share * (end - start) : null;
  const distance = (at) => Math.abs(times[at] - (pointed ?? end));
  const nearest = times.reduce((best, _, at) => (distance(at) <= distance(best) ? at : best), 0);
  const isInGap = pointed == null ? isOverdue : distance(nearest) > step;
  const shownTime = isInGap ? pointed : times[nearest];
  const point = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    pointedPlot = event.type === "pointerleave" ? null : { title, share: (event.clientX - box.left) / box.width };
    update(event.currentTarget.closest("figure"), timePlot(plot));
  };

  return html("figure", { class: "plot", "data-key": title },
    html("figcaption", {}, html("b", {}, title),
      pointed != null && html("span", { class: "quiet" }, timeText(shownTime)),
      lines.map(({ name, values, color }) =>
        html("span", { class: color }, name ? `${name} ` : "", format(isInGap ? null : values[nearest])))),
    html("div", { class: "value-axis" }, ticks.map((tick) => html("span", {}, format(tick)))),
    svg("svg", {
      viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title,
      pointermove: point, pointerleave: point,
    },
      ticks.map((tick) => svg("line", { class: "grid", x1: 0, x2: 100, y1: y(tick), y2: y(tick) })),
      traces,
      pointed != null && svg("line", { class: "cursor", x1: x(shownTime), x2: x(shownTime), y1: 0, y2: 100 })),
    html("div", { class: "time-axis" }, [start, (start + end) / 2, end].map((time) => html("span", {}, timeText(time)))));
}
