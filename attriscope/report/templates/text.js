// A text's reader: each segment in the colour of the class that it speaks for.

const SEARCH_HINT = "phrase, id, class";
const NEUTRAL = "#8a94a0";
const SCORE_COLOURS = ["#0072b2", "#d55e00"];
const DEEPEST = 0.6; // Dark text must stay readable on the strongest colour.
const MOST_SEGMENTS = 3000;
const MOST_MATCHES = 20;
const UNITS = { probability: "in probability", "log-odds": "in log-odds", score: "in the score" };

const colourOf = (name) => (Object.hasOwn(index.colours, name) ? index.colours[name] : NEUTRAL);
const signedNumber = (value) => `${value > 0 ? "+" : value < 0 ? "−" : ""}${number(Math.abs(value))}`;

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

/** The code points of the text that hold what is searched for, or a followed finding's phrase. */
function sought(row) {
  const phrase = state.get("q")?.trim() || index.findings[state.get("finding") - 1]?.phrase;
  if (!phrase || !row.text) return [];
  const pattern = new RegExp(phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const points = (units) => Array.from(row.text.slice(0, units)).length;
  return [...row.text.matchAll(pattern)].slice(0, MOST_MATCHES)
    .map((match) => [points(match.index), points(match.index + match[0].length)]);
}

function passage(row, { spans, scores, full, unprobed = [], gold = [] }, signed, withValues) {
  // Offsets count code points, which a JavaScript string does not.
  const characters = Array.from(row.text);
  const slice = (start, end) => withoutOverrides(characters.slice(start, end).join(""));
  const omission = (count) => make("span", { class: "muted" }, ` [${count} not shown] `);
  const element = make("p", { class: "passage", dir: "auto" });
  const matches = sought(row);
  const untried = new Set(unprobed);
  let [previous, offset] = [-1, 0];
  for (const place of shownPlaces(scores, gold)) {
    const [start, end] = spans[place];
    element.append(place > previous + 1 ? omission(place - previous - 1) : slice(offset, start));
    const title = untried.has(place) ? "unprobed" : signedNumber(scores[place]);
    const kinds = [
      untried.has(place) && "unprobed",
      gold.includes(place) && "gold",
      matches.some(([from, to]) => from < end && to > start) && "sought",
    ].filter(Boolean).join(" ");
    const text = slice(start, end);
    element.append(shaded(row, text, scores[place] / full, signed, { title, class: kinds }));
    if (withValues) element.append(make("sup", { dir: "ltr" }, title));
    [previous, offset] = [place, end];
  }
  element.append(previous < spans.length - 1 ? omission(spans.length - 1 - previous) : slice(offset));
  return element;
}

function panel(row, text, method, byWord, withValues) {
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
    passage(row, shown, found.signed, withValues),
    byWord && !words && remark("This method scored no single words here."),
    shown.gold?.length > 0 && remark("A double line marks the gold segment."),
    shown.unprobed?.length > 0 && remark("Hatched segments were never tried: their effect is unknown."),
    found.remark && remark(`Note: ${found.remark}.`));
}

function showSample(row, text, body) {
  const names = Object.keys(text.methods);
  const options = names.map((name) => [name, name]);
  const pick = (key, fallback) => (names.includes(state.get(key)) ? state.get(key) : fallback);
  const first = () => pick("method", index.best.find((name) => names.includes(name)) ?? names[0]);
  const hasWords = Object.values(text.methods).some((one) => one.words);
  const byWord = () => hasWords && state.get("unit") === "words";
  const panels = make("div", { class: "panels read" });
  const values = make("input", {
    type: "checkbox", checked: !state.has("plain"),
    onchange: () => { remember({ plain: values.checked ? "" : "1" }); draw(); },
  });

  function draw() {
    const shown = [first(), pick("other", "")].filter(Boolean);
    panels.replaceChildren(...shown.map((name) => panel(row, text, name, byWord(), values.checked)));
    if (!shown.length) panels.append(make("p", { class: "passage", dir: "auto" }, row.text));
  }
  body.append(make("div", {},
    names.length > 0 && make("div", { class: "controls" },
      menu("Method", "method", options, first(), draw),
      menu("Beside it", "other", [["", "none"], ...options], pick("other", ""), draw),
      hasWords && menu("By", "unit", [["", index.unit], ["words", "word"]], state.get("unit"), draw),
      make("label", { class: "inline" }, values, "Show values")),
    row.question && make("p", { dir: "auto" }, make("b", {}, row.question)),
    panels,
    text.remark && make("p", { class: "muted" }, text.remark)));
  draw();
}
