const { summary, portraits, workspace } = JSON.parse(byId("data").textContent);
// `umi review` rewrites this part after each decision.
const verdict = JSON.parse(byId("verdict-data").textContent);
const entries = summary.episodes.map((entry) => ({ ...entry, ...verdict.takes[entry.id] })).sort((a, b) => a.score - b.score);
const { insights } = verdict;
const PAGE = 50;
const MOST_PATHS = 200;
const duration = (seconds) => (seconds < 600 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${(seconds / 60).toFixed(0)} min`);

function reasonList(reasons) {
  const item = ({ words, takes, seconds, remedy }) => element("li", "", element("b", "", `${words}: ${counted(takes, "take")}${seconds ? `, ${duration(seconds)}` : ""}. `), element("span", "faint remedy", remedy));
  return element("ul", "", ...reasons.map(item));
}

function showVerdict() {
  const { counts, reasons } = verdict;
  const total = counts.usable + counts.to_review + counts.lost;
  byId("verdict").textContent = `${counts.usable} of ${counted(total, "take")} ${counts.usable === 1 ? "is" : "are"} usable`;
  byId("outline").append(element("b", "usable", `${duration(verdict.usable_s)} usable`), ` of ${duration(verdict.filmed_s)} filmed · `,
    element("b", "to_review", `${counts.to_review} to review`), " · ", element("b", "lost", `${counts.lost} lost`));
  const footage = ([, own]) => own.reduce((sum, { seconds }) => sum + seconds, 0);
  const losses = [["Why takes were lost", reasons.lost], ["What was cut from the others", reasons.cut ?? []]];
  for (const [title, own] of losses.sort((a, b) => footage(b) - footage(a))) {
    if (own.length) byId("reasons").append(element("h2", "lost", title), reasonList(own));
  }
  if (counts.to_review) {
    byId("reasons").append(element("h2", "to_review", "Why takes await review"), reasonList(reasons.to_review),
      element("div", "faint", "Run ", element("code", "", "umi review"), " to accept or reject them."));
  }
  const named = (finding) => ({ ...finding, message: `${finding.source ? `${finding.source}: ` : ""}${finding.message}` });
  byId("remarks").append(findingList(summary.findings.map(named)));
}

function drawCoverage() {
  const grid = insights.coverage?.grasps;
  if (!grid) return byId("advice").append("No take that is kept has a grasp in a frame that the takes share. Film a mapping clip that shows the table tag.");
  const letters = grid.next_places.map((_, index) => "ABC"[index]);
  byId("advice").append(`Put the object at ${letters.join(", ")}, where no take grasps yet. Numbers count the takes that grasp there.`);
  const ranges = [grid.x, grid.y].map((centres, axis) => {
    const reach = extent([...centres, ...grid.next_places.map((place) => place[axis])]);
    const pictured = workspace ? [workspace.low[axis], workspace.high[axis]] : [];
    return extent([reach[0] - grid.zone, reach[1] + grid.zone, ...pictured]);
  });
  const origin = entries.some((entry) => entry.world === "table_tag") ? "the table tag" : "the origin";
  const { svg, x, y, perMetre } = plan(byId("coverage"), ranges, innerWidth < 800 ? 210 : 330, `From above, in metres from ${origin}`);
  if (workspace) {
    const { low, high, picture } = workspace;
    const size = { width: perMetre * (high[0] - low[0]), height: perMetre * (high[1] - low[1]) };
    svg.append(shape("image", { href: `data:image/jpeg;base64,${picture}`, x: x(low[0]), y: y(high[1]), ...size }));
  }
  const side = perMetre * grid.zone;
  const mark = (across, up, words, className) => {
    const outline = className === "wanted" ? shape("circle", { r: Math.max(side / 2 - 2, 8) }) : shape("rect", { x: -side / 2 + 1, y: -side / 2 + 1, width: side - 2, height: side - 2 });
    return shape("g", { class: className, transform: `translate(${x(across)} ${y(up)})` }, outline, caption(0, 5, words, "middle"));
  };
  grid.counts.forEach((row, j) => row.forEach((count, i) => count && svg.append(mark(grid.x[i], grid.y[j], count, "zone"))));
  svg.append(...grid.next_places.map(([across, up], index) => mark(across, up, letters[index], "wanted")));
}

function pathsOf(entry, className) {
  const tools = (portraits[entry.id]?.places ?? []).filter((axes) => axes[0]?.length);
  return tools.map((axes, robot) => ({ axes, className: className ?? `robot${robot % 2}`, name: entry.sources[0] }));
}

function drawEveryPath() {
  const posed = entries.filter((entry) => entry.status !== "failed" && pathsOf(entry).length);
  if (!posed.length) return byId("paths").append("There are no poses.");
  // Unscaled paths do not share axes with paths in metres.
  const metric = posed.some(isMetric);
  const alike = posed.filter((entry) => isMetric(entry) === metric);
  const shown = alike.filter((_, index) => index % Math.ceil(alike.length / MOST_PATHS) === 0);
  drawPaths(byId("paths"), shown.flatMap((entry) => pathsOf(entry, entry.outcome)), metric);
  const key = Object.entries(OUTCOMES).map(([outcome, words]) => element("b", outcome, `${words}\u2003`));
  byId("paths").append(element("div", "faint", ...key, shown.length < posed.length ? `${shown.length} of ${posed.length} are drawn.` : ""));
}

function showInsights() {
  const lines = [];
  const tenth = (figures) => `scores ${figures.median_score.toFixed(2)} and takes ${figures.median_seconds.toFixed(1)} s`;
  for (const [kind, grid] of Object.entries(insights.coverage ?? {})) {
    if (grid) lines.push(`The ${kind} reach ${percent(grid.covered)} of the ${Math.round(100 * grid.zone)} cm squares in the rectangle around them.`);
  }
  if (insights.start_spread_m != null) lines.push(`Starts are spread by ${(100 * insights.start_spread_m).toFixed(1)} cm about their middle.${insights.start_spread_m < 0.03 ? " Start from more places." : ""}`);
  if (insights.brightness_range) {
    const [low, high] = insights.brightness_range;
    lines.push(`Leaving out the darkest and the brightest tenth, the takes' brightness runs from ${percent(low)} to ${percent(high)}.${high - low < 0.05 ? " Film in other light too." : ""}`);
  }
  if (insights.best_tenth) lines.push(`The best tenth ${tenth(insights.best_tenth)}; the worst tenth ${tenth(insights.worst_tenth)}.`);
  const pairs = insights.near_duplicates ?? [];
  if (pairs.length) lines.push(`Paths within 8 mm of each other, in ${counted(pairs.length, "pair")}: ${pairs.slice(0, 5).map((pair) => pair.join(" and ")).join("; ")}.`);
  for (const [name, figures] of Object.entries(insights.operators ?? {})) {
    const passing = figures.pass_rate === null ? "all await review" : `${percent(figures.pass_rate)} of those decided are usable`;
    lines.push(`${name}: ${counted(figures.episodes, "take")}, and ${passing}.`);
  }
  lines.push(...insights.operator_differences ?? [], ...insights.fatigue ?? []);
  byId("insights").append(...lines.map((words) => element("li", "", words)));
}

