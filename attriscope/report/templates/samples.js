// The list of samples, and the open one. The domain's script gives `rowExtra` and `viewerOf`.

const PAGE = 50;
const MOST_CHOICES = 300;
const NARROW = matchMedia("(max-width: 820px)"); // The list then stands above the open sample.
const SHOWS = {
  errors: (row) => row.error,
  doubted: (row) => row.facets.Doubt?.length,
  skipped: (row) => row.skipped,
};

const details = document.querySelectorAll("script.details");
const [index, ...chunks] = await Promise.all(
  Array.from(document.querySelectorAll("#index, script.rows"), unpack));
const rows = chunks
  .flatMap((chunk, part) => chunk.map((row, place) => Object.assign(row, { part, place })))
  .sort((first, second) => first.rank - second.rank);
const byRank = new Map(rows.map((row) => [row.rank, row]));
const byId = new Map(rows.map((row) => [row.id, row]));
const scoreKey = ([method, metric]) => `${method}/${metric}`;
const scorePlaces = new Map(index.scores.map((score, place) => [scoreKey(score), place]));
const scoreOf = (row, method, metric) => row.values[scorePlaces.get(`${method}/${metric}`)];

function searchable(row) {
  row.searched ??= [row.id, row.line, row.question, row.text, ...Object.values(row.facets)]
    .join("\n").toLowerCase();
  return row.searched;
}

function filtered() {
  const tests = [];
  const query = state.get("q")?.trim().toLowerCase();
  if (query) tests.push((row) => searchable(row).includes(query));
  if (Object.hasOwn(SHOWS, state.get("show"))) tests.push(SHOWS[state.get("show")]);
  for (const [key, value] of state) {
    if (key.startsWith("by.")) tests.push((row) => row.facets[key.slice(3)]?.includes?.(value));
  }
  const place = scorePlaces.get(state.get("score"));
  const score = (row) => row.values[place];
  if (place != null) {
    const [low, high] = [state.get("low") ?? -Infinity, state.get("high") ?? Infinity];
    tests.push((row) => score(row) != null && score(row) >= low && score(row) <= high);
  }
  const among = evidence()?.flatMap((rank) => byRank.get(rank) ?? []) ?? rows;
  const found = among.filter((row) => tests.every((test) => test(row)));
  if (place != null) found.sort((first, second) => score(first) - score(second));
  return state.has("reverse") ? found.reverse() : found;
}

/** The part of the state that decides which samples are listed. */
function selection() {
  const others = [...PREFERENCES, "sample", "t", "at"];
  return JSON.stringify([...state].filter(([key]) => !others.includes(key)));
}

let lastListed = {};
function listed() {
  if (lastListed.selection !== selection()) lastListed = { selection: selection(), rows: filtered() };
  return lastListed.rows;
}

const openId = () => state.get("sample") || listed()[0]?.id;
const openPlace = () => listed().findIndex((row) => row.id === openId());
const firstListed = () => PAGE * Math.floor(Math.max(0, openPlace()) / PAGE);

function facets() {
  const found = new Map();
  for (const row of rows) {
    for (const [name, values] of Object.entries(row.facets)) {
      if (!found.has(name)) found.set(name, new Set());
      values.forEach((value) => found.get(name).add(value));
    }
  }
  return [...found];
}

function filters() {
  const fromTheTop = () => ({ sample: "" });
  const choice = (title, key, first, options) => menu(
    title, key, () => [["", first], ...options()], () => state.get(key) ?? "", fromTheTop);
  const natural = new Intl.Collator(undefined, { numeric: true }).compare;
  const named = (values) => [...values].map((value) => [value, value]);

  function facet([name, values]) {
    const key = `by.${name}`;
    const isUseful = name !== "Recording" && // Only a table's link asks for one.
      values.size >= (name === "Doubt" ? 1 : 2) && values.size <= MOST_CHOICES;
    const options = () => named(isUseful ? [...values].sort(natural) : state.getAll(key));
    return shownIf(() => isUseful || state.has(key), choice(name, key, "any", options));
  }
  const bound = (title, key) =>
    shownIf(() => state.has("score"), field(title, key, { type: "number", step: "any" }, fromTheTop));
  const shows = Object.keys(SHOWS).filter((name) => rows.some(SHOWS[name]));
  const scores = index.scores.map((score) => [scoreKey(score), `${score[0]}: ${score[2]}`]);
  const onclick = () => choose({ ...fromTheTop(), reverse: state.has("reverse") ? "" : "1" });
  const reverse = make("button", { type: "button", name: "reverse", onclick }, "Reverse");
  return [
    field("Search", "q", { type: "search", placeholder: SEARCH_HINT }, fromTheTop),
    shows.length && choice("Show", "show", "all", () => named(shows)),
    facets().map(facet),
    choice("Order by", "score", "worst first", () => scores),
    bound("From", "low"),
    bound("To", "high"),
    live(reverse, () => reverse.setAttribute("aria-pressed", state.has("reverse"))),
  ];
}

const badge = (kind, text) => make("span", { class: `badge ${kind}` }, text);

