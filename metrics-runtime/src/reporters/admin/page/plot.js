
// Line plots over time.

const PLOT = { height: 140, left: 62, right: 6, top: 10, bottom: 20 };

/** Three to five round values that enclose `low` and `high`. */
function ticks(low, high, unit) {
  const rough = (high - low || 1) / 3;
  const binary = unit === "bytes" ? 1024 ** Math.max(0, Math.floor(Math.log2(rough) / 10)) : 1;
  const power = binary * 10 ** Math.floor(Math.log10(rough / binary));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** The runs of points between gaps: an interval without data is not drawn as zero. */
function runs(values, place) {
  const all = [[]];
  values.forEach((value, at) => (value == null ? all.push([]) : all.at(-1).push(place(at, value))));
  return all.filter((run) => run.length);
}

const clockTime = (millis) => new Date(millis).toLocaleTimeString("en-GB");

/** Draws `lines`, a list of [name, values, CSS class], into a figure that is already on the page. */
function drawPlot(figure, { title, format, unit }, times, lines) {
  const width = figure.clientWidth;
  const values = lines.flatMap(([, values]) => values).filter((value) => value != null);
  const levels = ticks(Math.min(0, ...values), Math.max(0, ...values), unit);
  const end = times.at(-1);
  const start = Math.min(times[0], end - 30000);
  const [right, floor] = [width - PLOT.right, PLOT.height - PLOT.bottom];
  const x = (time) => PLOT.left + ((time - start) / (end - start)) * (right - PLOT.left);
  const y = (value) => floor - ((value - levels[0]) / (levels.at(-1) - levels[0])) * (floor - PLOT.top);

  const grid = (values.length ? levels : [0]).flatMap((level) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: right, y1: y(level), y2: y(level) }),
    svg("text", { x: PLOT.left - 7, y: y(level) + 4, "text-anchor": "end" }, format(level)),
  ]);
  const axis = [[start, "start"], [(start + end) / 2, "middle"], [end, "end"]].map(([time, anchor]) =>
    svg("text", { x: x(time), y: PLOT.height - 3, "text-anchor": anchor }, clockTime(time)));
  const traces = lines.flatMap(([, values, style]) =>
    runs(values, (at, value) => [x(times[at]), y(value)]).flatMap((run) => [
      lines.length > 2 ? null : svg("path", { class: `area ${style}`, d: `M${run[0][0]},${y(0)}L${run.join("L")}V${y(0)}` }),
      // Starting on its first point twice makes a run of one point a dot.
      svg("path", { class: `trace ${style}`, d: `M${run[0]}L${run.join("L")}` }),
    ]));

  const caption = html("figcaption");
  const cursor = svg("line", { class: "cursor", y1: PLOT.top, y2: floor });
  const point = (offset) => {
    figure.pointedAt = offset;
    const distance = (time) => Math.abs(x(time) - offset);
    const nearest = () => times.reduce((best, time, at) => (distance(time) < distance(times[best]) ? at : best), 0);
    const at = offset == null ? times.length - 1 : nearest();
    fill(cursor, { x1: x(times[at]), x2: x(times[at]), opacity: offset == null ? 0 : 1 }, []);
    redraw(caption, [
      html("b", {}, title),
      offset == null ? null : html("span", { class: "quiet" }, clockTime(times[at])),
      ...lines.map(([name, values, style]) =>
        html("span", { class: style }, `${lines.length > 1 || name !== style ? name : ""} ${format(values[at])}`)),
    ]);
  };
  const listeners = { pointermove: (event) => point(event.offsetX), pointerleave: () => point(null) };
  redraw(figure, [caption, svg("svg", { role: "img", "aria-label": title, ...listeners }, grid, axis, traces, cursor)]);
  point(figure.matches(":hover") ? figure.pointedAt : null);
}
