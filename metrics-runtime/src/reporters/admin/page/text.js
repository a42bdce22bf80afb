// Building elements, formatting numbers and talking to the server. The server joins the
// scripts of this folder into one. Text only ever enters the page as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the children, and gives the focus back to the one with the same `data-key`. */
function redraw(parent, children) {
  const key = parent.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  parent.replaceChildren(...children.filter((child) => child != null));
  const again = [...parent.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key);
  again?.focus({ preventScroll: true });
}

const NO_DATA = "–";
const NANOS_IN = new Map([["ns", 1], ["us", 1e3], ["µs", 1e3], ["ms", 1e6], ["s", 1e9]]);
const TIME_STEPS = [[6e10, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const BYTE_STEPS = [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [1024, "KiB"], [1, "B"]];

const isNumber = (value) => typeof value === "number" || typeof value === "bigint";
const whole = (value) => (value == null ? NO_DATA : value.toLocaleString("en"));

function rounded(value) {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits);
}

function scaled(value, steps) {
  const [size, name] = steps.find(([size]) => Math.abs(value) >= size) ?? steps.at(-1);
  return value === 0 ? "0" : `${rounded(value / size)} ${name}`;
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
  if (NANOS_IN.has(unit)) return scaled(Number(value) * NANOS_IN.get(unit), TIME_STEPS);
  if (unit === "bytes") return scaled(Number(value), BYTE_STEPS);
  const number = typeof value === "bigint" ? whole(value) : rounded(value);
  return unit ? `${number} ${unit}` : number;
}

/** A map's key, with an aggregated percentile spelt as the others are. */
const partName = (key) => key.replace(/^p=(\d+)$/, "p$1");

/** The entries of a map of a few numbers, as [name, text]. Null for any other value. */
function partsOf(value, unit) {
  const entries = Array.isArray(value) || typeof value !== "object" ? [] : Object.entries(value ?? {});
  const fits = entries.length && entries.length <= 24 && entries.every(([, part]) => isNumber(part));
  return fits ? entries.map(([key, part]) => [partName(key), quantity(part, unit)]) : null;
}

const perSecond = (rate, unit) => (rate == null ? NO_DATA : `${quantity(rate, unit)}/s`);
const percent = (ratio) => (ratio == null ? NO_DATA : `${rounded(ratio * 100)} %`);
const labelTexts = (labels) => Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);

function fullName({ name, labels }) {
  const texts = labelTexts(labels);
  return texts.length ? `${name}{${texts.join(",")}}` : name;
}

/** Keeps integers beyond 2^53 exact, in browsers that tell a number's source. */
function exactIntegers(key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;
}

/** The decoded answer, or null for 404. */
async function ask(path, options = {}) {
  // Without any credentials that the address bar has, since `fetch` refuses those.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(30000) });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return JSON.parse(await response.text(), exactIntegers);
}

const api = (endpoint, query = {}) => ask(`api/${endpoint}?${new URLSearchParams(query)}`);
