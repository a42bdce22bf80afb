
// All that the page knows, sorted by how long it stays true. Everything on screen is drawn from
// this. The server joins the scripts of this folder and of `draw` into one.

const byId = (id) => document.getElementById(id);

/** How the user likes to look, and the token. It outlives any process. */
const choices = {
  paused: false,
  /** "recent" or "total". */
  period: "recent",
  sort: { column: "Own", descending: true },
  /** Whether the user last opened or closed something, by its key. */
  opened: new Map(),
  flame: {},
  token: "",
};

/** What is true of one process only. A restart replaces it whole, so nothing of it lingers. */
let watched = null;

/** A pid alone would not do, since in a container it is always 1. */
const isSameProcess = (a, b) => a.info.instance === b.info.instance && a.info.pid === b.info.pid;

function watch(poll) {
  if (watched && isSameProcess(watched.poll, poll)) return void (watched.poll = poll);
  getSelection().removeAllRanges();
  watched = {
    /** The last poll's answers. They come from one snapshot, and are replaced together. */
    poll,
    /** The `info` of the process that this one replaced, until the user has seen that. */
    replaced: watched?.poll.info,
    /** The series that was last clicked, since two in different groups may have the same name. */
    clicked: null,
    /** A series that was opened during a pause, and so is newer than `poll`. */
    lateSeries: null,
    /** Drafts and results on the objects' cards, by object and member. */
    forms: new Map(),
  };
}

/** The series and the search text. They live in the address, so a link means the same after a restart. */
function address() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return { series: parts.get("series") ?? "", search: parts.get("search") ?? "" };
}

/** The present address, with `changes`. */
function linkWith(changes) {
  const parts = Object.entries({ ...address(), ...changes }).filter(([, text]) => text);
  return `#${new URLSearchParams(parts)}`;
}

function openSeries({ id, full_name }) {
  watched.clicked = { id, full_name };
  if (address().series === full_name) addressChanged();
  else location.hash = linkWith({ series: full_name });
}

/** The serial number of the series in the address, if the user got there by a click. */
const clickedId = () => (watched?.clicked?.full_name === address().series ? watched.clicked.id : null);

function isOpen({ id, full_name }) {
  return full_name === address().series && (openedSeries()?.history?.series.id ?? id) === id;
}

/** The server's rule for a search, for what is searched here. */
function matchesSearch(name, search = address().search) {
  const plain = (text) => text.toLowerCase().replace(/["']/g, "");
  return plain(search).split(/\s+/).every((word) => plain(name).includes(word));
}

/** A part that opens and closes. Its `body` is only built while it is open. */
function disclosure(key, opensItself, summary, body) {
  const open = choices.opened.get(key) ?? opensItself;
  const click = (event) => {
    event.preventDefault();
    choices.opened.set(key, !open);
    draw();
  };
  return html("details", { "data-key": key, open }, html("summary", { click }, summary), open && html("div", {}, body()));
}

const note = (...text) => html("p", { class: "quiet" }, text);
const wholeSeconds = (millis) => duration(Math.max(1, Math.floor(millis / 1000)) * 1e9);
const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
