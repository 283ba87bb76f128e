const OUTCOMES = { usable: "usable", to_review: "to review", lost: "lost" };
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
// A summary may have no such key.
const isMetric = (entry) => entry.metric !== false;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(words, action, className = "") {
  return Object.assign(element("button", className, words), { onclick: action });
}

// A path may break after a slash, and nowhere else.
function fileName(path) {
  return element("span", "", ...path.split(/(?<=\/)/).flatMap((part) => [part, element("wbr", "")]));
}

function findingList(findings, jump) {
  return element("ul", "", ...findings.map((finding) => {
    const span = finding.start_s === null ? "" : `${finding.start_s.toFixed(1)} to ${finding.end_s.toFixed(1)} s `;
    const moment = span && jump ? button(span, () => jump(finding.start_s), "moment") : span;
    return element("li", "", moment, `${finding.message} `, element("span", "faint", `${finding.remedy} (${finding.code})`));
  }));
}

function scoreLine(entry) {
  const parts = Object.entries(entry.score_parts ?? {}).map(([name, factor]) => `${factor.toFixed(2)} ${name}`);
  const { corrected_task: corrected, ...others } = entry.metadata;
  const notes = Object.entries(others).filter(([key]) => !key.endsWith("_frames")).map(([key, value]) => `${key}: ${value}`);
  return element("p", "faint", `Score ${entry.score.toFixed(2)}${parts.length ? ` = ${parts.join(" × ")}` : ""}`,
    element("br", ""), [corrected || entry.tasks[0], ...notes].filter(Boolean).join(" · "));
}
