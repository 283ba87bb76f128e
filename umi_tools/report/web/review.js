const video = byId("video"), MARGIN = { left: 58, right: 10 };
let queue = [], current = 0, curves = null, working = Promise.resolve();
const decidedIn = [];  // The folders of this page's decisions, for undoing them in order.

async function ask(address, body) {
  const response = await fetch(address, body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response.json();
}

function label(entry, index) {
  const { decision, success } = entry.metadata;
  const said = [decision, success && (success === "true" ? "success" : "failure")].filter(Boolean).join(", ");
  const button = element("button", index === current ? "current" : "", entry.sources[0].split("/").slice(-2).join("/"), element("br", ""),
    element("span", "faint", `${entry.score.toFixed(2)} ${entry.sampled ? "spot check" : codes(entry).join(", ")} `), element("b", decision ?? "", said));
  button.onclick = () => show(index);
  return button;
}

function showWords() {
  const entry = queue[current];
  byId("progress").textContent = `${queue.filter((each) => each.metadata.decision).length} of ${queue.length} decided`;
  byId("queue").replaceChildren(...queue.map(label));
  byId("queue").children[current].scrollIntoView({ block: "nearest" });
  byId("name").textContent = `${entry.session}: ${entry.sources.join(", ")}`;
  byId("words").replaceChildren(findingList(entry.findings, jump), scoreLine(entry));
}

async function show(index) {
  current = Math.min(Math.max(index, 0), queue.length - 1);
  const entry = queue[current], address = `/${entry.folder}/${encodeURIComponent(entry.id)}`;
  showWords();
  curves = null;
  video.removeAttribute("src");
  video.load();
  Plotly.purge("curves");
  const found = await ask(`${address}.json`).catch((error) => error);
  if (entry !== queue[current]) return;
  const leftOut = "The last run left it out of the dataset. To watch it, accept it and run umi process again.";
  byId("error").textContent = found instanceof Error ? (entry.segments.length ? found.message : leftOut) : "";
  if (found instanceof Error) return;
  curves = found;
  drawCurves("curves", curves, entry);
  video.hidden = !curves.has_video;
  if (curves.has_video) {
    video.src = `${address}.mp4`;
    video.play().catch(() => {});  // A browser may wait for a key to be pressed.
  }
}

function jump(seconds) {
  if (!curves) return;
  const frame = curves.frame_times.findIndex((time) => time >= seconds - 1e-3);
  video.currentTime = ((frame < 0 ? curves.frame_times.length - 1 : frame) + 0.5) / curves.fps;
}

const plotWidth = () => byId("plot").clientWidth - MARGIN.left - MARGIN.right;

function followVideo() {
  byId("cursor").hidden = !curves?.has_video;
  if (curves) {
    const times = curves.frame_times, now = times[Math.min(Math.floor(video.currentTime * curves.fps), times.length - 1)];
    byId("cursor").style.left = `${MARGIN.left + plotWidth() * (now - times[0]) / (times.at(-1) - times[0])}px`;
    byId("cursor").dataset.seconds = now;
  }
  requestAnimationFrame(followVideo);
}

// The page shows a decision only once the server has stored it.
async function decide(said) {
  const entry = queue[current];
  entry.metadata = (await ask(`/${entry.folder}/decide`, { id: entry.id, ...said })).metadata;
  decidedIn.push(entry.folder);
  const next = queue.findIndex((each, index) => index > current && !each.metadata.decision);
  if (said.decision && next >= 0) show(next); else showWords();
}

async function undo() {
  const undone = await ask(decidedIn.length ? `/${decidedIn.pop()}/undo` : "/undo", {});
  const index = queue.findIndex((each) => each.id === undone.id && each.folder === undone.folder);
  if (index < 0) return;
  queue[index].metadata = undone.metadata;
  show(index);
}

const KEYS = {
  a: () => decide({ decision: "accept" }),
  r: () => decide({ decision: "reject" }),
  c: () => decide({ decision: "recovery" }),
  s: () => decide({ success: true }),
  f: () => decide({ success: false }),
  u: undo,
  arrowup: () => { show(current - 1); },
  arrowdown: () => { show(current + 1); },
  arrowleft: () => { video.currentTime -= 0.5; },
  arrowright: () => { video.currentTime += 0.5; },
  " ": () => { if (video.paused) video.play().catch(() => {}); else video.pause(); },
};

// One at a time, so that quick keys never land on the wrong demonstration.
function press(key) {
  working = working.then(KEYS[key]).catch((error) => { byId("error").textContent = `Not saved: ${error.message}`; });
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey || !queue.length) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) press(key);
}, true);
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => queue.length && press(button.dataset.key);
byId("plot").onclick = (event) => {
  const share = (event.clientX - byId("plot").getBoundingClientRect().left - MARGIN.left) / plotWidth();
  if (curves) jump(curves.frame_times[0] + share * (curves.frame_times.at(-1) - curves.frame_times[0]));
};
ask("/queue").then((found) => {
  queue = found;
  if (queue.length) show(queue.findIndex((entry) => !entry.metadata.decision));
  else byId("name").textContent = "There is nothing to review.";
  followVideo();
}).catch((error) => { byId("error").textContent = error.message; });
