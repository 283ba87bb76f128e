const { summary, portraits } = JSON.parse(byId("data").textContent);
const entries = summary.episodes.toSorted((a, b) => a.score - b.score);
const insights = summary.insights ?? {};
const PAGE = 50, MOST_PATHS = 200;
const keptSeconds = (entry) => entry.segments.reduce((sum, segment) => sum + segment.end_s - segment.start_s, 0);

function showVerdict() {
  const kept = entries.filter((entry) => entry.segments.length), seconds = kept.reduce((sum, entry) => sum + keptSeconds(entry), 0);
  byId("verdict").textContent = `Kept ${kept.length} of ${entries.length} demonstrations, ${seconds < 600 ? `${seconds.toFixed(0)} s` : `${(seconds / 60).toFixed(0)} min`}`;
  const statuses = Object.keys(COLOURS).map((status) => element("b", status, `${entries.filter((entry) => entry.status === status).length} ${status}\u2003`));
  const counts = {};
  for (const code of entries.flatMap(codes)) counts[code] = (counts[code] ?? 0) + 1;
  const reasons = Object.entries(counts).sort((a, b) => b[1] - a[1]).map(([code, count]) => `${code} (${count})`).join(", ");
  const ofSession = summary.findings.slice(0, PAGE).map((finding) => ({ ...finding, message: `${finding.source ? `${finding.source}: ` : ""}${finding.message}` }));
  byId("outline").append(...statuses, element("div", "", reasons && `Findings: ${reasons}.`), findingList(ofSession));
}

function drawPaths() {
  const posed = entries.filter((entry) => portraits[entry.id]?.places[0].length);
  if (!posed.length) return byId("paths").append("There are no poses.");
  // Unscaled paths do not share axes with paths in metres.
  const metric = posed.some(isMetric);
  const alike = posed.filter((entry) => isMetric(entry) === metric);
  const shown = alike.filter((_, index) => index % Math.ceil(alike.length / MOST_PATHS) === 0);
  const traces = Object.entries(COLOURS).map(([status, color]) => {
    const lines = shown.filter((entry) => entry.status === status).flatMap((entry) => portraits[entry.id].places.map((axes) => [entry, axes]));
    const [x, y, z] = [0, 1, 2].map((axis) => lines.flatMap(([, axes]) => [...axes[axis], null]));
    const text = lines.flatMap(([entry, axes]) => Array(axes[0].length + 1).fill(plain(entry.sources[0])));
    return { type: "scatter3d", mode: "lines", name: status, x, y, z, text, hoverinfo: "text", line: { color, width: 3 } };
  }).filter((trace) => trace.x.length);
  const axes = Object.fromEntries([..."xyz"].map((axis) => [`${axis}axis`, { title: { text: `${axis}, ${metric ? "m" : "unscaled"}` }, nticks: 6 }]));
  const scene = { aspectmode: "data", camera: { eye: { x: 1.3, y: -2.4, z: 1.4 } }, ...axes };
  Plotly.newPlot("paths", traces, { height: 380, margin: { l: 0, r: 0, t: 0, b: 0 }, legend: { x: 0, y: 1 }, scene }, PLOT);
  if (shown.length < posed.length) byId("paths").after(element("div", "faint", `${shown.length} of ${posed.length} are drawn.`));
}

function drawCoverage() {
  const kinds = Object.entries(insights.coverage ?? {}).filter(([, grid]) => grid);
  if (!kinds.length) return byId("coverage").append("There are no grasps in a frame that the demonstrations share.");
  for (const [kind, grid] of kinds) {
    const place = byId("coverage").appendChild(element("div", ""));
    const trace = { type: "heatmap", x0: grid.x[0], dx: grid.zone, y0: grid.y[0], dy: grid.zone, z: grid.counts, zmin: 0, xgap: 2, ygap: 2, texttemplate: "%{z}", showscale: false, colorscale: [[0, "#f1f3f6"], [1, "#1558b0"]] };
    const title = { text: `${kind[0].toUpperCase()}${kind.slice(1)}, seen from above (m)`, font: { size: 13 } };
    Plotly.newPlot(place, [trace], { height: 190, margin: { l: 50, r: 5, t: 28, b: 25 }, title, xaxis: { showgrid: false, zeroline: false }, yaxis: { showgrid: false, zeroline: false } }, PLOT);
  }
}

function showInsights() {
  const lines = [], tenth = (figures) => `scores ${figures.median_score.toFixed(2)} and takes ${figures.median_seconds.toFixed(1)} s`;
  for (const [kind, grid] of Object.entries(insights.coverage ?? {})) {
    if (grid) lines.push(`The ${kind} reach ${percent(grid.covered)} of their area's zones.${grid.film_next.length ? ` Film next near: ${grid.film_next.join("; ")}.` : ""}`);
  }
  if (insights.start_spread_m != null) lines.push(`Starts are spread by ${(100 * insights.start_spread_m).toFixed(1)} cm.${insights.start_spread_m < 0.03 ? " Start from more places." : ""}`);
  if (insights.brightness_range) {
    const [low, high] = insights.brightness_range;
    lines.push(`Brightness runs from ${percent(low)} to ${percent(high)}.${high - low < 0.05 ? " Film in other light too." : ""}`);
  }
  if (insights.best_tenth) lines.push(`The best tenth ${tenth(insights.best_tenth)}; the worst tenth ${tenth(insights.worst_tenth)}.`);
  const pairs = insights.near_duplicates ?? [];
  if (pairs.length) lines.push(`${pairs.length} pair(s) are near-duplicates: ${pairs.slice(0, 5).map((pair) => pair.join(" and ")).join("; ")}.`);
  for (const [name, figures] of Object.entries(insights.operators ?? {})) {
    lines.push(`${name}: ${figures.episodes} demonstrations, ${percent(figures.pass_rate)} accepted, usually in ${figures.median_seconds.toFixed(1)} s.`);
  }
  lines.push(...insights.operator_differences ?? [], ...insights.fatigue ?? []);
  byId("insights").append(...lines.map((line) => element("li", "", line)));
}

// A demonstration is drawn when it is opened, which keeps a page of a thousand quick.
function episode(entry) {
  const cells = [entry.sources.join(", "), element("b", entry.status, entry.status), entry.score.toFixed(2), `${keptSeconds(entry).toFixed(1)} s`, codes(entry).join(", ")];
  const details = element("details", "", element("summary", "", ...cells.map((cell) => element("span", "", cell))));
  details.addEventListener("toggle", () => {
    const portrait = portraits[entry.id], words = element("div", "", scoreLine(entry), findingList(entry.findings)), plot = element("div", "curves");
    if (portrait?.strip) words.prepend(Object.assign(element("img", ""), { src: `data:image/jpeg;base64,${portrait.strip}`, alt: "Frames from start to end", width: 560 }));
    details.append(element("div", "pair", words, plot));
    if (portrait) drawCurves(plot, portrait, entry);
  }, { once: true });
  return details;
}

function showEpisodes(afresh) {
  const wanted = byId("search").value.toLowerCase(), list = byId("episodes");
  const matching = entries.filter((entry) => [entry.sources, entry.status, codes(entry), entry.tasks, Object.values(entry.metadata ?? {})].join().toLowerCase().includes(wanted));
  if (afresh) list.replaceChildren();
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(episode));
  byId("more").hidden = list.children.length === matching.length;
}

showVerdict();
showInsights();
showEpisodes(true);
byId("episodes").firstChild?.setAttribute("open", "");
byId("search").oninput = () => showEpisodes(true);
byId("more").onclick = () => showEpisodes(false);
setTimeout(() => { drawCoverage(); drawPaths(); });
