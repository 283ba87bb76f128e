// A decision never moves on to another take, so a second key or click cannot land on one that nobody has watched.
const KEY_SAYS = { a: { decision: "accept" }, r: { decision: "reject" }, c: { decision: "recovery" }, s: { success: true }, f: { success: false } };
const SAID = { kept_frames: "the trim", split_frames: "the split", subtask_frames: "the steps", accepted_frames: "accepting the model's steps", corrected_task: "the task" };
const REFRESH_MS = 5000;
const byAddress = new Map();
let takes = [];
let current = null;

const isQueued = (entry) => ["flagged", "sampled"].includes(entry.group);
// One that umi holds back, such as a copy, comes into the dataset if it is accepted.
const awaits = (entry) => isQueued(entry) && !entry.metadata.decision && entry.loss !== "unsuccessful";
const nameOf = (entry) => (entry.sources[0] ?? entry.id).split("/").slice(-2).join("/");
const inWords = (said) => Object.entries(said).map(([key, value]) => SAID[key] ?? { true: "success", false: "failure" }[value] ?? value).join(", ");

// Those in the list that await a decision, from here to the end and then any that were skipped.
function upcoming() {
  const place = listed.indexOf(current);
  return [...listed.slice(place + 1), ...listed.slice(0, Math.max(place, 0))].filter(awaits);
}

function showStanding() {
  const queued = takes.filter(isQueued);
  const left = queued.filter(awaits).length;
  const count = (outcome) => takes.reduce((sum, entry) => sum + entry.parts * (!outcome || entry.outcome === outcome), 0);
  byId("progress").textContent = `${queued.length - left} of ${queued.length} decided. Of all ${counted(count(), "take")}, ${count("usable")} usable, ${count("to_review")} to review, ${count("lost")} lost.`;
  byId("done").hidden = left > 0;
  for (const [key, said] of Object.entries(KEY_SAYS)) {
    const control = document.querySelector(`[data-key="${key}"]`);
    control.disabled = current.status === "failed";
    control.ariaPressed = Object.entries(said).every(([name, value]) => valueOf(current, name) === value);
  }
  document.querySelector('[data-key="n"]').disabled = !upcoming().length;
}

function show(entry) {
  if (!entry || entry === current) return;
  document.activeElement?.blur();
  current = entry;
  sessionStorage.current = address(entry);
  markCurrent();
  scrollTo(0, 0);
  byId("name").replaceChildren(fileName(`${entry.session}: ${entry.sources.join(", ")}`));
  startPlayer();
  showStanding();
}

// Takes in what the server says has changed, whoever changed it.
function takeNews(news, redraw = false) {
  for (const fresh of news) {
    const entry = byAddress.get(address(fresh));
    version = Math.max(version, fresh.version);
    if (!entry || entry.version >= fresh.version) continue;
    showRow(Object.assign(entry, fresh, { text: null }));
    redraw ||= entry === current;
  }
  if (redraw) showEdits();
  showStanding();
}

function undo() {
  finishTyping();
  saving = saving.then(async () => {
    if (outbox.length) return tell("Nothing is undone while a change is not saved.");
    byId("saved").textContent = "Undoing…";
    const { undone, takes: news } = await ask("/undo", {});
    takeNews(news);
    if (undone.length === 1) show(byAddress.get(address(undone[0])));
    const whose = undone.length === 1 ? nameOf(current) : counted(undone.length, "take");
    lastSaved = undone.length ? `Undid ${inWords(undone[0].said)} for ${whose}.` : "There is nothing of yours to undo.";
  }).catch((error) => tell(`Not undone: ${error.message}`)).then(showSaving);
}

const step = (count) => media && goToRow(rowNow() + count);
const OTHER_KEYS = {
  u: undo,
  n: () => show(upcoming()[0]),
  "/": () => byId("search").focus(),
  arrowup: () => show(listed[listed.indexOf(current) - 1]),
  arrowdown: () => show(listed[listed.indexOf(current) + 1]),
  arrowleft: () => step(-Math.round(media?.fps / 2)),
  arrowright: () => step(Math.round(media?.fps / 2)),
  ",": () => step(-1),
  ".": () => step(1),
  " ": () => (video.paused ? video.play().catch(() => {}) : video.pause()),
};
const EDIT_KEYS = { ...CUT_KEYS, ...WORD_KEYS };

function press(key) {
  const isOpen = current.status !== "failed";
  if (key in OTHER_KEYS) return OTHER_KEYS[key]();
  if (key in KEY_SAYS && isOpen) {
    say([current], KEY_SAYS[key], `${inWords(KEY_SAYS[key])} for ${nameOf(current)}`);
    return showStanding();
  }
  if (media && isOpen) return EDIT_KEYS[key](media.frames[rowNow()]);
  if ("te".includes(key)) byId("no-field").focus();  // The name that follows must not be taken for shortcuts.
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select")) return ["enter", "escape"].includes(key) && !event.isComposing && event.target.blur();
  // Some keyboards need Option or AltGr, which comes as Ctrl and Alt, for a bracket.
  const isShortcut = event.metaKey || ("[]".includes(key) ? event.ctrlKey && !event.altKey : event.ctrlKey || event.altKey);
  if (!current || isShortcut || ![KEY_SAYS, EDIT_KEYS, OTHER_KEYS].some((keys) => Object.hasOwn(keys, key))) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow") || ",.".includes(key)) press(key);
}, true);

// The second click of a double one would land on the same button, or on whichever has taken its place.
for (const kind of ["mousedown", "click"]) {
  document.addEventListener(kind, (event) => {
    const control = event.target.closest("button");
    if (control && event.detail > 1) {
      event.preventDefault();
      event.stopPropagation();
    } else if (control && event.detail && kind === "click") control.blur();  // So that Enter does not press it again.
  }, true);
}

for (const control of document.querySelectorAll("[data-key]")) control.onclick = () => current && press(control.dataset.key);

const refresh = () => ask("/news").then((answer) => takeNews(answer.takes), () => {});

ask("/state").then((state) => {
  takes = state.takes;
  byId("left-out").append(...state.left_out.map((words) => element("p", "", `Left out: ${words}`)));
  if (!takes.length) return byId("name").append("There are no takes.");
  for (const entry of takes) {
    byAddress.set(address(entry), entry);
    version = Math.max(version, entry.version);
  }
  startList();
  show(byAddress.get(sessionStorage.current) ?? takes.find(awaits) ?? takes[0]);
  flush();
  followVideo();
  setInterval(refresh, REFRESH_MS);
  addEventListener("focus", refresh);
}).catch((error) => { byId("error").textContent = error.message; });