function drawTake(entry, details) {
  const portrait = portraits[entry.id];
  const words = element("div", "", scoreLine(entry), findingList(entry.findings));
  const [curves, path] = ["curves", "own-path"].map((name) => element("div", name));
  const strip = portrait?.strip && Object.assign(element("img", ""), { src: `data:image/jpeg;base64,${portrait.strip}`, alt: "Frames from start to end", width: 560 });
  words.prepend(strip || element("p", "faint", "It has no pictures."));
  words.append(curves);
  details.append(element("div", "pair", words, path));
  if (portrait?.t) drawCurves(curves, portrait, entry);
  if (pathsOf(entry).length) drawPaths(path, pathsOf(entry), isMetric(entry));
  else path.append(element("p", "faint", "No path was found."));
}

// A take is drawn when it is opened, which keeps a page of a thousand quick.
function takeRow(entry) {
  const cells = [fileName(entry.sources.join(", ")), element("b", entry.outcome, OUTCOMES[entry.outcome]), entry.score.toFixed(2), `${entry.kept_s.toFixed(1)} s`, entry.reasons.join(". ")];
  const details = element("details", "", element("summary", "", ...cells.map((cell) => element("span", "", cell))));
  details.addEventListener("toggle", () => drawTake(entry, details), { once: true });
  return details;
}

function showTakes(afresh) {
  const wanted = byId("search").value.toLowerCase();
  const list = byId("episodes");
  const words = (entry) => [entry.sources, OUTCOMES[entry.outcome], entry.reasons, entry.findings.map((each) => each.code), entry.tasks, Object.values(entry.metadata)];
  const matching = entries.filter((entry) => words(entry).join().toLowerCase().includes(wanted));
  if (afresh) list.replaceChildren();
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(takeRow));
  byId("more").hidden = list.children.length === matching.length;
}

showVerdict();
showInsights();
showTakes(true);
drawCoverage();
drawEveryPath();
byId("episodes").firstChild?.setAttribute("open", "");
byId("search").oninput = () => showTakes(true);
byId("more").onclick = () => showTakes(false);
