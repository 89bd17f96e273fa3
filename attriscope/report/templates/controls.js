// The samples' controls. Each shows one key of the state, and changes it.

/** A change among the samples, which are then the place that the address opens at. */
const choose = (changes, how) => go({ at: "", ...changes }, how);

/** `options()` gives pairs of a value and its title. `also` are more changes that a choice makes. */
function menu(title, key, options, chosen, also = () => ({})) {
  const onchange = () => choose({ ...also(), [key]: select.value });
  const select = live(make("select", { name: key, onchange }), () => {
    fill(select, options().map(([value, name]) => make("option", { value }, name)));
    select.value = chosen();
  }, chosen);
  return make("label", {}, title, select);
}

/** With `isOpposite`, the key is there while the box is not ticked. */
function checkbox(title, key, isOpposite = false) {
  const onchange = () => choose({ [key]: state.has(key) ? "" : "1" });
  const box = make("input", { type: "checkbox", name: key, onchange });
  live(box, () => (box.checked = state.has(key) !== isOpposite));
  return make("label", { class: "inline" }, box, title);
}

function field(title, key, attributes, also) {
  const oninput = () => choose({ ...also(), [key]: input.value });
  const input = live(make("input", { name: key, oninput, ...attributes }), () => {
    const value = state.get(key) ?? "";
    if (input.value !== value) input.value = value; // Or a number half typed would be lost.
  });
  return make("label", { class: attributes.type }, title, input);
}

const shownIf = (condition, element) => live(element, () => (element.hidden = !condition()));
const oneOf = (names, key, fallback) => (names.includes(state.get(key)) ? state.get(key) : fallback);

