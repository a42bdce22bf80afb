
// A flame graph of call paths, with the roots on top. A click zooms in, and one on a caller out.

/** Narrower frames are left out until a zoom widens them. */
const NARROWEST_FRAME = 0.002;

/**
 * The tree of `paths`. A frame is as wide as its own time and its callees' widths together, which
 * also fits callees that ran side by side, and those of a caller that has not returned.
 */
function frameTree(paths) {
  const frame = (path) => ({ path, callees: new Map(), row: null, width: 0 });
  const root = frame([]);
  for (const row of paths) {
    let node = root;
    root.width += Number(row.self);
    for (const name of row.path) {
      if (!node.callees.has(name)) node.callees.set(name, frame([...node.path, name]));
      node = node.callees.get(name);
      node.width += Number(row.self);
    }
    node.row = row;
  }
  return root;
}

function frameFigures({ row }) {
  if (!row?.count) return "no call of it has ended";
  const busy = row.busy == null ? "" : `, busy ${duration(row.busy)}`;
  return `${counted(row.count, "call")}, total ${duration(row.sum)}, own ${duration(row.self)}${busy}`;
}

/** The same colour for a name wherever it appears. */
const frameHue = (name) => 12 + ([...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 9973, 7) % 34);

/**
 * A figure of `paths`, which are `{ path: [root, ..., name], count, sum, self, busy }` in
 * nanoseconds, one for each path. `busy` may be missing.
 *
 * - `view`: an object in which the zoom is kept. Pass the same one again to keep it with new paths.
 * - `isMarked(name)`: whether to outline that function's frames.
 * - `linkTo(name)`: the address of a function's details, or null.
 */
function flameGraph({ paths, view = {}, isMarked = () => false, linkTo = () => null }) {
  const root = frameTree(paths);
  /** The frames from the root down to `path`, as far as they exist. */
  const framesTo = (path = []) => {
    const frames = [root];
    for (const name of path) {
      if (!frames.at(-1).callees.has(name)) break;
      frames.push(frames.at(-1).callees.get(name));
    }
    return frames;
  };
  const zoomed = framesTo(view.zoom);
  const top = zoomed.at(-1);

  const caption = () => {
    const frame = framesTo(view.pointed ?? view.zoom).at(-1);
    if (frame === root) return html("span", { class: "quiet" }, "Callers are above their callees, and width is time. Click to zoom.");
    const [name, link] = [wrappingName(frame.path.at(-1)), linkTo(frame.path.at(-1))];
    return [link ? html("a", { href: link }, name) : html("b", {}, name), html("span", {}, frameFigures(frame))];
  };
  const point = (path) => (event) => {
    view.pointed = path;
    redraw(event.currentTarget.closest("figure").lastChild, [caption()]);
  };
  const zoom = (path) => (event) => {
    Object.assign(view, { zoom: path, pointed: null });
    update(event.currentTarget.closest("figure"), flameGraph({ paths, view, isMarked, linkTo }));
  };

  const buttons = [];
  let rows = 0;
  const place = (frame, left, share) => {
    const name = frame.path.at(-1) ?? "all";
    const classes = ["frame", frame.path.length < top.path.length && "caller", frame === root ? "all" : isMarked(name) && "marked"];
    rows = Math.max(rows, frame.path.length + 1);
    buttons.push(html("button", {
      type: "button", class: classes.filter(Boolean).join(" "), "data-key": JSON.stringify(frame.path),
      style: `--row: ${frame.path.length}; --hue: ${frameHue(name)}; left: ${100 * left}%; width: ${100 * share}%`,
      "aria-label": frame === root ? name : `${name}: ${frameFigures(frame)}`,
      click: zoom(frame.path), pointerenter: point(frame.path), focus: point(frame.path), pointerleave: point(null), blur: point(null),
    }, html("bdi", {}, name)));
  };
  const placeCallees = (caller, left) => {
    // By name, so that frames keep their places while the numbers change.
    for (const name of [...caller.callees.keys()].sort()) {
      const frame = caller.callees.get(name);
      const share = frame.width / top.width;
      if (share >= NARROWEST_FRAME) {
        place(frame, left, share);
        placeCallees(frame, left);
      }
      left += share;
    }
  };
  zoomed.forEach((frame) => place(frame, 0, 1));
  placeCallees(top, 0);

  return html("figure", { class: "flame" },
    html("div", { class: "frames", style: `--rows: ${rows}` }, buttons),
    html("figcaption", {}, caption()));
}
