// The list of samples. The script before this one gives `rowExtra` and `showSample`.
// The whole state is in the page's address, and users' text only ever enters as text nodes.

const PAGE = 50;
const MOST_CHOICES = 300;
const $ = (id) => document.getElementById(id);

/** A user's override, or an embedding left open, would reorder our own words after it. */
function withoutOverrides(child) {
  if (typeof child !== "string") return child;
  return child.replace(/[\u202a-\u202c]/g, "")
    .replace(/[\u202d\u202e]/g, (one) => `<U+${one.charCodeAt(0).toString(16).toUpperCase()}>`);
}

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0).map(withoutOverrides));
  return element;
}

function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && size < 0.001) return value.toExponential(1);
  return Number.isInteger(value) ? `${value}` : value.toFixed(size >= 10 ? 1 : size >= 0.1 ? 2 : 3);
}

function unpack(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

/** A menu for one key of the state. `options` holds pairs of a value and its title. */
function menu(title, key, options, value, then) {
  const entries = options.map(([one, name]) =>
    make("option", { value: one, selected: one === value }, name));
  const onchange = (event) => { remember({ [key]: event.target.value }); then(); };
  return make("label", {}, title, make("select", { name: key, onchange }, entries));
}

const index = await unpack($("index")).json();
const details = document.querySelectorAll("script.details");
const chunks = await Promise.all(
  Array.from(document.querySelectorAll("script.rows"), (one) => unpack(one).json()));
const rows = chunks
  .flatMap((chunk, part) => chunk.map((row, place) => Object.assign(row, { part, place })))
  .sort((first, second) => first.rank - second.rank);
const scoreKey = ([method, metric]) => `${method}/${metric}`;
const scorePlaces = new Map(index.scores.map((score, place) => [scoreKey(score), place]));

let state = new URLSearchParams();
let matching = [];
let opened = null;

function remember(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  if (window === window.top) history.replaceState(null, "", `#${state}`);
}

function searchable(row) {
  row.searched ??= [row.id, row.line, row.question, row.text, ...Object.values(row.facets)]
    .join("\n").toLowerCase();
  return row.searched;
}

function filtered() {
  const tests = [];
  const finding = index.findings[state.get("finding") - 1];
  const behind = new Map(finding?.samples.map((id, place) => [id, place]));
  if (finding) tests.push((row) => behind.has(row.id));
  const query = state.get("q")?.trim().toLowerCase();
  if (query) tests.push((row) => searchable(row).includes(query));
  if (SHOWS[state.get("show")]) tests.push(SHOWS[state.get("show")]);
  for (const [key, value] of state) {
    if (key.startsWith("by.")) tests.push((row) => row.facets[key.slice(3)]?.includes(value));
  }
  const place = scorePlaces.get(state.get("score"));
  const score = (row) => row.values[place];
  if (place != null) {
    const [low, high] = [state.get("low") ?? -Infinity, state.get("high") ?? Infinity];
    tests.push((row) => score(row) != null && score(row) >= low && score(row) <= high);
  }
  const found = rows.filter((row) => tests.every((test) => test(row)));
  if (place != null) found.sort((first, second) => score(first) - score(second));
  else if (finding) found.sort((first, second) => behind.get(first.id) - behind.get(second.id));
  return state.get("reverse") ? found.reverse() : found;
}

const SHOWS = {
  errors: (row) => row.error,
  doubted: (row) => row.facets.Doubt?.length,
  skipped: (row) => row.skipped,
};

function facets() {
  const found = new Map();
  for (const row of rows) {
    for (const [name, values] of Object.entries(row.facets)) {
      if (!found.has(name)) found.set(name, new Set());
      values.forEach((value) => found.get(name).add(value));
    }
  }
  const useful = ([name, values]) =>
    values.size >= (name === "Doubt" ? 1 : 2) && values.size <= MOST_CHOICES;
  const natural = new Intl.Collator(undefined, { numeric: true }).compare;
  return [...found].filter(useful).map(([name, values]) => [name, [...values].sort(natural)]);
}

function drawFilters() {
  const refilter = () => { remember({ sample: "", t: "" }); drawList(); };
  const choice = (title, key, first, options) =>
    menu(title, key, [["", first], ...options], state.get(key), refilter);
  const field = (title, key, attributes) => {
    const oninput = (event) => { remember({ [key]: event.target.value }); refilter(); };
    const input = make("input", { name: key, value: state.get(key), oninput, ...attributes });
    return make("label", { class: attributes.type }, title, input);
  };
  const shows = Object.entries(SHOWS).filter(([, test]) => rows.some(test));
  const scores = index.scores.map((score) => [scoreKey(score), `${score[0]}: ${score[2]}`]);
  const reverse = () => { remember({ reverse: state.get("reverse") ? "" : "1" }); refilter(); };
  $("filters").replaceChildren(...[
    field("Search", "q", { type: "search", placeholder: SEARCH_HINT }),
    shows.length && choice("Show", "show", "all", shows.map(([name]) => [name, name])),
    ...facets().map(([name, values]) =>
      choice(name, `by.${name}`, "any", values.map((value) => [value, value]))),
    choice("Order by", "score", "worst first", scores),
    field("From", "low", { type: "number", step: "any" }),
    field("To", "high", { type: "number", step: "any" }),
    make("button", { type: "button", name: "reverse", onclick: reverse }, "Reverse"),
  ].filter(Boolean));
}

function badges(row) {
  const badge = (kind, text) => make("span", { class: `badge ${kind}` }, text);
  return [
    row.error && badge("worse", "error"),
    row.skipped && badge("", "skipped"),
    row.facets.Doubt?.length > 0 && badge("doubt", `doubt: ${row.facets.Doubt.join(", ")}`),
  ];
}

function listItem(row) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    remember({ sample: row.id, t: "" });
    open(row);
  };
  const place = scorePlaces.get(state.get("score"));
  const score = place == null ? "" : ` · ${index.scores[place][2]} ${number(row.values[place])}`;
  const href = `#${new URLSearchParams({ sample: row.id })}`;
  return make("li", {}, make("a", { href, onclick, tabindex: -1, "data-rank": row.rank },
    make("b", {}, row.id), badges(row), make("span", { class: "muted" }, row.line, score),
    rowExtra(row)));
}

