
// Asking again and again, and saying how old the figures are.

const POLL_MILLIS = 2000;
/** Older figures are not called live. */
const LIVE_MILLIS = 5000;
const PATIENCE_MILLIS = { least: 8000, most: 64000 };
/** Less than the 16 KiB that the server takes for a request's head. */
const LONGEST_LINK = 8000;

const polling = {
  timer: 0,
  /** The poll under way, when it began, and whether another must follow it at once. */
  underWay: null, since: 0, again: false,
  /** Why the last poll failed, if it did. */
  failure: null,
  lastTook: 0,
  patience: PATIENCE_MILLIS.least,
};

/** Why the address cannot be asked for, if so. */
function linkProblem() {
  if (/^#\d+$/.test(location.hash)) {
    return "This link names a series by a number, which means another series after each restart. Search for it by name.";
  }
  const { series, search } = address();
  const isMangled = location.hash.length > LONGEST_LINK || (location.hash.length > 1 && !series && !search);
  return isMangled ? "This link is damaged: it names no series and no search." : null;
}

async function fetchOverview() {
  const { series, search } = linkProblem() ? { series: "", search: "" } : address();
  const id = clickedId();
  const query = { search, limit: MAX_IN_TREE, ...(series && { series }), ...(series && id != null && { id }) };
  const overview = await api("overview", query, polling.patience);
  const pathNames = new Set(overview.paths.total.map((row) => row.path.at(-1)));
  return { ...overview, pathNames, asked: { series, search, id }, answeredAt: Date.now() };
}

async function pollOnce() {
  if (choices.paused && watched) {
    // A pause keeps its figures. A series that they lack is read beside them.
    const isFrozen = isAnswerToAddress(watched.poll);
    watched.lateSeries = isFrozen || !address().series ? null : await fetchOverview();
    return;
  }
  const poll = await fetchOverview();
  poll.cards = await fetchCards(poll);
  if (!choices.paused || !watched) watch(poll);
}

/** Polls now, or as soon as the poll under way has ended. */
function refresh() {
  polling.again = true;
  return (polling.underWay ??= pollWhileAsked());
}

async function pollWhileAsked() {
  clearTimeout(polling.timer);
  let rest = POLL_MILLIS;
  while (polling.again) {
    Object.assign(polling, { again: false, since: Date.now() });
    polling.failure = await pollOnce().then(() => null, (why) => why);
    const took = Date.now() - polling.since;
    const timedOut = took >= polling.patience;
    polling.patience = Math.min(Math.max(PATIENCE_MILLIS.least, timedOut ? 2 * polling.patience : 4 * took), PATIENCE_MILLIS.most);
    // A process with very many series is asked less often, so that looking does not slow it.
    // It takes two slow answers in a row to show that, since one may be a stall.
    rest = Math.min(Math.max(POLL_MILLIS, polling.failure ? 0 : 10 * Math.min(took, polling.lastTook)), 30000);
    polling.lastTook = polling.failure ? 0 : took;
    if (polling.again) draw();
  }
  polling.underWay = null;
  if (!choices.paused && !document.hidden) polling.timer = setTimeout(refresh, rest);
  draw();
}

const ageOfFigures = () => (watched ? Math.max(0, Date.now() - watched.poll.answeredAt) : 0);

/** Whether the process has failed to answer, or is late. */
function isSilent() {
  const isLate = polling.underWay && Date.now() - polling.since > Math.max(POLL_MILLIS, 2 * polling.lastTook);
  return !choices.paused && Boolean(polling.failure || isLate);
}

/** The text of the status, and its colour. */
function pollStatus() {
  if (!watched) return polling.failure ? ["No answer", "red"] : ["Connecting", "grey"];
  const age = wholeSeconds(ageOfFigures());
  if (choices.paused) return [`Paused at ${clockTime(watched.poll.info.time_ms)}`, "grey"];
  if (isSilent()) return [`No answer, ${age} old`, "red"];
  if (ageOfFigures() > LIVE_MILLIS) return [`${age} old`, "orange"];
  return [holdsSelection(document.querySelector(".columns")) ? "Live, except selected text" : "Live", "green"];
}
