// A clip's player: two maps over the moving face, and its curves, all on one cursor.

const SEARCH_HINT = "clip, subject, condition";
// Red, green, blue and opacity at even steps from a map's lowest level to its highest.
const RAMPS = {
  unsigned: [[20, 11, 52, 70], [120, 28, 109, 110], [207, 68, 70, 140], [251, 155, 6, 165], [252, 255, 164, 190]],
  signed: [[130, 205, 255, 190], [0, 114, 178, 140], [90, 90, 90, 0], [230, 110, 0, 140], [255, 225, 90, 190]],
};
const PICTURE = "picture only";
const STEP = 0.05; // Seconds. A moment is drawn just as the address holds it.

const rowExtra = () => "";
const hundredths = (value) => (Math.round(100 * value) / 100 + 0).toFixed(2).replace("-", "−");

function rampOf(map) {
  return RAMPS[map.signed ? "signed" : "unsigned"];
}

function levelsOf(map) {
  return (map.bytes ??= bytesOf(map.levels));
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

/** Draw a movie's frame and a map as they are at `progress`, from 0 to 1. */
function paint(canvas, movie, map, progress) {
  const pen = canvas.getContext("2d");
  const box = [0, 0, canvas.width, canvas.height];
  pen.imageSmoothingQuality = "high";
  pen.fillStyle = "#2b323c";
  pen.fillRect(...box);
  if (movie) {
    const width = movie.image.width / movie.frames;
    const frame = Math.round(progress * (movie.frames - 1));
    pen.drawImage(movie.image, frame * width, 0, width, movie.image.height, ...box);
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

/** A movie is one image, with its frames side by side. */
async function decode(movie) {
  movie.image = make("img", { src: movie.picture });
  await movie.image.decode();
}

function screen(clip, moment, movie, title, map = () => null) {
  const canvas = make("canvas", { width: 256, height: 256, role: "img" });
  return live(canvas, () => {
    canvas.setAttribute("aria-label", title());
    paint(canvas, movie, map(), moment() / clip.duration);
  }, () => [moment(), title(), state.has("whole")]);
}

const mapNames = (clip) => [...Object.keys(clip.maps), ...Object.keys(clip.masks), PICTURE];

function mapScreen(clip, moment, title, key, chosen) {
  function map() {
    const maps = clip.maps[chosen()];
    return maps ? (!state.has("whole") && maps.time) || maps.whole : clip.masks[chosen()];
  }
  function drawLegend(legend) {
    const maps = clip.maps[chosen()];
    canvas.dataset.view = maps && map() === maps.time ? "time" : "whole";
    if (!maps) return fill(legend);
    const stops = rampOf(map()).map(([red, green, blue]) => `rgb(${red} ${green} ${blue})`);
    const ends = map().range.map((end) => make("span", {}, `${end}`.replace("-", "−")));
    fill(legend,
      make("div", { class: "ramp", style: `background: linear-gradient(90deg, ${stops})` }),
      make("div", { class: "ends" }, ends[0], "× an even share", ends[1]),
      make("p", { class: "muted" }, index.methods[chosen()], !maps.time && " Shown for the whole clip."));
  }
  const canvas = screen(clip, moment, clip.movie, chosen, map);
  return make("div", {},
    menu(title, key, () => mapNames(clip).map((name) => [name, name]), chosen),
    canvas,
    live(make("div"), drawLegend, () => [chosen(), state.has("whole")]));
}

function clipCharts(clip, moment, seek) {
  const stretch = [clip.start, clip.start + clip.duration];
  const timed = { time: () => clip.start + moment(), seek: (time, how) => seek(time - clip.start, how) };
  const made = [chart("Waveform", clip.waves, stretch, timed)];
  if (clip.cues) {
    const half = clip.duration / clip.cues.colour.length / 2;
    const x = spaced(clip.cues.colour.length, [stretch[0] + half, stretch[1] - half]);
    made.push(chart("Cues", clip.cues, stretch, { ...timed, x, read: hundredths }));
  }
  if (clip.rates?.seconds.length > 1) {
    const { seconds, ...rates } = clip.rates;
    const range = [Math.min(seconds[0], stretch[0]), Math.max(seconds.at(-1), stretch[1])];
    const options = { ...timed, x: seconds, stretch, least: 20, read: (value) => value.toFixed(0) };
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

function probeList(row, clip) {
  function entry([id, threshold]) {
    const test = index.tests.find((one) => one.id === id);
    return [make("dt", {}, test ? testLink(test, row) : id), make("dd", {}, threshold)];
  }
  return clip.probes.length > 0 && [
    make("h4", {}, "This clip's rate moves by over 5 bpm at"),
    make("dl", { class: "thresholds" }, clip.probes.map(entry))];
}

function thumbnails(clip, chosen) {
  function thumbnail([name, maps]) {
    const canvas = make("canvas", { width: 96, height: 96 });
    paint(canvas, clip.movie, maps.whole, 0);
    const button = make("button", { type: "button", value: name, onclick: () => choose({ method: name }) },
      canvas, name.replaceAll("_", "_\u200b"), index.controls.includes(name) && make("small", {}, "control"));
    return live(button, () => button.setAttribute("aria-pressed", name === chosen()));
  }
  return Object.keys(clip.maps).length > 1 && [
    make("h4", {}, "Every method, over the whole clip"),
    make("div", { class: "thumbnails" }, Object.entries(clip.maps).map(thumbnail))];
}

function transport(clip, moment, seek) {
  let timer = null;
  function play() {
    let [before, played] = [performance.now(), 0];
    return setInterval(() => {
      if (!button.isConnected || button.closest("[inert]")) return clearInterval(timer);
      played += (performance.now() - before) / 1000;
      before = performance.now();
      const steps = STEP * Math.floor(played / STEP);
      played -= steps;
      go({ t: ((moment() + steps + 1e-6) % clip.duration).toFixed(2) }, "gradual");
    }, 1000 * STEP);
  }
  function toggle() {
    timer = timer ? clearInterval(timer) : play();
    fill(button, timer ? "Pause" : "Play");
    choose({});
  }
  const button = make("button", { type: "button", id: "play", onclick: toggle }, "Play");
  const clock = make("span", { id: "clock" });
  const slider = make("input", {
    type: "range", min: 0, max: clip.duration, step: STEP, "aria-label": "Time",
    oninput: () => seek(Number(slider.value), "gradual"), onchange: () => choose({}),
  });
  return live(make("div", { class: "transport" }, button, slider, clock), () => {
    slider.value = moment();
    slider.setAttribute("aria-valuetext", fill(clock, `${(clip.start + moment()).toFixed(1)} s`).textContent);
  });
}

/** The clip before and after a test's change, and their difference, all on the player's cursor. */
function changedClips(clip, moment, { movie, difference, gain }) {
  const side = (title, shown) => screen(clip, moment, shown, () => title);
  return [
    side("The original clip", clip.movie),
    side("The changed clip", movie),
    difference && make("div", {}, make("h4", {}, `Difference ×\u00a0${gain}`), side("Their difference", difference))];
}

async function viewerOf(row, clip) {
  const change = changeOf(clip);
  await Promise.all([clip.movie, change?.movie, change?.difference].filter(Boolean).map(decode));
  const ranked = [...index.best, ...Object.keys(clip.maps)].filter((name) => name in clip.maps);
  const method = () => oneOf(mapNames(clip), "method", ranked[0] ?? PICTURE);
  const other = () => oneOf(mapNames(clip), "other", PICTURE);
  const snapped = (time) =>
    STEP * Math.min(Math.max(0, Math.round(time / STEP)), Math.floor(clip.duration / STEP + 1e-6));
  const moment = () => snapped(state.has("t") ? Number(state.get("t")) || 0 : strongest(clip, method()));
  const seek = (time, how) => choose({ t: snapped(time).toFixed(2) }, how);

  const controls = transport(clip, moment, seek);
  const element = make("div", {},
    changePanel(row, clip, change?.movie && changedClips(clip, moment, change)),
    change?.movie && controls,
    clip.doubts.map((note) => make("p", { class: "doubts" }, note)),
    make("div", { class: "player" },
      make("div", {},
        make("div", { class: "screens" },
          mapScreen(clip, moment, "Method", "method", method),
          mapScreen(clip, moment, "Beside it", "other", other)),
        !change?.movie && controls,
        ranked.length > 0 && checkbox("Sum the maps over the clip", "whole"),
        clip.remark && make("p", { class: "muted" }, clip.remark)),
      make("div", {}, clipCharts(clip, moment, seek)),
      make("div", {}, regionShares(row)),
      make("div", {}, probeList(row, clip))),
    thumbnails(clip, method));
  return { element, moment };
}