function badges(row) {
  return [
    row.error && badge("worse", "error"),
    row.skipped && badge("", "skipped"),
    row.facets.Doubt?.length && badge("doubt", `doubt: ${row.facets.Doubt.join(", ")}`),
  ];
}

/** A link to the sample at a place in the list. On a phone, it brings that sample on screen. */
function sampleLink(element, place) {
  const changes = () => ({ at: "", sample: listed()[place()]?.id });
  return link(element, changes, () => NARROW.matches && scrollToPlace());
}

function listItem(row, place) {
  const scored = scorePlaces.get(state.get("score"));
  const score = scored != null && ` · ${index.scores[scored][2]} ${number(row.values[scored])}`;
  const element = make("a", {}, make("b", {}, row.id), outcomeBadge(row), badges(row),
    make("span", { class: "muted" }, row.line, score), rowExtra(row));
  return live(make("li", {}, sampleLink(element, () => place)), () => {
    if (row.id === openId()) element.setAttribute("aria-current", "true");
    else element.removeAttribute("aria-current");
    element.tabIndex = place === Math.max(0, openPlace()) ? 0 : -1;
  }, openId);
}

function drawList(list) {
  const first = firstListed();
  const turn = (title, place) =>
    listed()[place] && make("li", { class: "turn" }, sampleLink(make("a", {}, title), () => place));
  fill(list,
    turn("Earlier", first - 1),
    listed().slice(first, first + PAGE).map((row, place) => listItem(row, first + place)),
    turn("Later", first + PAGE));
}

function scrollList() {
  const item = $("list").querySelector("[aria-current]")?.getBoundingClientRect();
  const box = $("list").getBoundingClientRect();
  if (!item) $("list").scrollTop = 0;
  else if (item.top < box.top || item.bottom > box.bottom) {
    $("list").scrollTop += item.top - box.top - Math.max(0, box.height - item.height) / 2;
  }
}

function drawCount(element) {
  const [test, some, all] = [followedTest(), listed().length, counted(rows.length, index.noun)];
  const failures = new Set(test?.failed);
  const failed = listed().filter((row) => failures.has(row.rank)).length;
  if (test) fill(element, `${failed} of ${counted(some, index.noun)} ${test.words[0].slice(0, failed === 1 ? undefined : -1)}`);
  else if (followedFinding()) fill(element, counted(some, index.noun));
  else fill(element, some < rows.length && `${some.toLocaleString("en")} of `, all);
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

/** The domain's viewer gives its `element`, and any `moment()` that it shows. */
async function load(row) {
  const sample = (await unpack(details[row.part]))[row.place];
  const viewer = row.skipped ? {} : await viewerOf(row, sample);
  const notes = sample.notes.map(([method, note]) => make("li", {}, `${method}: ${note}`));
  const scores = scoreTable(row);
  const more = (scores || notes.length) && foldable(make("details", { id: "sample-scores" },
    make("summary", {}, "Scores and notes"), scores, make("ul", { class: "muted" }, notes)));
  return { ...viewer, parts: [viewer.element, failedTests(row), more] };
}

let opened = {};
async function openSample() {
  const [id, mine] = [openId(), (opened = {})];
  const row = byId.get(id);
  const why = id ? `This page does not hold ${id}.` : `No ${index.noun} matches.`;
  fill($("heading"), row && [make("h3", {}, id), make("span", {}, row.line), badges(row)]);
  $("sample").inert = true; // Its controls are still those of the last one.
  const viewer = row ? await load(row) : { parts: make("p", { class: "muted" }, why) };
  if (opened !== mine) return;
  opened = { id, moment: viewer.moment };
  fill($("sample"), viewer.parts).inert = false;
  draw();
}

function stepLink(title, by) {
  const place = () => openPlace() + by;
  const element = sampleLink(make("a", {}, title), place);
  return shownIf(() => listed()[place()], make("span", {}, element));
}

function walk(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const next = listed()[openPlace() + by];
  if (next) choose({ sample: next.id }, event.repeat ? "gradual" : null);
  $("list").querySelector("[aria-current]")?.focus({ preventScroll: true });
}

explorer.implied = () => {
  const moment = opened.id === openId() && opened.moment;
  return { sample: openId(), ...(moment && { t: moment().toFixed(2) }) };
};
explorer.place = () => [...state.keys()].some((key) => key !== "toggled") &&
  $(NARROW.matches ? "viewer" : "samples") || null;

fill($("filters"), filters()).onsubmit = (event) => event.preventDefault();
live($("count"), drawCount, selection);
live($("list"), drawList, () => [selection(), firstListed()]).onkeydown = walk;
live($("viewer"), scrollList, () => [selection(), openId()]);
live($("following"), drawFollowing, selection);
live($("sample"), () => (explorer.loading = openSample()), () => [openId(), followedTest()?.key]);
fill($("steps"), stepLink("‹ Previous", -1), stepLink("Next ›", 1),
  link(make("a", { id: "address" }, "Link to this"), () => ({ at: "" }), () => {}));
$("explorer").classList.toggle("single", rows.length === 1);
$("explorer").hidden = false;

