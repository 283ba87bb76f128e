const COLOURS = { accepted: "#1a7f4b", flagged: "#e08a00", failed: "#c62828" };
const PLOT = { displayModeBar: false, responsive: true };
const byId = (id) => document.getElementById(id);
// Plotly reads a little HTML in labels.
const plain = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const percent = (share) => `${Math.round(100 * share)}%`;
const codes = (entry) => [...new Set(entry.findings.map((finding) => finding.code))];
// Earlier releases' summaries have no such key.
const isMetric = (entry) => entry.metric !== false;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function findingList(findings, jump) {
  return element("ul", "", ...findings.map((finding) => {
    const span = finding.start_s === null ? "" : `${finding.start_s.toFixed(1)} to ${finding.end_s.toFixed(1)} s `;
    const moment = span && jump ? element("button", "moment", span) : span;
    if (span && jump) moment.onclick = () => jump(finding.start_s);
    return element("li", "", moment, element("b", "", `${finding.code}: `), `${finding.message} `, element("span", "faint", finding.remedy));
  }));
}

function scoreLine(entry) {
  const parts = Object.entries(entry.score_parts ?? {}).map(([name, factor]) => `${factor.toFixed(2)} ${name}`);
  const notes = Object.entries(entry.metadata ?? {}).map(([key, value]) => `${key}: ${value}`);
  return element("p", "faint", `Score ${entry.score.toFixed(2)}${parts.length ? ` = ${parts.join(" × ")}` : ""}`,
    element("br", ""), [...(entry.tasks ?? []).slice(0, 1), ...notes].join(" · "));
}

function drawCurves(place, curves, entry) {
  const posed = curves.places[0].length > 0;
  const speed = isMetric(entry) ? "Speed, m/s" : "Speed, unscaled";
  const rows = [[posed ? "Width, mm" : "Opening", curves.width], [posed ? speed : "Speed", curves.speed], ["Error, mm", [curves.sigma]]]
    .filter(([, lines]) => lines[0].some((value) => value !== null));
  const layout = {
    height: 60 + 115 * rows.length, margin: { l: 58, r: 10, t: 8, b: 38 }, showlegend: false, hovermode: "x", dragmode: false,
    xaxis: { title: { text: "Seconds" }, anchor: `y${rows.length}`, range: [curves.t[0], curves.t.at(-1)] },
    shapes: entry.findings.filter((finding) => finding.start_s !== null).map((finding) => ({
      type: "rect", yref: "paper", y0: 0, y1: 1, x0: finding.start_s - 0.02, x1: finding.end_s + 0.02,
      fillcolor: COLOURS.flagged, opacity: 0.18, line: { width: 0 },
    })),
  };
  const traces = rows.flatMap(([title, lines], row) => {
    layout[`yaxis${row ? row + 1 : ""}`] = { title: { text: title }, rangemode: "tozero", domain: [1 - (row + 0.88) / rows.length, 1 - row / rows.length] };
    return lines.map((y, robot) => ({
      x: curves.t, y, yaxis: `y${row + 1}`, name: `robot${robot}`, mode: "lines",
      fill: title.startsWith("Error") ? "tozeroy" : "none", line: { color: ["#1558b0", "#8e44ad"][robot % 2], width: 1.6 },
    }));
  });
  return Plotly.react(place, traces, layout, PLOT);
}
