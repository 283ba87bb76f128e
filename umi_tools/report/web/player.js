// The video and its curves. `media` is null until those of the take on the screen have come.
const video = byId("video");
// Some builds of Firefox and Chromium have no H.264.
const VIDEO_KIND = video.canPlayType('video/mp4; codecs="avc1.64001f"') ? "mp4" : "webm";
const LOOK_AHEAD = 2;
const loaded = new Map();
let media = null;
let plot = null;
let loading = false;

const address = (entry) => `/${entry.folder}/${encodeURIComponent(entry.id)}`;
const rowNow = () => Math.min(Math.floor(video.currentTime * media.fps + 1e-3), media.frames.length - 1);

// The values increase. Gives the last where all are less.
function firstAtLeast(values, least) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

const secondsOf = (frame) => media.frame_times[firstAtLeast(media.frames, frame)];

function goToRow(row) {
  video.pause();
  video.currentTime = (Math.min(Math.max(row, 0), media.frames.length - 1) + 0.5) / media.fps;
}

function jump(seconds) {
  if (media) goToRow(firstAtLeast(media.frame_times, seconds - 1e-3));
}

function wait(words) {
  byId("waiting").textContent = words;
}

function drawPlot() {
  plot = drawCurves(byId("curves"), media, { ...current, findings: findingsNow() }, extent(media.frame_times));
  drawCuts(plot);
  drawTimeline(byId("timeline"), plot.x);
  plot.svg.append(shape("rect", { id: "cursor", width: 2, height: plot.bottom }));
}

function play(entry) {
  const found = loaded.get(address(entry));
  if (found instanceof Error) {
    const why = entry.status === "failed" ? "None of its frames could be kept. Its findings say why." : "An earlier umi left it out of the dataset. Run umi process again to watch it.";
    return wait(entry.episodes ? found.message : why);
  }
  media = found;
  showEdits();
  if (!media.has_video) return wait("It has no images.");
  video.src = `${address(entry)}.${VIDEO_KIND}`;
  video.play().catch(() => {});  // A browser may wait for a key to be pressed.
}

// One at a time: the take on the screen, and then those that come next. So moving quickly leaves no backlog.
async function loadWanted() {
  if (loading) return;
  loading = true;
  for (;;) {
    const entry = [current, ...upcoming().slice(0, LOOK_AHEAD)].find((each) => !loaded.has(address(each)));
    if (!entry) break;
    loaded.set(address(entry), await ask(`${address(entry)}.json`).catch((error) => error));
    if (entry === current) play(entry);
  }
  loading = false;
}

// A copy is shown beside the take that is used in its place.
function showOriginal() {
  const original = current.metadata.copy_of && takes.find(({ id }) => id === current.metadata.copy_of);
  byId("original").hidden = !original;
  byId("original").lastChild.replaceChildren("It is taken for a copy of this: ", fileName(original ? nameOf(original) : ""));
  if (original) byId("original").firstChild.src = `${address(original)}.${VIDEO_KIND}`;
  else byId("original").firstChild.pause();
}

function startPlayer() {
  media = plot = null;
  video.removeAttribute("src");
  video.load();
  for (const id of ["curves", "timeline"]) byId(id).replaceChildren();
  showEdits();
  showOriginal();
  wait("Loading the video…");
  if (loaded.get(address(current)) instanceof Error) loaded.delete(address(current));
  if (loaded.has(address(current))) play(current);
  loadWanted();
}

function markStep(row, before) {
  before?.classList.remove("current");
  row?.classList.add("current");
  if (row && !byId("steps").matches(":hover, :focus-within")) byId("steps").scrollTop = row.offsetTop - row.offsetHeight;
}

function followVideo() {
  if (plot) {
    const [frame, [first, last]] = [media.frames[rowNow()], keptFrames()];
    const isTrimmed = frame < first || frame > last;
    // It plays as it will be exported. When it is paused, any frame can be seen.
    if (isTrimmed && !video.paused && !video.seeking) video.currentTime = (firstAtLeast(media.frames, first) + 0.5) / media.fps;
    video.classList.toggle("cut", isTrimmed);
    const [row, before] = [stepRows.get(stepAt(frame)?.[0]), byId("steps").querySelector(".current")];
    if (row !== (before ?? undefined)) markStep(row, before);
    const seconds = media.frame_times[rowNow()];
    byId("cursor").setAttribute("x", plot.x(seconds) - 1);
    byId("cursor").dataset.seconds = seconds;
  }
  requestAnimationFrame(followVideo);
}

video.onloadeddata = () => wait("");
video.onerror = () => wait("This browser cannot play the video, or the server has stopped.");
addEventListener("resize", () => media && drawPlot());
byId("curves").onclick = byId("timeline").onclick = (event) => {
  if (!plot) return;
  const across = event.clientX - byId("curves").getBoundingClientRect().left;
  jump(scale([MARGIN.left, plot.width - MARGIN.right], extent(media.frame_times))(across));
};
