// Making elements. Users' text only ever enters as text nodes.

const $ = (id) => document.getElementById(id);

/** A user's override, or an embedding left open, would reorder our own words after it. */
function withoutOverrides(child) {
  if (typeof child !== "string") return child;
  return child.replace(/[\u202a-\u202c]/g, "")
    .replace(/[\u202d\u202e]/g, (one) => `<U+${one.charCodeAt(0).toString(16).toUpperCase()}>`);
}

/** Children may be nested in arrays, and those that are false or empty are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean).map(withoutOverrides));
  return element;
}

function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return element;
}

function make(tag, attributes = {}, ...children) {
  return fill(assign(document.createElement(tag), attributes), children);
}

function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && size < 0.001) return value.toExponential(1);
  return Number.isInteger(value) ? `${value}` : value.toFixed(size >= 10 ? 1 : size >= 0.1 ? 2 : 3);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return bytes;
}

function unpack(element) {
  const packed = new Response(bytesOf(element.textContent)).body;
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

