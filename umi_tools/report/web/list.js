// The list of takes: filtered, and a page at a time.
const GROUPS = { flagged: "Flagged, the worst first", sampled: "Spot checks", accepted: "Accepted, with no need to watch", failed: "Failed" };
const PAGE = 100;
const FACETS = {
  finding: (entry) => entry.findings.map(({ code }) => code),
  operator: (entry) => [entry.metadata.operator],
  scene: (entry) => [entry.metadata.scene],
};
const rows = new Map();
let listed = [];
let pageStart = 0;

const labels = ({ metadata: { decision, success } }) => [decision, { true: "success", false: "failure" }[success]].filter(Boolean).join(", ");
const searchable = (entry) => (entry.text ??= [entry.session, entry.sources, entry.tasks, entry.words, entry.reasons, OUTCOMES[entry.outcome], FACETS.finding(entry), Object.values(entry.metadata)].join(" ").toLowerCase());

function showRow(entry) {
  const why = entry.reasons.map((words) => words.replace(/\.$/, "")).join(". ") || OUTCOMES[entry.outcome];
  const kept = entry.episodes ? `${counted(entry.episodes, "episode")}, ${entry.kept_s.toFixed(1)} s` : "Not exported";
  rows.get(entry)?.replaceChildren(fileName(`${entry.session}/${nameOf(entry)}`), element("br", ""), element("b", entry.outcome, labels(entry)), element("span", "faint", ` ${why}. ${kept}`));
}

function showPage(start) {
  pageStart = start;
  rows.clear();
  byId("queue").replaceChildren();
  listed.slice(start, start + PAGE).forEach((entry, index, page) => {
    const count = () => listed.filter(({ group }) => group === entry.group).length;
    if (entry.group !== page[index - 1]?.group) byId("queue").append(element("h2", "", `${GROUPS[entry.group]}: ${count()}`));
    rows.set(entry, byId("queue").appendChild(button("", () => show(entry), entry === current ? "current" : "")));
    showRow(entry);
  });
  byId("paging").hidden = listed.length <= PAGE;
  byId("earlier").disabled = !start;
  byId("later").disabled = start + PAGE >= listed.length;
  byId("place").textContent = `${start + 1} to ${Math.min(start + PAGE, listed.length)} of ${listed.length}`;
}

function markCurrent() {
  const place = listed.indexOf(current);
  if (place >= 0 && !rows.has(current)) showPage(place - place % PAGE);
  rows.forEach((row, entry) => row.classList.toggle("current", entry === current));
  if (place >= 0) byId("queue").scrollTop = rows.get(current).offsetTop - byId("queue").clientHeight / 2;
}

const decidable = () => listed.filter((entry) => entry.status !== "failed");

function filterList() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.entries(FACETS).map(([id, values]) => [byId(id).value, values]).filter(([value]) => value);
  listed = takes.filter((entry) => chosen.every(([value, values]) => values(entry).includes(value)) && words.every((word) => searchable(entry).includes(word)));
  const count = decidable().length;
  byId("all").hidden = !count || !(words.length || chosen.length);
  byId("accept-all").textContent = `Accept these ${count}`;
  byId("reject-all").textContent = `Reject these ${count}`;
  showPage(0);
  if (current) showStanding();
}

function startList() {
  for (const [id, values] of Object.entries(FACETS)) {
    const known = [...new Set(takes.flatMap(values))].filter(Boolean).sort();
    byId(id).append(...known.map((value) => new Option(value, value)));
    byId(id).hidden = !known.length;
    byId(id).onchange = filterList;
  }
  for (const decision of ["accept", "reject"]) {
    byId(`${decision}-all`).onclick = () => say(decidable(), { decision }, `${decision} for ${counted(decidable().length, "take")}`);
  }
  byId("search").oninput = filterList;
  byId("earlier").onclick = () => showPage(pageStart - PAGE);
  byId("later").onclick = () => showPage(pageStart + PAGE);
  filterList();
}
