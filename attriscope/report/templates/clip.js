// A clip's player: two maps over the moving face, and its curves, all on one cursor.

const SEARCH_HINT = "clip, subject, condition";
const LINES = {
  predicted: "#0072b2", true: "#8a94a0", planted: "#d55e00",
  colour: "#009e73", brightness: "#e69f00", motion: "#6b4c9a",
};
// Red, green, blue and opacity at even steps from a map's lowest level to its highest.
const RAMPS = {
  unsigned: [[20, 11, 52, 70], [120, 28, 109, 110], [207, 68, 70, 140], [251, 155, 6, 165], [252, 255, 164, 190]],
  signed: [[130, 205, 255, 190], [0, 114, 178, 140], [90, 90, 90, 0], [230, 110, 0, 140], [255, 225, 90, 190]],
};
const MARGIN = { l: 34, r: 8, t: 4, b: 20 };
const PICTURE = "picture only";

const rowExtra = () => "";
const hundredths = (value) => (Math.round(100 * value) / 100 + 0).toFixed(2).replace("-", "−");

let charts = null;
/** The charting library is large, so it is unpacked after the first picture is on screen. */
function loadCharts() {
  charts ??= unpack($("charts")).text().then((code) => document.head.append(make("script", {}, code)));
  return charts;
}

function rampOf(map) {
  return RAMPS[map.signed ? "signed" : "unsigned"];
}

function levelsOf(map) {
  return (map.bytes ??= Uint8Array.from(atob(map.levels), (one) => one.charCodeAt(0)));
}

/** The moment at which a method's map has the most to show. */
function strongest(clip, method) {
  const map = clip.maps[method]?.time;
  if (!map) return 0;
  const [bins, height, width] = map.shape;
  const totals = Array(bins).fill(0);
  levelsOf(map).forEach((level, cell) => (totals[Math.floor(cell / (height * width))] += level));
  return ((totals.indexOf(Math.max(...totals)) + 0.5) / bins) * clip.duration;
}

