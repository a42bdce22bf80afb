// Building and updating elements. Text only ever enters a page as text nodes.
//
// The files of this folder are shared by the admin page and `metertree html`. They take plain
// data, return elements, and fetch nothing. Join them into one script, with this one first.
"use strict";

/** A function among `attributes` is a listener, and `null`, `undefined` and `false` are left out. */
function fill(element, attributes, children) {
  element.listened = [];
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element[`on${name}`] = value;
      element.listened.push(`on${name}`);
    } else if (value != null && value !== false) setAttribute(element, name, value);
  }
  element.append(...present(children));
  return element;
}

function setAttribute(element, name, value) {
  // A content security policy forbids the attribute, but not the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A name that wraps between its parts, so that no end of it has to be cut. */
const wrappingName = (name) =>
  html("span", { class: "name" }, name.split(/(?<=[./,{]|::)/).map((part, at) => [at > 0 && html("wbr"), part]));

/** Whether the user has selected some of `node`. */
function holdsSelection(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

/**
 * Makes the children of `parent` like `children`, and touches only what differs, so that focus,
 * typing, scrolling and a click under way all survive. Selected text is left as it is.
 *
 * Old and new children are paired by tag and `data-key`, and otherwise in order. Since the old
 * element is the one that stays, a listener must reach it through its event.
 */
function redraw(parent, children) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = new Map();
  for (const old of parent.childNodes) {
    if (!spare.has(identity(old))) spare.set(identity(old), []);
    spare.get(identity(old)).push(old);
  }
  const wanted = present(children).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const unused of spare.values()) unused.forEach((old) => old.remove());

  let next = parent.firstChild;
  for (const node of wanted) {
    // Moving a node takes its focus and selection, so the ones before it make way instead.
    if (node !== next && (node.contains(document.activeElement) || node.contains(getSelection().anchorNode))) {
      while (next !== node) {
        next = next.nextSibling;
        next.previousSibling.remove();
      }
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data && !holdsSelection(old)) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  for (const name of [...(old.listened ?? []), ...fresh.listened]) old[name] = fresh[name];
  old.listened = fresh.listened;
  // Once somebody has typed, a field no longer follows the attribute.
  if (old instanceof HTMLInputElement && fresh.hasAttribute("value") && old.value !== fresh.value) old.value = fresh.value;
  redraw(old, [...fresh.childNodes]);
  return old;
}
