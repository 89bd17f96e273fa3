// A small line chart. All is placed in shares of its size, so it needs no drawing again to resize.

const LINES = {
  predicted: "#0072b2", true: "#8a94a0", planted: "#d55e00",
  colour: "#009e73", brightness: "#e69f00", motion: "#6b4c9a",
};

const spaced = (count, [start, end]) =>
  Array.from({ length: count }, (_, place) => start + ((end - start) * place) / (count - 1 || 1));
const percentOf = (value, [start, end]) => (100 * (value - start)) / (end - start);
const svg = (tag, attributes, ...children) =>
  fill(assign(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);

/** At most `most` + 1 round values within a range. */
function ticks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= most);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, place) => Number(((first + place) * step).toPrecision(6)));
}

/** A missing value leaves a gap, and a value between two gaps is a dot. */
function pathOf(xs, ys, across, up) {
  const step = (y, place) => y == null ? "" :
    `${ys[place - 1] == null ? "M" : "L"}${percentOf(xs[place], across).toFixed(2)} ${(100 - percentOf(y, up)).toFixed(2)}h0`;
  return ys.map(step).join("");
}

/** With `time()` and `seek`, `range` is in seconds and has a cursor. `read` words a line's value. */
function chart(title, lines, range, { x, time, seek, unit = " s", read, stretch, least = 0 }) {
  const places = (values) => x ?? spaced(values.length, range);
  const values = Object.values(lines).flat().filter((one) => one != null);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const reach = 0.55 * (Math.max(high - low, least) || 1);
  const up = [(low + high) / 2 - reach, (low + high) / 2 + reach];
  const left = (value) => `left: ${percentOf(value, range)}%`;

  function key([name, line]) {
    const element = make("span", { class: "key", style: `--colour: ${LINES[name]}` }, name);
    return !read ? element : live(element, () => {
      const distances = places(line).map((place) => Math.abs(place - time()));
      const value = line[distances.indexOf(Math.min(...distances))];
      fill(element, `${name} ${value == null ? "–" : read(value)}`);
    }, time);
  }
  const area = make("div", { class: seek ? "chart timed" : "chart", "aria-hidden": true },
    stretch && make("div", { class: "stretch", style: `${left(stretch[0])}; right: ${100 - percentOf(stretch[1], range)}%` }),
    read && ticks(up, 3).map((tick) =>
      make("div", { class: "ytick", style: `bottom: ${percentOf(tick, up)}%` }, make("span", {}, `${tick}`.replace("-", "−")))),
    ticks(range, 6).map((tick) => make("span", { class: "xtick", style: left(tick) }, `${tick}${unit}`)),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, Object.entries(lines).map(
      ([name, line]) => svg("path", { d: pathOf(places(line), line, range, up), stroke: LINES[name] }))),
    seek && live(make("div", { class: "cursor" }), (cursor) => (cursor.style = left(time())), time));

  function point(event, how) {
    const box = area.getBoundingClientRect();
    seek(range[0] + ((event.clientX - box.left) / box.width) * (range[1] - range[0]), how);
  }
  if (seek) {
    // The capture lets a drag end off the chart.
    area.onpointerdown = (event) => { if (!event.button) { area.setPointerCapture(event.pointerId); point(event); } };
    area.onpointermove = (event) => area.hasPointerCapture(event.pointerId) && point(event, "gradual");
    area.onlostpointercapture = () => choose({});
  }
  const heading = make("div", { class: "chart-title" }, make("b", {}, title), Object.entries(lines).map(key));
  return make("div", {}, heading, area);
}

