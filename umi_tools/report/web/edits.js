// Trims, splits and steps. Each is stored as numbers of the footage's frames.
const edit = (entry, key) => JSON.parse(entry.metadata[key] ?? "[]");
const inOrder = (steps) => [...new Map(steps)].sort((a, b) => a[0] - b[0]);
const at = (frame) => `${secondsOf(frame).toFixed(1)} s`;

// The change is worked out when its turn comes, so that quick edits build on each other.
function changeEdit(key, change) {
  const entry = current;
  say(entry, () => ({ [key]: change(edit(entry, key)) }));
}

// Until steps have been saved, the proposed ones are there to adjust.
function changeSteps(change) {
  const { proposed } = media;
  changeEdit("subtask_frames", (steps) => inOrder(change(steps.length ? steps : proposed)));
}

// Each is given the frame on the screen, and the first and the last.
const EDIT_KEYS = {
  "[": (frame, ends) => changeEdit("kept_frames", (kept) => [frame, kept[1] > frame ? kept[1] : ends[1]]),
  "]": (frame, ends) => changeEdit("kept_frames", (kept) => [kept[0] < frame ? kept[0] : ends[0], frame]),
  x: (frame) => changeEdit("split_frames", (splits) => [...new Set([...splits, frame])].sort((a, b) => a - b)),
  t: (frame) => changeSteps((steps) => [[frame, "step"], ...steps]),
};

function pressEditKey(key) {
  if (media && current.status !== "failed") EDIT_KEYS[key](media.frames[rowNow()], [media.frames[0], media.frames.at(-1)]);
}

function drawEdits({ svg, x, bottom, width }) {
  const place = (frame) => x(secondsOf(frame));
  const [first, last] = edit(current, "kept_frames");
  if (last) svg.append(band(MARGIN.left, place(first), bottom, "trimmed"), band(place(last), width - MARGIN.right, bottom, "trimmed"));
  for (const [frame] of edit(current, "subtask_frames")) svg.append(band(place(frame), 0, bottom, "step"));
  for (const frame of edit(current, "split_frames")) svg.append(band(place(frame), 0, bottom, "split"));
}

function stepRow([frame, name]) {
  const others = (steps) => steps.filter(([start]) => start !== frame);
  const input = Object.assign(element("input", ""), { value: name, maxLength: 500, ariaLabel: "The step's name" });
  input.onchange = () => changeSteps((steps) => [...others(steps), [frame, input.value]]);
  const move = () => {
    const now = media.frames[rowNow()];
    changeSteps((steps) => [...others(steps), [now, input.value]]);
  };
  return element("div", "step-row", button(at(frame), () => jump(secondsOf(frame)), "moment"), input, button("Move here", move), button("Remove", () => changeSteps(others)));
}

function showSteps() {
  const saved = edit(current, "subtask_frames");
  const steps = saved.length ? saved : media.proposed ?? [];
  const list = byId("steps");
  const heading = saved.length ? ["Steps"] : ["Proposed steps, not saved yet ", button("Use these", () => changeSteps((each) => each))];
  // Where only names have changed the rows stay, so that typing goes on undisturbed.
  const layout = `${address(current)} ${steps.map(([frame]) => frame)}`;
  if (list.dataset.layout !== layout) list.replaceChildren(element("div", ""), ...steps.map(stepRow));
  list.dataset.layout = layout;
  list.firstChild.replaceChildren(...steps.length ? heading : []);
  list.querySelectorAll("input").forEach((input, index) => {
    if (input !== document.activeElement) input.value = steps[index][1];
  });
}

function showEdits() {
  byId("edits").disabled = !media || current.status === "failed";
  if (document.activeElement !== byId("task")) byId("task").value = current.metadata.corrected_task || current.tasks[0] || "";
  byId("cuts").replaceChildren();
  byId("steps").hidden = !media;
  if (!media) return;
  const [first, last] = edit(current, "kept_frames");
  if (last) byId("cuts").append(button(`Kept from ${at(first)} to ${at(last)} ×`, () => changeEdit("kept_frames", () => [])));
  for (const frame of edit(current, "split_frames")) {
    byId("cuts").append(button(`Split at ${at(frame)} ×`, () => changeEdit("split_frames", (splits) => splits.filter((each) => each !== frame))));
  }
  showSteps();
  drawPlot();
}

byId("task").onchange = () => {
  const task = byId("task").value;
  say(current, () => ({ corrected_task: task }));
};