function extendList() {
  const shown = $("list").children.length;
  $("list").append(...matching.slice(shown, shown + PAGE).map(listItem));
  $("more").hidden = shown + PAGE >= matching.length;
}

function drawList() {
  matching = filtered();
  const form = $("filters");
  form.querySelectorAll("label.number").forEach((one) => (one.hidden = !state.get("score")));
  form.elements.reverse.setAttribute("aria-pressed", state.has("reverse"));
  const finding = index.findings[state.get("finding") - 1];
  const forget = () => { remember({ finding: "" }); drawList(); form.elements.q.focus(); };
  $("following").hidden = !finding;
  $("following").replaceChildren(make("b", {}, `Behind finding ${state.get("finding")}: `),
    `${finding?.finding} `, make("button", { type: "button", onclick: forget }, "Show all"));
  const [some, all] = [matching, rows].map((one) => one.length.toLocaleString("en"));
  $("count").textContent =
    `${some === all ? "" : `${some} of `}${all} ${index.noun}${rows.length === 1 ? "" : "s"}`;
  $("list").replaceChildren();
  extendList();
  const wanted = state.get("sample");
  return open(wanted ? rows.find((row) => row.id === wanted) : matching[0]);
}

function scoreTable(row) {
  const own = index.scores.filter(([method]) => Object.hasOwn(index.methods, method));
  const metrics = new Map(own.map(([, metric, title]) => [metric, title]));
  const methods = [...new Set(own.map(([method]) => method))];
  const cell = (tag, text) => make(tag, { class: "number" }, text);
  const line = (method) => make("tr", {}, make("td", {}, method),
    [...metrics.keys()].map((metric) => cell("td", number(scoreOf(row, method, metric)))));
  return methods.length && make("div", { class: "scroll" }, make("table", {},
    make("tr", {}, make("th", {}, "Method"), [...metrics.values()].map((one) => cell("th", one))),
    methods.map(line)));
}

function scoreOf(row, method, metric) {
  return row.values[scorePlaces.get(`${method}/${metric}`)];
}

async function open(row) {
  opened = row;
  const links = [...$("list").querySelectorAll("a")];
  const current = links.find((link) => Number(link.dataset.rank) === row?.rank);
  for (const link of links) {
    link.ariaCurrent = link === current ? "true" : null;
    link.tabIndex = link === (current ?? links[0]) ? 0 : -1;
  }
  if (!row) {
    const wanted = state.get("sample");
    const why = wanted ? `This page does not hold ${wanted}.` : `No ${index.noun} matches.`;
    return $("viewer").replaceChildren(make("p", { class: "muted" }, why));
  }
  const sample = (await unpack(details[row.part]).json())[row.place];
  if (opened !== row) return;
  const href = `#${new URLSearchParams({ sample: row.id })}`;
  const body = make("div");
  const notes = sample.notes.map(([method, note]) => make("li", {}, `${method}: ${note}`));
  $("viewer").replaceChildren(
    make("header", {}, make("h3", {}, row.id), make("span", {}, row.line), badges(row),
      make("a", { href, id: "address" }, "Link to this")),
    body,
    make("details", { hidden: row.skipped }, make("summary", {}, "Scores and notes"),
      scoreTable(row) || "", make("ul", { class: "muted" }, notes)));
  if (!row.skipped) await showSample(row, sample, body);
}

function follow() {
  // An address without "=" names a chapter, and leaves the list as it is.
  const names = location.hash.includes("=");
  if (!names && opened !== null) return;
  state = new URLSearchParams(names ? location.hash.slice(1) : "");
  drawFilters();
  drawList();
  if (!names) return;
  $("samples").scrollIntoView();
  $("list").querySelector("[tabindex='0']")?.focus({ preventScroll: true });
}

$("list").onkeydown = (event) => {
  const item = event.target.closest("li");
  if (event.key === "ArrowDown" && !item.nextSibling) extendList();
  const next = { ArrowDown: item.nextSibling, ArrowUp: item.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
  next.firstChild.click();
};
$("more").onclick = extendList;
$("filters").onsubmit = (event) => event.preventDefault();
$("explorer").classList.toggle("single", rows.length === 1);
$("explorer").hidden = false;
addEventListener("hashchange", follow);
for (const link of document.querySelectorAll(".behind")) {
  link.onclick = () => $("samples").scrollIntoView(); // Also where the address stays the same.
}
follow();
