// The plots are plain SVG, so they follow the page's colours and cost nothing to load.
const MARGIN = { left: 44, right: 12, top: 20, bottom: 24 };
const CURVE_HEIGHT = 84;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function extent(values) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

const scale = ([low, high], [from, to]) => (value) => from + (to - from) * (value - low) / (high - low || 1);

function ticks([low, high], count) {
  const rough = (high - low || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

// A null lifts the pen.
function line(xs, ys, x, y, className) {
  const steps = xs.map((_, row) => {
    if (xs[row] === null || ys[row] === null) return "";
    const joined = row && xs[row - 1] !== null && ys[row - 1] !== null;
    return `${joined ? "L" : "M"}${x(xs[row]).toFixed(1)} ${y(ys[row]).toFixed(1)}`;
  });
  return shape("path", { d: steps.join(""), class: `line ${className}` });
}

const caption = (x, y, words, anchor = "start") => shape("text", { x, y, "text-anchor": anchor }, words);
const band = (from, to, height, className) => shape("rect", { x: from, width: Math.max(to - from, 2), height, class: className });

function canvas(place, height, label) {
  const width = Math.max(place.clientWidth, 240);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  place.replaceChildren(svg);
  return [svg, width];
}

// Gives the drawing, and how a time becomes an x in it.
function drawCurves(place, curves, entry, span = extent(curves.t)) {
  const posed = curves.places?.[0]?.length > 0;
  const speed = isMetric(entry) ? "Speed, m/s" : "Speed, unscaled";
  const rows = [[posed ? "Width, mm" : "Opening", curves.width], [posed ? speed : "Speed", curves.speed], ["Error, mm", curves.sigma && [curves.sigma]]]
    .filter(([, lines]) => lines?.[0].some((value) => value !== null));
  const bottom = Math.max(CURVE_HEIGHT * rows.length, 30);
  const [svg, width] = canvas(place, bottom + MARGIN.bottom, "Width, speed and error over time");
  const x = scale(span, [MARGIN.left, width - MARGIN.right]);
  for (const finding of entry.findings.filter((each) => each.start_s !== null)) {
    const [from, to] = [finding.start_s, finding.end_s].map((time) => x(Math.min(Math.max(time, span[0]), span[1])));
    svg.append(band(from, to, bottom, "finding"));
  }
  rows.forEach(([title, lines], row) => {
    const range = [0, extent(lines.flat())[1]];
    const y = scale(range, [CURVE_HEIGHT * (row + 1), CURVE_HEIGHT * row + MARGIN.top]);
    for (const tick of ticks(range, 3)) {
      svg.append(line(span, [tick, tick], x, y, "grid"), caption(MARGIN.left - 5, y(tick) + 4, tick, "end"));
    }
    svg.append(shape("text", { x: MARGIN.left, y: CURVE_HEIGHT * row + 14, class: "title" }, title));
    svg.append(...lines.map((values, robot) => line(curves.t, values, x, y, `curve robot${robot % 2}`)));
  });
  svg.append(...ticks(span, width / 70).map((tick) => caption(x(tick), bottom + 16, `${tick} s`, "middle")));
  return { svg, x, bottom, width };
}

// With one scale on both axes.
function plan(place, ranges, mostHeight, label) {
  const spans = ranges.map(([low, high]) => high - low || 0.01);
  const room = Math.max(place.clientWidth, 240) - MARGIN.left - MARGIN.right;
  const perMetre = Math.min(room / spans[0], mostHeight / spans[1]);
  const [svg] = canvas(place, perMetre * spans[1] + MARGIN.top + MARGIN.bottom, label);
  const x = (value) => MARGIN.left + perMetre * (value - ranges[0][0]);
  const y = (value) => MARGIN.top + perMetre * (ranges[1][1] - value);
  svg.append(shape("text", { x: MARGIN.left, y: 13, class: "title" }, label));
  for (const tick of ticks(ranges[0], perMetre * spans[0] / 50)) {
    svg.append(line([tick, tick], ranges[1], x, y, "grid"), caption(x(tick), y(ranges[1][0]) + 16, tick, "middle"));
  }
  for (const tick of ticks(ranges[1], perMetre * spans[1] / 40)) {
    svg.append(line(ranges[0], [tick, tick], x, y, "grid"), caption(MARGIN.left - 5, y(tick) + 4, tick, "end"));
  }
  return { svg, x, y, perMetre };
}

// Each path is its x, y and z, with a class and a name.
function drawPaths(place, paths, metric) {
  const range = (axis) => extent(paths.flatMap((path) => extent(path.axes[axis]))).map((end, high) => end + (high ? 0.04 : -0.04));
  for (const [view, up, height] of [["From above", 1, 230], ["From the front", 2, 150]]) {
    const { svg, x, y } = plan(place.appendChild(element("div", "")), [range(0), range(up)], height, `${view}, ${metric ? "m" : "unscaled"}`);
    for (const { axes, className, name } of paths) {
      svg.appendChild(line(axes[0], axes[up], x, y, `path ${className}`)).append(shape("title", {}, name));
    }
  }
}
