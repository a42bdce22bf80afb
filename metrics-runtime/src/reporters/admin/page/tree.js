
// The tree of groups and series.

const MAX_IN_TREE = 2000;
/** In a larger tree, groups start closed. */
const OPEN_UP_TO = 60;

function leafRow(series, text) {
  const { kind, unit, count, value } = series;
  const p99 = mapFigures(value, unit)?.find(([name]) => name === "p99")?.join(" ");
  const number = count == null ? p99 ?? quantity(value, unit) : kind === "counter" && unit ? quantity(count, unit) : exact(count);
  return html("button", {
    class: "leaf", "data-key": series.id, "aria-current": isOpen(series) && "true",
    title: `${kind} ${series.full_name}`, click: () => openSeries(series),
  },
    html("span", { class: `dot ${kind}` }), wrappingName(text), html("span", { class: "number" }, number));
}

const leavesOf = (node) => [...node.series, ...Object.values(node.groups).flatMap(leavesOf)];

/** The part of a tree that matches the search. The server has done this, unless the page is paused. */
function searchedTree(node) {
  if (!choices.paused) return node;
  const groups = Object.entries(node.groups).map(([name, inner]) => [name, searchedTree(inner)]);
  return {
    series: node.series.filter((series) => matchesSearch(series.full_name)),
    groups: Object.fromEntries(groups.filter(([, inner]) => leavesOf(inner).length)),
  };
}

function treeRows(node, path, open) {
  const group = (path, rows) => disclosure(`tree ${JSON.stringify(path)}`, open, wrappingName(path.at(-1)), rows);
  const groups = Object.entries(node.groups).map(([name, inner]) =>
    group([...path, name], () => treeRows(inner, [...path, name], open)));
  const families = new Map();
  for (const series of node.series) {
    if (!families.has(series.name)) families.set(series.name, []);
    families.get(series.name).push(series);
  }
  const leaves = [...families].map(([name, members]) => {
    if (members.length === 1) return leafRow(members[0], fullName(members[0]));
    return group([...path, null, name], () => members.map((series) => leafRow(series, labelTexts(series.labels).join(", ") || name)));
  });
  return [groups, leaves];
}

function seriesTree({ tree, asked }) {
  const root = searchedTree(tree.root);
  const isSearchedHere = choices.paused && address().search !== asked.search;
  const matched = isSearchedHere ? leavesOf(root).length : tree.matched;
  const summary = isSearchedHere ? " among the paused figures"
    : matched > MAX_IN_TREE ? `; search to get past the first ${exact(MAX_IN_TREE)}`
    : asked.search ? " found" : "";
  return [
    html("p", { id: "matched", class: "quiet" }, `${exact(matched)} series${summary}`),
    treeRows(root, [], matched <= (address().search ? 5 * OPEN_UP_TO : OPEN_UP_TO)),
  ];
}

/** The only series that the search finds, or the only one that it spells out. */
function loneMatch({ tree }) {
  const found = leavesOf(tree.root).filter((series) => matchesSearch(series.full_name));
  const spelt = found.filter((series) => matchesSearch(address().search, series.full_name));
  return [found, spelt].find((some) => some.length === 1)?.[0];
}
