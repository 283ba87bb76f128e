// The words of a take: its task, and its steps. A step is its first frame and its name, which is empty in a gap.
const stepRows = new Map();
const stepsNow = () => (listOf("subtask_frames").length ? listOf("subtask_frames") : media.given);
const stepAt = (frame) => stepsNow().findLast(([start]) => start <= frame);
const modelOf = (by) => by.split(":").slice(1).join(":");
const taskIsModelled = () => Boolean(modelOf(current.task_by)) && !valueOf(current, "corrected_task");

// The model's captions that nobody has changed or accepted, by their first frames.
function unchecked() {
  const [names, accepted] = [new Map(stepsNow()), new Set(listOf("accepted_frames"))];
  const own = media.modelled.filter(({ first_frame: frame, text }) => names.get(frame) === text && !accepted.has(frame));
  return new Map(own.map((each) => [each.first_frame, each]));
}

function changeSteps(removed, added, words, field) {
  const steps = [...new Map([...stepsNow().filter(([frame]) => frame !== removed), ...added])].sort((a, b) => a[0] - b[0]);
  changeTake({ subtask_frames: steps.length ? steps : [[0, ""]] }, words, field);
}

const acceptSteps = (frames, words) => changeTake({ accepted_frames: ascending([...listOf("accepted_frames"), ...frames]) }, words);
const acceptTask = () => changeTake({ corrected_task: current.tasks[0] }, "the task");

function typeIn(input) {
  video.pause();
  input.focus();
  input.select();
}

// Each is given the frame on the screen. The field has the focus before the next key can come.
const WORD_KEYS = {
  t(frame) {
    const name = new Map(stepsNow()).get(frame);
    if (!name) changeSteps(null, [[frame, "step"]], "a new step", `${address(current)} ${frame}`);
    typeIn(stepRows.get(frame).querySelector("input"));
  },
  e: (frame) => typeIn(stepRows.get(stepAt(frame)?.[0])?.querySelector("input") ?? byId("task")),
  y(frame) {
    const [start, name] = stepAt(frame) ?? [];
    if (unchecked().has(start)) acceptSteps([start], `“${name}” as right`);
    else if (!unchecked().size && taskIsModelled()) acceptTask();
    const rest = [...unchecked().keys()];
    if (rest.length) jump(secondsOf(rest.find((each) => each > frame) ?? rest[0]));
  },
};

// What is being typed stays as it is, unless somebody else has changed it.
function fill(input, stored, shown = stored) {
  if (input !== document.activeElement || input.known !== stored) input.value = shown;
  input.known = stored;
}

function saveAsTyped(input, save) {
  input.oninput = () => save(input.known = input.value.trim());
  input.onblur = finishTyping;
}

function stepRow(frame) {
  const input = Object.assign(element("input", ""), { maxLength: 500, ariaLabel: "The step's name", placeholder: "No step" });
  saveAsTyped(input, (name) => changeSteps(null, [[frame, name]], `the step “${name}”`, `${address(current)} ${frame}`));
  const move = button("Move here", () => changeSteps(frame, [[media.frames[rowNow()], input.known]], "the steps"));
  const origin = element("div", "origin to_review", element("span", ""), button("Accept", () => acceptSteps([frame], `“${input.known}” as right`), "moment"));
  const row = element("div", "step-row", button(at(frame), () => jump(secondsOf(frame)), "moment"), input, move, button("Remove", () => changeSteps(frame, [], "the steps")), origin);
  return Object.assign(row, { frame });
}

// Rows are added and removed one by one, and never the one that is typed in. Its next letters would be shortcuts.
function showSteps() {
  const [steps, modelled] = [new Map(stepsNow()), unchecked()];
  for (const [frame, row] of stepRows) {
    if (!steps.has(frame) && !row.contains(document.activeElement) && stepRows.delete(frame)) row.remove();
  }
  let next = byId("steps").firstChild;
  for (const [frame, name] of steps) {
    while (next && next.frame < frame) next = next.nextSibling;
    if (!stepRows.has(frame)) stepRows.set(frame, byId("steps").insertBefore(stepRow(frame), next));
    const row = stepRows.get(frame);
    fill(row.querySelector("input"), name);
    row.lastChild.hidden = !modelled.has(frame);
    row.lastChild.firstChild.textContent = `Model-labelled by ${modelOf(modelled.get(frame)?.by ?? "")} `;
  }
  const isProposed = media.is_proposed && steps.size && !listOf("subtask_frames").length;
  const heading = isProposed ? ["Proposed steps, not saved yet ", button("Use these", () => changeSteps(null, [], "the steps"))] : ["Steps "];
  if (modelled.size) heading.push(button(`Accept all ${modelled.size}`, () => acceptSteps(modelled.keys(), "the model's steps as right")));
  byId("steps-heading").replaceChildren(...heading);
}

function showWords() {
  const corrected = valueOf(current, "corrected_task") ?? "";
  fill(byId("task"), corrected, corrected || current.tasks[0] || "");
  byId("task-origin").hidden = !taskIsModelled();
  byId("task-origin").firstChild.textContent = `Model-labelled by ${modelOf(current.task_by)} `;
  document.querySelector('[data-key="y"]').hidden = !(media && (unchecked().size || taskIsModelled()));
  if (media) return showSteps();
  stepRows.clear();
  for (const id of ["steps", "steps-heading"]) byId(id).replaceChildren();
}

saveAsTyped(byId("task"), (task) => changeTake({ corrected_task: task }, `the task “${task}”`, `${address(current)} task`));
byId("task-origin").lastChild.onclick = acceptTask;
