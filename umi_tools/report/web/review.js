// A decision never moves on to another take, so a second key or click cannot land on one that nobody has watched.
const GROUPS = { flagged: "Flagged, the worst first", sampled: "Spot checks", accepted: "Accepted, with no need to watch", failed: "Failed" };
const SAID = { kept_frames: "the trim", split_frames: "the split", subtask_frames: "the steps", corrected_task: "the task" };
const KEY_SAYS = { a: { decision: "accept" }, r: { decision: "reject" }, c: { decision: "recovery" }, s: { success: true }, f: { success: false } };
const REFRESH_MS = 10_000;
let takes = [];
let current = null;
const rows = new Map();

const isQueued = (entry) => ["flagged", "sampled"].includes(entry.group);
const awaits = (entry) => isQueued(entry) && !entry.metadata.decision && entry.outcome !== "lost";
const nameOf = (entry) => entry.sources[0].split("/").slice(-2).join("/");
const takeOf = ({ folder, id }) => takes.find((each) => each.folder === folder && each.id === id);
const inWords = (said) => Object.entries(said).map(([key, value]) => SAID[key] ?? { true: "success", false: "failure" }[value] ?? value).join(", ");
const labels = ({ metadata: { decision, success } }) => inWords({ ...decision && { decision }, ...success && { success } });

// Those that await a decision, from here to the end and then any that were skipped.
function upcoming() {
  const place = takes.indexOf(current);
  return [...takes.slice(place + 1), ...takes.slice(0, place)].filter(awaits);
}

function showRow(entry) {
  const why = entry.reasons.join(". ") || OUTCOMES[entry.outcome];
  rows.get(entry).replaceChildren(fileName(`${entry.session}/${nameOf(entry)}`), element("br", ""), element("b", entry.outcome, labels(entry)), element("span", "faint", ` ${why}`));
}

function showList() {
  for (const [group, title] of Object.entries(GROUPS)) {
    const members = takes.filter((entry) => entry.group === group);
    if (members.length) byId("queue").append(element("h2", "", `${title}: ${members.length}`));
    for (const entry of members) {
      rows.set(entry, byId("queue").appendChild(button("", () => show(entry))));
      showRow(entry);
    }
  }
}

function showStanding() {
  const queued = takes.filter(isQueued);
  const left = queued.filter(awaits).length;
  const count = (outcome) => takes.filter((entry) => entry.outcome === outcome).length;
  byId("progress").textContent = `${queued.length - left} of ${queued.length} decided. Of all ${counted(takes.length, "take")}, ${count("usable")} usable, ${count("to_review")} to review, ${count("lost")} lost.`;
  byId("done").hidden = left > 0;
  byId("done").textContent = "The review is finished. The datasets are made again in a moment, or when you stop umi review. Any take in the list can still be watched and changed.";
  for (const [key, said] of Object.entries(KEY_SAYS)) {
    const control = document.querySelector(`[data-key="${key}"]`);
    control.disabled = current.status === "failed";
    control.ariaPressed = Object.entries(said).every(([name, value]) => current.metadata[name] === String(value));
  }
  document.querySelector('[data-key="n"]').disabled = !upcoming().length;
}

function show(entry) {
  if (!entry || entry === current) return;
  document.activeElement?.blur();  // Text that is being typed is saved to the take that it was typed for.
  rows.get(current)?.classList.remove("current");
  current = entry;
  const row = rows.get(entry);
  row.classList.add("current");
  byId("queue").scrollTop = row.offsetTop - byId("queue").clientHeight / 2;
  scrollTo(0, 0);
  byId("name").replaceChildren(fileName(`${entry.session}: ${entry.sources.join(", ")}`));
  byId("words").replaceChildren(findingList(entry.findings, jump), scoreLine(entry));
  startPlayer();
  showStanding();
  showEdits();
}

function note({ outcome, reasons, metadata, ...which }) {
  const entry = Object.assign(takeOf(which), { outcome, reasons, metadata });
  showRow(entry);
  showStanding();
  if (entry === current) {
    byId("words").lastChild.replaceWith(scoreLine(entry));
    showEdits();
  }
  return entry;
}

// The page shows a decision only once the server has stored it.
function say(entry, what) {
  inTurn(async () => {
    const answer = await ask(`/${entry.folder}/decide`, { id: entry.id, ...what() });
    return `Saved ${inWords(answer.said)} for ${nameOf(note(answer))}.`;
  }, nameOf(entry));
}

async function undo() {
  const answer = await ask("/undo", {});
  if (!answer.id) return "There is nothing of yours to undo.";
  show(note(answer));
  return `Undid ${inWords(answer.said)} for ${nameOf(current)}.`;
}

const step = (count) => media && goToRow(rowNow() + count);
const OTHER_KEYS = {
  u: () => inTurn(undo, "Undo"),
  n: () => show(upcoming()[0]),
  arrowup: () => show(takes[takes.indexOf(current) - 1]),
  arrowdown: () => show(takes[takes.indexOf(current) + 1]),
  arrowleft: () => step(-Math.round(media?.fps / 2)),
  arrowright: () => step(Math.round(media?.fps / 2)),
  ",": () => step(-1),
  ".": () => step(1),
  " ": () => (video.paused ? video.play().catch(() => {}) : video.pause()),
};

function press(key) {
  if (key in OTHER_KEYS) OTHER_KEYS[key]();
  else if (key in EDIT_KEYS) pressEditKey(key);
  else if (current.status !== "failed") say(current, () => KEY_SAYS[key]);
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input")) return key === "enter" && event.target.blur();
  // Some keyboards need AltGr, which comes as Ctrl and Alt, for a bracket.
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(key);
  if (!current || isShortcut || ![KEY_SAYS, EDIT_KEYS, OTHER_KEYS].some((keys) => Object.hasOwn(keys, key))) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow") || ",.".includes(key)) press(key);
}, true);

for (const control of document.querySelectorAll("[data-key]")) {
  control.onclick = (event) => {
    if (event.detail) control.blur();  // So that Enter does not press it again.
    if (current && event.detail < 2) press(control.dataset.key);
  };
}

// What other tabs have decided.
async function refresh() {
  const before = saving;
  const state = await ask("/state").catch(() => null);
  if (!state || unanswered || saving !== before) return;
  const known = new Map(takes.map((entry) => [address(entry), JSON.stringify(entry.metadata)]));
  state.takes.filter((entry) => known.has(address(entry)) && known.get(address(entry)) !== JSON.stringify(entry.metadata)).forEach(note);
}

ask("/state").then((state) => {
  takes = state.takes;
  byId("left-out").append(...state.left_out.map((words) => element("p", "", `Left out: ${words}`)));
  if (!takes.length) return byId("name").append("There are no takes.");
  showList();
  show(takes.find(awaits) ?? takes[0]);
  followVideo();
  setInterval(refresh, REFRESH_MS);
  addEventListener("focus", refresh);
}).catch((error) => { byId("error").textContent = error.message; });
