
// Managed objects, through Jolokia. A card is built once, so that polling never disturbs typing.

const MAX_OBJECTS = 50;
/** By object name: its element, and a function that shows a new reading of its attributes. */
const cards = new Map();

function jolokia(body, token) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`:${token}`)))}`;
  return ask("jolokia/", { method: "POST", headers, body: JSON.stringify(body) });
}

function objectCard(mbean, { desc, attr, op }, readOnly) {
  const disabled = readOnly ? "" : null;
  const output = html("output");
  const send = async (request, describe) => {
    const reply = await jolokia({ mbean, ...request }, byId("token").value).catch((why) => ({ error: why.message }));
    output.className = reply.error ? "bad" : "quiet";
    output.textContent = reply.error?.replace(/^[\w.]+ : /, "") ?? describe(reply.value);
    refreshSoon();
    return !reply.error;
  };
  const form = (help, act, ...parts) => {
    const submit = (event) => {
      event.preventDefault();
      act();
    };
    return html("form", { title: help, submit }, ...parts);
  };

  const shows = new Map();
  const attributes = Object.entries(attr).map(([attribute, { rw, desc }]) => {
    const name = html("span", { class: "cut" }, attribute);
    if (!rw) {
      const value = html("b");
      shows.set(attribute, (text) => (value.textContent = text));
      return form(desc, () => {}, name, value);
    }
    let edited = false;
    const field = html("input", { "aria-label": attribute, disabled, input: () => (edited = true) });
    shows.set(attribute, (text) => edited || field.value === text || (field.value = text));
    const write = async () => {
      const request = { type: "write", attribute, value: field.value };
      edited = !(await send(request, (before) => `${attribute} was ${verbatim(before)}.`));
    };
    return form(desc, write, name, field, html("button", { disabled }, "Set"));
  });
  const operations = Object.entries(op).map(([operation, { args, desc }]) => {
    const fields = args.map(({ name }) => html("input", { placeholder: name, "aria-label": name, disabled }));
    const describe = (result) => (result == null ? `${operation} is done.` : `${operation} gave ${verbatim(result)}.`);
    const run = () => send({ type: "exec", operation, arguments: fields.map((field) => field.value) }, describe);
    return form(desc, run, html("span", { class: "cut" }, `${operation}()`), fields, html("button", { disabled }, "Run"));
  });

  return {
    element: html("section", { class: "card object" },
      html("h3", {}, mbean), html("p", { class: "quiet" }, desc), attributes, operations, output),
    show: (values) => shows.forEach((show, attribute) => show(verbatim(values?.[attribute]))),
  };
}

async function refreshObjects(search, readOnly) {
  const words = search.toLowerCase().split(/\s+/);
  const all = (await api("objects")).objects;
  const fits = (name) => words.every((word) => name.toLowerCase().includes(word));
  const names = (all.length > MAX_OBJECTS ? all.filter(fits) : all).slice(0, MAX_OBJECTS);
  const replies = await jolokia(names.flatMap((mbean) => [
    { type: "list", path: /^([^:]*):(.*)$/s.exec(mbean).slice(1) },
    { type: "read", mbean, config: { ignoreErrors: true } },
  ]));

  const earlier = new Map(cards);
  cards.clear();
  names.forEach((name, at) => {
    const [info, values] = [replies[2 * at].value, replies[2 * at + 1].value];
    if (!info?.attr) return;
    const shape = JSON.stringify([info, readOnly]);
    cards.set(name, earlier.get(name)?.shape === shape ? earlier.get(name) : { shape, ...objectCard(name, info, readOnly) });
    cards.get(name).show(values);
  });
  const elements = [...cards.values()].map((card) => card.element);
  const shown = byId("objects").children;
  if (shown.length !== elements.length || elements.some((element, at) => element !== shown[at])) {
    redraw(byId("objects"), elements);
  }
  byId("token").hidden = readOnly || !all.length;
  byId("objects-note").textContent = !all.length ? "None is registered."
    : names.length < all.length ? `${names.length} of ${whole(all.length)}; search for others`
    : readOnly ? "Read-only: no token is configured." : "";
}
