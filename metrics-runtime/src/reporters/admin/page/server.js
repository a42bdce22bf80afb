
// Talking to the server. Addresses are relative, so the page works under any path prefix.

/** Keeps integers beyond 2^53 exact, in browsers that tell a number's source. */
function exactIntegers(key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;
}

/** Why a request failed, in words. `refused` if the server is sure to have done nothing. */
const failure = (message, refused = false) => Object.assign(new Error(message), { refused });

/** The decoded answer. It fails only with a `failure`. */
async function ask(path, patienceMillis, options = {}) {
  // Without any credentials that the address bar has, since `fetch` refuses those.
  const url = new URL(path, location.origin + location.pathname);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), patienceMillis);
  let response, text;
  try {
    response = await fetch(url, { ...options, cache: "no-store", signal: timeout.signal });
    text = await response.text();
  } catch {
    throw failure(timeout.signal.aborted ? `no answer came in ${patienceMillis / 1000} s` : "the connection failed");
  } finally {
    clearTimeout(timer);
  }

  const type = response.headers.get("Content-Type") ?? "";
  const answer = type.includes("json") ? JSON.parse(text, exactIntegers) : null;
  if (response.ok && answer) return answer;
  // A proxy's error page, or its login page, would only be noise.
  const reason = answer?.error ?? (type.startsWith("text/plain") && text.trim().slice(0, 200));
  throw failure(reason || `the answer was not metertree's (status ${response.status})`, response.status >= 400 && response.status < 500);
}

const api = (endpoint, query, patienceMillis) => ask(`api/${endpoint}?${new URLSearchParams(query)}`, patienceMillis);

function jolokia(requests, patienceMillis, token) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`:${token}`)))}`;
  return ask("jolokia/", patienceMillis, { method: "POST", headers, body: JSON.stringify(requests) });
}
