
// Numbers, durations and names as people read them. A missing value is a dash, never 0.

const NO_DATA = "–";
/** The spellings of units that the library scales too. Any other unit is put after the number. */
const NANOS_IN = new Map([
  [1, "ns nanos nanoseconds"], [1e3, "\u00b5s \u03bcs us micros microseconds"], [1e6, "ms millis milliseconds"], [1e9, "s sec secs seconds"],
].flatMap(([nanos, units]) => units.split(" ").map((unit) => [unit, nanos])));
const isBytes = (unit) => ["B", "By", "byte", "bytes"].includes(unit);
const TIME_STEPS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
/** In seconds. */
const LONG_STEPS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
const BYTE_STEPS = [[2 ** 50, "PiB"], [2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [1024, "KiB"], [1, "B"]];

const IN_FULL = new Intl.NumberFormat("en", { maximumFractionDigits: 20 });
const NO_FRACTION = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const isNumber = (value) => typeof value === "number" || typeof value === "bigint";

/** Every digit, with thousands separators. */
const exact = (value) => (value == null ? NO_DATA : IN_FULL.format(value));

/** Three significant digits, or all those before the point. */
const rounded = (value) => (Math.abs(Number(value)) >= 100 ? NO_FRACTION : THREE_DIGITS).format(value);

function scaled(value, steps) {
  const [size, name] = steps.find(([size]) => Math.abs(value) >= size * 0.9995) ?? steps.at(-1);
  return value === 0 ? "0" : `${rounded(value / size)} ${name}`;
}

/** "13.9 ms", and from a minute up "5 min 12 s". */
function duration(nanos) {
  if (nanos == null) return NO_DATA;
  if (nanos < 0) return `-${duration(-nanos)}`;
  const seconds = Math.round(Number(nanos) / 1e9);
  if (seconds < 60) return scaled(Number(nanos), TIME_STEPS);
  const at = LONG_STEPS.findIndex(([size]) => seconds >= size);
  const [[large, largeName], [small, smallName]] = LONG_STEPS.slice(at);
  const rest = Math.floor((seconds % large) / small);
  return `${exact(Math.floor(seconds / large))} ${largeName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

/** Any value of a gauge or attribute, in full. */
function verbatim(value) {
  if (value == null) return NO_DATA;
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(verbatim).join(", ")}]`;
  return `{${Object.entries(value).map(([key, inner]) => `${key}=${verbatim(inner)}`).join(", ")}}`;
}

/** A value in its unit, scaled for reading. */
function quantity(value, unit) {
  if (!isNumber(value)) return verbatim(value);
  if (NANOS_IN.has(unit)) return duration(Number(value) * NANOS_IN.get(unit));
  if (isBytes(unit)) return scaled(Number(value), BYTE_STEPS);
  return unit ? `${rounded(value)} ${unit}` : rounded(value);
}

const perSecond = (rate, unit) => (rate == null ? NO_DATA : `${quantity(rate, unit)}/s`);
const percent = (ratio) => (ratio == null ? NO_DATA : `${rounded(ratio * 100)} %`);
const counted = (count, one, many = `${one}s`) => `${exact(count)} ${Number(count) === 1 ? one : many}`;

/** Milliseconds since 1970, in the reader's time zone. */
const clockTime = (millis) => new Date(millis).toLocaleTimeString("en-GB");
const dayAndTime = (millis) =>
  new Date(millis).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

const labelTexts = (labels) => Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);

function fullName({ name, labels }) {
  const texts = labelTexts(labels);
  return texts.length ? `${name}{${texts.join(",")}}` : name;
}
