// A text's reader: each segment in the colour of the class that it pushes towards.

const SEARCH_HINT = "phrase, id, class";
const NEUTRAL = "#8a94a0";
const SCORE_COLOURS = ["#0072b2", "#d55e00"];
const DEEPEST = 0.6; // Dark text must stay readable on the strongest colour.
const MOST_SEGMENTS = 3000;
const MOST_MATCHES = 200;
const UNITS = { probability: "in probability", "log-odds": "in log-odds", score: "in the score" };

const colourOf = (name) => (Object.hasOwn(index.colours, name) ? index.colours[name] : NEUTRAL);
const signedNumber = (value) => value == null ? number(value) : `${value > 0 ? "+" : value < 0 ? "−" : ""}${number(Math.abs(value))}`;

/** `strength` runs from -1 to 1. With more than two classes, "against" names no class. */
function shaded(row, text, strength, signed, attributes = {}) {
  const [raises, lowers] = row.output === "score" ? SCORE_COLOURS : [row.label, row.against].map(colourOf);
  const colour = !signed ? NEUTRAL : strength >= 0 ? raises : lowers;
  const depth = Math.round(100 * DEEPEST * Math.min(1, Math.abs(strength)));
  const against = signed && strength < -0.05 && lowers === NEUTRAL ? "against" : "";
  const style = `background-color: color-mix(in srgb, ${colour} ${depth}%, transparent)`;
  const kinds = `part ${against} ${attributes.class ?? ""}`;
  return make("span", { style, ...attributes, class: kinds }, text);
}

function rowExtra(row) {
  return row.top ? shaded(row, ...row.top) : row.text?.slice(0, 110);
}

function spansOf(steps) {
  const spans = [];
  for (let place = 0, offset = 0; place < steps.length; place += 2) {
    spans.push([(offset += steps[place]), (offset += steps[place + 1])]);
  }
  return spans;
}

/** Every segment's place; or, of very many, the strongest and the gold ones. */
function shownPlaces(scores, gold) {
  const weight = (place) => (gold.includes(place) ? Number.MAX_VALUE : Math.abs(scores[place]));
  return [...scores.keys()].sort((first, second) => weight(second) - weight(first))
    .slice(0, MOST_SEGMENTS).sort((first, second) => first - second);
}

/** What is searched for, anywhere; or else a followed finding's phrases, as whole words. */
function soughtPattern() {
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const query = state.get("q")?.trim();
  if (query) return escaped(query);
  const inWord = /[\p{LC}\p{N}]/u; // Scripts without case may have no spaces either.
  const whole = (phrase) => (inWord.test(phrase[0]) ? `(?<!${inWord.source})` : "") +
    escaped(phrase).replace(/\s+/g, "\\s*") + (inWord.test(phrase.at(-1)) ? `(?!${inWord.source})` : "");
  return followedFinding()?.phrase.split("…").map((one) => one.trim()).filter(Boolean).map(whole).join("|");
}

/** A function that gives a stretch of the text, with what is sought marked in it. */
function slicer(text) {
  // Offsets count code points, which a JavaScript string does not.
  const characters = Array.from(text);
  const points = (units) => Array.from(text.slice(0, units)).length;
  const pattern = soughtPattern();
  const matches = (pattern ? [...text.matchAll(new RegExp(pattern, "giu"))] : []).slice(0, MOST_MATCHES)
    .map((match) => [points(match.index), Array.from(match[0]).length]).map(([from, length]) => [from, from + length]);
  const plain = (start, end) => characters.slice(start, end).join("");
  return (start, end = characters.length) => {
    const pieces = [];
    for (const [from, to] of matches.filter(([from, to]) => from < end && to > start)) {
      const stop = Math.min(to, end);
      pieces.push(plain(start, Math.max(start, from)), make("mark", { class: "sought" }, plain(Math.max(start, from), stop)));
      start = stop;
    }
    return [pieces, plain(start, end)];
  };
}