function heatImage(map, bin) {
  const [, height, width] = map.shape;
  const image = new ImageData(width, height);
  const ramp = rampOf(map);
  for (let cell = 0; cell < width * height; cell++) {
    const place = (levelsOf(map)[bin * width * height + cell] / index.levels) * (ramp.length - 1);
    const below = Math.min(Math.floor(place), ramp.length - 2);
    const mix = (low, channel) => low + (ramp[below + 1][channel] - low) * (place - below);
    image.data.set(ramp[below].map(mix), 4 * cell);
  }
  const canvas = make("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Draw the picture and a map as they are at `progress`, from 0 to 1. */
function paint(canvas, clip, map, progress) {
  const pen = canvas.getContext("2d");
  const box = [0, 0, canvas.width, canvas.height];
  pen.imageSmoothingQuality = "high";
  pen.fillStyle = "#2b323c";
  pen.fillRect(...box);
  if (clip.image) {
    const width = clip.image.width / clip.frames;
    const frame = Math.round(progress * (clip.frames - 1));
    pen.drawImage(clip.image, frame * width, 0, width, clip.image.height, ...box);
  }
  if (!map) return;
  // On a grey face, every colour is the map's.
  pen.globalCompositeOperation = "saturation";
  pen.fillStyle = "#808080";
  pen.fillRect(...box);
  pen.globalCompositeOperation = "source-over";
  pen.fillStyle = "#00000030";
  pen.fillRect(...box);
  const bins = map.shape[0];
  pen.drawImage(heatImage(map, Math.min(bins - 1, Math.floor(progress * bins))), ...box);
}

function screen(title, key, clip, fallback, changed) {
  const names = [...Object.keys(clip.maps), ...Object.keys(clip.masks), PICTURE];
  const chosen = () => (names.includes(state.get(key)) ? state.get(key) : fallback);
  const canvas = make("canvas", { width: 256, height: 256, role: "img" });
  const chooser = menu(title, key, names.map((name) => [name, name]), chosen(), changed);
  const legend = make("div");
  let map = null;

  function choose() {
    const name = chosen();
    const maps = clip.maps[name];
    map = maps ? (!state.get("whole") && maps.time) || maps.whole : clip.masks[name];
    chooser.lastChild.value = canvas.ariaLabel = name;
    canvas.dataset.view = map && map === maps?.time ? "time" : "whole";
    legend.replaceChildren();
    if (!maps) return;
    const stops = rampOf(map).map(([red, green, blue]) => `rgb(${red} ${green} ${blue})`);
    const ends = map.range.map((end) => make("span", {}, `${end}`.replace("-", "−")));
    legend.append(
      make("div", { class: "ramp", style: `background: linear-gradient(90deg, ${stops})` }),
      make("div", { class: "ends" }, ends[0], "× an even share", ends[1]),
      make("p", { class: "muted" }, index.methods[name], !maps.time && " Shown for the whole clip."));
  }
  const element = make("div", {}, chooser, canvas, legend);
  return { element, chosen, choose, show: (progress) => paint(canvas, clip, map, progress) };
}

const spaced = (count, [start, end]) =>
  Array.from({ length: count }, (_, place) => start + ((end - start) * place) / (count - 1 || 1));

/** Lines over `range`. With `seek`, that is time, and the chart has the cursor. */
function chart(title, lines, range, { x, seek, unit = " s", read, stretch, least = 0 }) {
  const keys = Object.keys(lines).map((name) =>
    make("span", { class: "key", style: `--colour: ${LINES[name]}` }, name));
  const plot = make("div", { style: "height: 92px", "aria-hidden": true });
  const cursor = seek && make("div", { class: "cursor" });
  const area = make("div", { class: seek ? "chart timed" : "chart" }, plot, cursor);
  const places = (values) => x ?? spaced(values.length, range);
  area.onpointerdown = area.onpointermove = (event) => {
    if (!seek || event.buttons !== 1) return;
    const { left, width } = area.getBoundingClientRect();
    const share = (event.clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r);
    seek(range[0] + share * (range[1] - range[0]));
  };

  function draw() {
    const traces = Object.entries(lines).map(([name, y]) =>
      ({ x: places(y), y, mode: y.length > 1 ? "lines" : "markers", line: { color: LINES[name], width: 1.6 } }));
    const values = Object.values(lines).flat().filter((one) => one != null);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const reach = 0.55 * Math.max(high - low, least);
    const band = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
    return Plotly.newPlot(plot, traces, {
      margin: MARGIN, showlegend: false, font: { size: 10, color: "#566170", family: "system-ui" },
      xaxis: { range, ticksuffix: unit, showgrid: false, zeroline: false, showline: true, linecolor: "#c4ccd6" },
      yaxis: {
        range: [(low + high) / 2 - reach, (low + high) / 2 + reach], nticks: 4,
        visible: Boolean(read), gridcolor: "#eef1f5", zerolinecolor: "#c4ccd6",
      },
      shapes: stretch ? [{ ...band, x0: stretch[0], x1: stretch[1], fillcolor: "#e6f1f8" }] : [],
    }, { staticPlot: true, responsive: true });
  }

  function show(time) {
    if (!seek) return;
    const share = (time - range[0]) / (range[1] - range[0]);
    cursor.style.left = `calc(${MARGIN.l}px + (100% - ${MARGIN.l + MARGIN.r}px) * ${share})`;
    if (!read) return;
    Object.entries(lines).forEach(([name, values], line) => {
      const distances = places(values).map((place) => Math.abs(place - time));
      const value = values[distances.indexOf(Math.min(...distances))];
      keys[line].textContent = `${name} ${value == null ? "–" : read(value)}`;
    });
  }
  const heading = make("div", { class: "chart-title" }, make("b", {}, title), keys);
  return { element: make("div", {}, heading, area), plot, draw, show };
}

function clipCharts(clip, seek) {
  const stretch = [clip.start, clip.start + clip.duration];
  const made = [chart("Waveform", clip.waves, stretch, { seek })];
  if (clip.cues) {
    const half = clip.duration / clip.cues.colour.length / 2;
    const x = spaced(clip.cues.colour.length, [stretch[0] + half, stretch[1] - half]);
    made.push(chart("Cues", clip.cues, stretch, { x, seek, read: hundredths }));
  }
  if (clip.rates?.seconds.length > 1) {
    const { seconds, ...rates } = clip.rates;
    const range = [Math.min(seconds[0], stretch[0]), Math.max(seconds.at(-1), stretch[1])];
    const options = { x: seconds, seek, stretch, least: 20, read: (value) => value.toFixed(0) };
    made.push(chart("Rate over time", rates, range, options));
  }
  if (Object.keys(clip.spectra).length) {
    made.push(chart("Spectrum", clip.spectra, index.band, { unit: " bpm" }));
  }
  return made;
}

function regionShares(row) {
  const regions = index.scores
    .filter(([method, metric]) => method.startsWith("region/") && metric === "share")
    .map(([method]) => [method.split("/")[1], scoreOf(row, method, "share")])
    .filter(([, share]) => share != null)
    .sort((first, second) => second[1] - first[1]);
  const bar = ([name, share]) => [
    make("span", {}, name.replaceAll("_", " ")),
    make("i", { style: `width: ${100 * Math.max(0, share) / Math.max(regions[0][1], 0.3)}%` }),
    make("span", {}, hundredths(share))];
  return regions.length > 0 &&
    [make("h4", {}, "Share by region"), make("div", { class: "shares" }, regions.flatMap(bar))];
}

function probeList(clip) {
  const entry = ([name, lostAt]) => [make("dt", {}, name.replaceAll("_", " ")), make("dd", {}, lostAt)];
  return clip.probes.length > 0 &&
    [make("h4", {}, "This clip's rate moves by over 5 bpm at"), make("dl", { class: "lost" }, clip.probes.flatMap(entry))];
}

let closePlayer = () => {};

async function showSample(row, clip, body) {
  closePlayer();
  if (clip.picture) {
    clip.image = make("img", { src: clip.picture });
    await clip.image.decode();
  }
  let time = 0;
  let playing = false;

  function show() {
    screens.forEach((one) => one.show(time / clip.duration));
    curves.forEach((one) => one.show(clip.start + time));
    slider.value = time;
    slider.ariaValueText = clock.textContent = `${(clip.start + time).toFixed(1)} s`;
  }
  function seek(moment) {
    time = Math.min(Math.max(moment - clip.start, 0), clip.duration);
    show();
  }
  const keepTime = () => remember({ sample: row.id, t: time.toFixed(2) });
  function toggle() {
    const mine = (playing = !playing && {});
    button.textContent = playing ? "Pause" : "Play";
    let before = null;
    requestAnimationFrame(function step(now) {
      if (!mine || playing !== mine || !body.isConnected) return;
      time = (time + (now - (before ?? now)) / 1000) % clip.duration;
      before = now;
      show();
      requestAnimationFrame(step);
    });
    if (!playing) keepTime();
  }
  function choose() {
    screens.forEach((one) => one.choose());
    thumbnails.forEach((one) => (one.ariaPressed = one.value === screens[0].chosen()));
    show();
  }

  const ranked = [...index.best, ...Object.keys(clip.maps)].filter((name) => name in clip.maps);
  const screens = [
    screen("Method", "method", clip, ranked[0] ?? PICTURE, choose),
    screen("Beside it", "other", clip, PICTURE, choose)];
  const curves = clipCharts(clip, seek);
  const thumbnails = Object.entries(clip.maps).map(([name, maps]) => {
    const canvas = make("canvas", { width: 96, height: 96 });
    paint(canvas, clip, maps.whole, 0);
    const onclick = () => { remember({ method: name }); choose(); };
    const control = index.controls.includes(name) && make("small", {}, "control");
    return make("button", { type: "button", value: name, onclick }, canvas,
      name.replaceAll("_", "_\u200b"), control);
  });
  const button = make("button", { type: "button", id: "play", onclick: toggle }, "Play");
  const clock = make("span", { id: "clock" });
  const slider = make("input", {
    type: "range", min: 0, max: clip.duration, step: 0.05, "aria-label": "Time",
    oninput: () => seek(clip.start + Number(slider.value)), onchange: keepTime,
  });
  const whole = make("input", {
    type: "checkbox", checked: state.has("whole"),
    onchange: () => { remember({ whole: whole.checked ? "1" : "" }); choose(); },
  });
  body.append(
    ...clip.doubts.map((note) => make("p", { class: "doubts" }, note)),
    make("div", { class: "player" },
      make("div", {},
        make("div", { class: "screens" }, screens.map((one) => one.element)),
        make("div", { class: "transport" }, button, slider, clock),
        ranked.length > 0 && make("label", { class: "inline" }, whole, "Sum the maps over the clip"),
        clip.remark && make("p", { class: "muted" }, clip.remark)),
      make("div", { onpointerup: keepTime }, curves.map((one) => one.element)),
      make("div", {}, regionShares(row)),
      make("div", {}, probeList(clip))),
    make("h4", { hidden: ranked.length < 2 }, "Every method, over the whole clip"),
    make("div", { class: "thumbnails", hidden: ranked.length < 2 }, thumbnails));
  const begin = state.has("t") ? Number(state.get("t")) || 0 : strongest(clip, screens[0].chosen());
  time = Math.min(Math.max(begin, 0), clip.duration);
  choose();
  await loadCharts();
  if (!body.isConnected) return;
  closePlayer = () => curves.forEach((one) => Plotly.purge(one.plot));
  await Promise.all(curves.map((one) => one.draw()));
}
