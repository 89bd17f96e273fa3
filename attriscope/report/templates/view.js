// The address is the view. Nothing changes the page but `go`, which changes the one state, writes
// it whole, and has every `live` element draw itself from it.

const WRITE_EVERY = 200; // Milliseconds. Browsers refuse an address that changes much faster.
// How a sample is shown. These keys outlast a link to other samples.
const PREFERENCES = ["method", "other", "unit", "plain", "whole", "toggled"];

/** An address without "=" names a chapter, as links do where scripts are off. */
const parse = (hash) => new URLSearchParams(/^#[^=]+$/.test(hash) ? { at: hash.slice(1) } : hash.slice(1));

let state = parse(location.hash);
let waitingToWrite = null;
// What the list of samples adds, on a page that has one.
const explorer = { implied: () => ({}), place: () => null, loading: null };

/** An empty value removes its key. What is on screen by default is named, so that it stays. */
function stateAfter(changes) {
  const next = new URLSearchParams(state);
  const moment = "sample" in changes ? { t: "" } : {};
  for (const [key, value] of Object.entries({ ...explorer.implied(), ...moment, ...changes })) {
    if (value) next.set(key, value);
    else next.delete(key);
  }
  return next;
}

/** The changes that drop the chosen sample, the filters and the place. */
function afresh() {
  const keys = ["sample", ...state.keys()].filter((key) => !PREFERENCES.includes(key));
  return Object.fromEntries(keys.map((key) => [key, ""]));
}

function write(method = "replaceState") {
  clearTimeout(waitingToWrite);
  waitingToWrite = null;
  if (window === window.top) history[method]("drawn", "", `#${state}`); // A frame has no address.
}

/** `how` is "step" for what Back should undo, and "gradual" for one of many changes a second. */
function go(changes, how) {
  if (how === "step" && waitingToWrite) write();
  state = stateAfter(changes);
  if (how === "gradual") waitingToWrite ??= setTimeout(write, WRITE_EVERY);
  else write(how === "step" ? "pushState" : "replaceState");
  draw();
}

/** Have `update` run for every new state; or, given `inputs`, only where they have changed. */
function live(element, update, inputs) {
  let drawnFrom;
  element.classList.add("live");
  element.update = () => {
    const now = inputs && JSON.stringify([inputs()]);
    if (inputs && now === drawnFrom) return;
    drawnFrom = now;
    update(element);
  };
  return element;
}

function draw() {
  // This collection grows with the elements that an update adds.
  for (const element of document.getElementsByClassName("live")) element.update?.();
}

const parsed = new Promise((resolve) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
  else resolve();
});

async function scrollToPlace() {
  await parsed;
  await explorer.loading;
  (state.has("at") ? $(state.get("at")) : explorer.place())?.scrollIntoView();
}

/** Make a link hold the whole address that `changes()` would give. */
function link(element, changes, then = scrollToPlace) {
  element.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes(), `#${stateAfter(changes())}` === location.hash ? null : "step");
    then();
  };
  return live(element, () => element.setAttribute("href", `#${stateAfter(changes())}`));
}

const openAtFirst = new Set();
const toggled = () => new Set(state.get("toggled")?.split(","));
const shouldBeOpen = ({ id }) => openAtFirst.has(id) !== toggled().has(id);
const foldable = (details) => live(details, () => (details.open = shouldBeOpen(details)));

/** The browser opens these by itself, on a click or a search. */
function keepFolds(mutations) {
  const moved = [...new Set(mutations.map((one) => one.target))]
    .filter((details) => details.open !== shouldBeOpen(details));
  if (!moved.length) return;
  const ids = toggled();
  moved.forEach(({ id }) => ids.delete(id) || ids.add(id));
  go({ toggled: [...ids].join(), at: moved[0].closest("#explorer") ? "" : moved[0].id });
}

/** Bring the links and folds that the page was written with under the state. */
function adoptPage() {
  for (const element of document.querySelectorAll("a[href^='#']:not(.live)")) {
    const named = Object.fromEntries(parse(element.getAttribute("href")));
    link(element, () => (named.at ? named : { ...afresh(), ...named }));
  }
  for (const details of document.querySelectorAll("details:not(.live)")) {
    if (details.open) openAtFirst.add(details.id);
    foldable(details);
  }
}

async function start() {
  addEventListener("keyup", () => waitingToWrite && write());
  addEventListener("popstate", (event) => {
    clearTimeout(waitingToWrite);
    waitingToWrite = null;
    state = parse(location.hash);
    draw();
    if (!event.state) scrollToPlace(); // Going back, the browser knows where the reader was.
  });
  state = parse(location.hash);
  draw();
  await parsed;
  adoptPage();
  draw();
  new MutationObserver(keepFolds).observe(document.body, { subtree: true, attributeFilter: ["open"] });
  await scrollToPlace();
  // The figures have waited for the first sample.
  requestAnimationFrame(() => setTimeout(() => {
    for (const image of document.images) image.loading = "eager";
  }));
}
