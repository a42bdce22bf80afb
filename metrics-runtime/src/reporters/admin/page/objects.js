
// Managed objects, through Jolokia.

const MAX_OBJECTS = 50;
const CHANGE_PATIENCE_MILLIS = 30000;
/** A button stays busy for this long however quick the answer is, so a double click acts once. */
const LEAST_BUSY_MILLIS = 600;
/** A longer value gets a line of its own. */
const SHORT_VALUE = 12;

/** `{ list }` with each object's description and values, or `{ refusal }`. */
async function fetchCards({ objects, asked }) {
  const found = objects.length > MAX_OBJECTS ? objects.filter((name) => matchesSearch(name, asked.search)) : objects;
  const names = found.slice(0, MAX_OBJECTS);
  const requests = names.flatMap((mbean) => [
    { type: "list", path: /^([^:]*):(.*)$/s.exec(mbean).slice(1) },
    { type: "read", mbean, config: { ignoreErrors: true } },
  ]);
  try {
    const replies = names.length ? await jolokia(requests, polling.patience) : [];
    const list = names.map((mbean, at) => ({ mbean, ...replies[2 * at].value, values: replies[2 * at + 1].value ?? {} }));
    return { list: list.filter((card) => card.attr) };
  } catch (why) {
    // A proxy may let the figures through and refuse a POST.
    if (why.refused) return { list: [], refusal: why.message };
    throw why;
  }
}

const readable = (value) => (isNumber(value) && Math.abs(Number(value)) >= 1000 ? exact(value) : verbatim(value));

/** What was typed into the form of one attribute or operation, and what came of it. */
function formState(mbean, member) {
  const key = JSON.stringify([mbean, member]);
  if (!watched.forms.has(key)) watched.forms.set(key, { typed: [], isBusy: false, result: null });
  return watched.forms.get(key);
}

/** Sends a write or an exec. `succeeded` gets the replies, and says what happened. */
async function change(form, requests, { succeeded, uncertain }) {
  if (form.isBusy) return;
  Object.assign(form, { isBusy: true, result: null });
  draw();
  const leastBusy = new Promise((done) => setTimeout(done, LEAST_BUSY_MILLIS));
  try {
    const replies = await jolokia(requests, CHANGE_PATIENCE_MILLIS, choices.token);
    // Without the name of the Java exception that the protocol puts in front.
    if (replies[0].error) throw failure(replies[0].error.replace(/^[\w.]+ : /, ""), true);
    form.result = { color: "quiet", text: `${clockTime(Date.now())}: ${succeeded(replies)}` };
  } catch (why) {
    form.result = why.refused ? { color: "red", text: `Failed: ${why.message}` }
      : { color: "orange", text: `${sentence(why.message)} ${uncertain}, so check before you try again.` };
  }
  refresh();
  await leastBusy;
  form.isBusy = false;
  draw();
}

const typedValue = (text, type) => (["long", "double", "boolean"].includes(type) ? text.trim() : text);

/** A field for `form.typed[at]`, which shows `live` until something is typed. Escape undoes that. */
function field(form, at, live, attributes) {
  const type = (text) => {
    form.typed[at] = text;
    draw();
  };
  return html("input", {
    ...attributes, value: form.typed[at] ?? live, autocomplete: "off", spellcheck: "false",
    input: (event) => type(event.target.value),
    keydown: (event) => void (event.key === "Escape" && type(undefined)),
  });
}

function changeForm(form, { key, help, verb, disabled, send }, fields, hint) {
  const submit = (event) => {
    event.preventDefault();
    send();
  };
  return html("form", { "data-key": key, title: help, submit, "aria-busy": form.isBusy && "true" }, fields,
    html("button", { disabled, "aria-disabled": form.isBusy && "true" }, form.isBusy ? "Wait" : verb),
    hint, html("output", { class: form.result?.color }, form.result?.text));
}

function attributeRow({ mbean, values }, attribute, { rw, desc, type }, { readOnly, disabled }) {
  const [key, value] = [`attribute ${attribute}`, values[attribute]];
  if (!rw || readOnly) return html("div", { class: "row", "data-key": key, title: desc }, wrappingName(attribute), html("b", {}, readable(value)));

  const form = formState(mbean, key);
  const live = value == null ? "" : verbatim(value);
  const isEdited = (form.typed[0] ?? live) !== live;
  const send = () => {
    const text = typedValue(form.typed[0] ?? live, type);
    // It is read back, since a setter may keep another value than it was given.
    const requests = [{ type: "write", mbean, attribute, value: text }, { type: "read", mbean, attribute }];
    const succeeded = ([before, after]) => {
      form.typed = [];
      const outcome = after.error ? "was set" : `changed from ${readable(before.value)} to ${readable(after.value)}`;
      return `${attribute} ${outcome}.`;
    };
    change(form, requests, { succeeded, uncertain: `${attribute} may have been set` });
  };
  const classes = [isEdited && "edited", live.length > SHORT_VALUE && "wide"].filter(Boolean).join(" ");
  const hint = isEdited ? html("p", { class: "orange" }, `Not set: it is ${readable(value)}. Escape restores that.`)
    : live.length > 2 * SHORT_VALUE && note(live);
  return changeForm(form, { key, help: desc, verb: "Set", disabled, send },
    [wrappingName(attribute), field(form, 0, live, { "aria-label": attribute, class: classes, disabled })], hint);
}

function operationRow({ mbean }, operation, { args, desc }, { disabled }) {
  const key = `operation ${operation}`;
  const form = formState(mbean, key);
  const send = () => change(form,
    [{ type: "exec", mbean, operation, arguments: args.map(({ type }, at) => typedValue(form.typed[at] ?? "", type)) }],
    {
      succeeded: ([{ value }]) => (value == null ? `${operation} is done.` : `${operation} gave ${readable(value)}.`),
      uncertain: `${operation} may have run`,
    });
  const fields = args.map(({ name }, at) => html("label", {}, wrappingName(name), field(form, at, "", { disabled })));
  return changeForm(form, { key, help: desc, verb: "Run", disabled, send }, [wrappingName(`${operation}()`), fields]);
}

function objectCards({ info, objects, cards }) {
  // During a pause, the effect of a change would not show.
  const access = { readOnly: info.read_only, disabled: info.read_only || choices.paused };
  const remark = cards.refusal ? `They cannot be read: ${cards.refusal}`
    : objects.length > MAX_OBJECTS ? `${cards.list.length} of ${exact(objects.length)}; search for others`
    : info.read_only ? "Read-only: no token is configured."
    : choices.paused && "Resume to change them.";
  // A browser that needed the token to get this page sends it by itself.
  const asksForToken = !info.read_only && !info.token_for_reads;
  const label = "Token, to set and run";
  return [
    html("div", { class: "heading" }, html("h2", {}, "Managed objects"), remark && html("span", { class: "quiet" }, remark)),
    asksForToken && html("input", {
      id: "token", type: "password", placeholder: label, "aria-label": label, autocomplete: "off",
      input: (event) => void (choices.token = event.target.value),
    }),
    cards.list.map((card) => html("section", { class: "card object", "data-key": card.mbean },
      html("h3", {}, wrappingName(card.mbean)), note(card.desc),
      Object.entries(card.attr).map(([name, about]) => attributeRow(card, name, about, access)),
      Object.entries(card.op).map(([name, about]) => operationRow(card, name, about, access)))),
  ];
}
