
// How values are spread, as bars on a logarithmic axis.

const DISTRIBUTION_BARS = 48;

/**
 * A figure of `buckets`, which are `[lowest, highest, count]`: rising, at least one, not negative.
 * `marks` names values to point out, as in `{ p50: 1200, p99: 8000 }`.
 */
function distributionPlot({ title = "Distribution", buckets, unit, marks = {} }) {
  const ranges = buckets.map((bucket) => bucket.map(Number));
  const total = ranges.reduce((sum, [, , count]) => sum + count, 0);
  // The logarithm has no 0, so the axis turns linear below the smallest value that is not 0.
  const smallest = ranges.find(([, highest]) => highest > 0)?.[1] ?? 1;
  const [scale, unscale] = [(value) => Math.asinh((2 * value) / smallest), (at) => (Math.sinh(at) * smallest) / 2];
  const [least, most] = [scale(ranges[0][0]), scale(ranges.at(-1)[1])];
  // Values that are all nearly the same get some room on both sides.
  const margin = Math.max(0, 0.2 - (most - least)) / 2;
  const [start, end] = [Math.max(0, least - margin), most + margin];
  const shareAt = (value) => (scale(Number(value)) - start) / (end - start);
  const textAt = (share) => quantity(unscale(start + share * (end - start)), unit);

  // A bucket that lies across two bars is divided between them, or the bars would show ripples.
  const bars = Array(DISTRIBUTION_BARS).fill(0);
  for (const [lowest, highest, count] of ranges) {
    const [from, to] = [lowest, highest].map((value) => shareAt(value) * bars.length);
    if (from === to) bars[Math.min(Math.floor(from), bars.length - 1)] += count;
    else for (let at = Math.floor(from); at < to; at++) {
      bars[at] += (count * (Math.min(to, at + 1) - Math.max(from, at))) / (to - from);
    }
  }

  const tallest = Math.max(...bars);
  const colors = ["blue", "orange", "red"];
  const marked = Object.entries(marks).filter(([, value]) => value != null);
  return html("figure", { class: "distribution", "data-key": title },
    html("figcaption", {}, html("b", {}, title),
      marked.map(([name, value], at) => html("span", { class: colors[at] }, `${name} ${quantity(value, unit)}`))),
    html("div", { class: "bars", role: "img", "aria-label": `${title}, from ${textAt(0)} to ${textAt(1)}` },
      bars.map((count, at) =>
        html("div", { title: `${textAt(at / bars.length)} to ${textAt((at + 1) / bars.length)}: ${percent(count / total)}` },
          count > 0 && html("i", { style: `height: ${(100 * count) / tallest}%` }))),
      marked.map(([, value], at) => html("hr", { class: colors[at], style: `left: ${100 * shareAt(value)}%` }))),
    html("div", { class: "time-axis" }, [0, 0.5, 1].map((share) => html("span", {}, textAt(share)))));
}