function passage(row, { spans, scores, full, unprobed = [], gold = [] }, signed) {
  const slice = slicer(row.text);
  const omission = (count) => make("span", { class: "muted" }, ` [${count} not shown] `);
  const untried = new Set(unprobed);
  const pieces = [];
  let [previous, offset] = [-1, 0];
  for (const place of shownPlaces(scores, gold)) {
    const [start, end] = spans[place];
    const title = untried.has(place) ? "unprobed" : signedNumber(scores[place]);
    const kinds = [untried.has(place) && "unprobed", gold.includes(place) && "gold"].filter(Boolean).join(" ");
    pieces.push(
      place > previous + 1 ? omission(place - previous - 1) : slice(offset, start),
      shaded(row, slice(start, end), scores[place] / full, signed, { title, class: kinds }),
      !state.has("plain") && make("sup", { dir: "ltr" }, title));
    [previous, offset] = [place, end];
  }
  pieces.push(previous < spans.length - 1 ? omission(spans.length - 1 - previous) : slice(offset));
  return make("p", { class: "passage", dir: "auto" }, pieces);
}

function panel(row, text, method, byWord) {
  const found = text.methods[method];
  const control = index.controls.includes(method) ? " (a control)" : "";
  const heading = make("h4", { title: index.methods[method] }, method, control);
  const remark = (...words) => make("p", { class: "muted legend" }, ...words);
  if (found.failure) return make("div", {}, heading, remark(`No explanation: ${found.failure}.`));
  const words = byWord && found.words;
  const shown = words
    ? { ...words, spans: spansOf(words.spans) }
    : { ...found, spans: spansOf(text.spans), gold: text.gold };
  const [raises, lowers] = row.output === "score"
    ? ["raises it", "lowers it"]
    : [`for ${row.label}`, row.against ? `for ${row.against}` : `against ${row.label}`];
  const keys = found.signed
    ? [shaded(row, raises, 0.7, true), shaded(row, lowers, -0.7, true)]
    : [shaded(row, "matters, for or against", 0.7, false)];
  const unit = UNITS[found.scale];
  const scale = unit
    ? `Values are changes ${unit}${found.scale === "score" ? "" : ` of ${row.label}`}; full colour is ${number(shown.full)}.`
    : "Shaded relative to its largest value.";
  return make("div", {}, heading, remark(...keys, scale),
    passage(row, shown, found.signed),
    byWord && !words && remark("This method scored no single words here."),
    shown.gold?.length > 0 && remark("A double line marks the gold segment."),
    shown.unprobed?.length > 0 && remark("Hatched segments were never tried: their effect is unknown."),
    found.remark && remark(`Note: ${found.remark}.`));
}

/** One side of a change. Its pieces are unchanged and changed by turns. */
function markedText(pieces, tag) {
  return make("p", { dir: "auto" }, pieces.map((piece, place) => (place % 2 ? make(tag, {}, piece) : piece)));
}

function viewerOf(row, text) {
  const names = Object.keys(text.methods);
  const options = names.map((name) => [name, name]);
  const method = () => oneOf(names, "method", index.best.find((name) => names.includes(name)) ?? names[0]);
  const other = () => oneOf(names, "other", "");
  const hasWords = Object.values(text.methods).some((one) => one.words);
  const unit = () => (hasWords ? oneOf(["words"], "unit", "") : "");
  const drawPanels = (panels) => fill(panels, names.length
    ? [method(), other()].filter(Boolean).map((name) => panel(row, text, name, unit() === "words"))
    : make("p", { class: "passage", dir: "auto" }, slicer(row.text)(0)));
  const change = changeOf(text);
  const element = make("div", {},
    changePanel(row, text, change?.before && [markedText(change.before, "del"), markedText(change.after, "ins")]),
    names.length > 0 && make("div", { class: "controls" },
      menu("Method", "method", () => options, method),
      menu("Beside it", "other", () => [["", "none"], ...options], other),
      hasWords && menu("By", "unit", () => [["", index.unit], ["words", "word"]], unit),
      checkbox("Show values", "plain", true)),
    row.question && make("p", { dir: "auto" }, make("b", {}, row.question)),
    live(make("div", { class: "panels read" }), drawPanels,
      () => [method(), other(), unit(), state.has("plain"), soughtPattern()]),
    text.remark && make("p", { class: "muted" }, text.remark));
  return { element };
}

