// Building elements. Text from a trace only ever becomes text nodes.

// Control codes, and the marks that reverse text, are spelled out. A page break is an empty line.
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
function spelledOut(character) {
  const code = character.charCodeAt(0).toString(16).padStart(2, "0");
  return (code.length > 2 ? "\\u" : "\\x") + code;
}
const safe = (text) => String(text).replace(/\r\n|\f/g, "\n").replace(UNSAFE, spelledOut);

const isAbsent = (value) => value == null || value === false || value === "";
const nodes = (children) => children.flat(Infinity).filter((child) => !isAbsent(child))
  .map((child) => (child instanceof Node ? child : safe(child)));

// el("a.row.dim", {href, onclick, "--share": 0.5}, ...children). The object is optional.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, safe(value));
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of nodes(children)) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const badge = (text, tone = "") => text && el(`span.badge.${tone}`, text);
const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea, select");

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL_NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const number = (value) => (Math.abs(value) < 1 ? SMALL_NUMBERS : NUMBERS).format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// Nearly all is not all, and a few are not none.
function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${+(100 * share).toFixed(1)}%`;
}

async function readEmbedded(name) {
  const { type, textContent } = byId(`data-${name}`);
  if (type === "application/json") return JSON.parse(textContent);
  const packed = atob(textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A page's state is in its address, after the #.
const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => !isAbsent(value)))}`;

// Wraps promises so that only the last one given ever settles. A slow one cannot undo a newer one.
function latestOnly() {
  let latest = null;
  return (promise) => new Promise((resolve, reject) => {
    latest = promise;
    promise.then((value) => latest === promise && resolve(value), (error) => latest === promise && reject(error));
  });
}

// Redraws, and gives the focus back to the element that now has the same id.
function keepingFocus(redraw) {
  const { id } = document.activeElement;
  redraw();
  if (id && document.activeElement === document.body) byId(id)?.focus({ preventScroll: true });
}
