// Trims and splits. Each is stored as numbers of the footage's frames.
const listOf = (key) => valueOf(current, key) ?? [];
const at = (frame) => `${secondsOf(frame).toFixed(1)} s`;
const keptFrames = () => (listOf("kept_frames").length ? listOf("kept_frames") : [media.frames[0], media.frames.at(-1)]);
const ascending = (frames) => [...new Set(frames)].sort((a, b) => a - b);

function changeTake(said, words, field) {
  say([current], said, `${words} for ${nameOf(current)}`, field);
  showEdits();
}

// The first and last frames of each episode, as they will be exported.
function episodesNow() {
  const [first, last] = keptFrames();
  return (media.pieces ?? []).flatMap(([start, end]) => {
    const [from, to] = [Math.max(start, first), Math.min(end, last)];
    const starts = [from, ...listOf("split_frames").filter((frame) => from < frame && frame <= to)];
    const before = (frame) => media.frames[firstAtLeast(media.frames, frame) - 1];
    return starts.map((frame, index) => [frame, index + 1 < starts.length ? before(starts[index + 1]) : to]);
  }).filter(([from, to]) => from < to);
}

function trim(first, last) {
  if (first < last) changeTake({ kept_frames: [first, last] }, "the trim");
  else tell("Not saved: the trim would leave nothing.");
}

// Each is given the frame on the screen.
const CUT_KEYS = {
  "[": (frame) => trim(frame, keptFrames()[1] > frame ? keptFrames()[1] : media.frames.at(-1)),
  "]": (frame) => trim(keptFrames()[0] < frame ? keptFrames()[0] : media.frames[0], frame),
  x: (frame) => changeTake({ split_frames: ascending([...listOf("split_frames"), frame]) }, "the split"),
};

function drawCuts({ svg, x, bottom, width }) {
  const place = (frame) => x(secondsOf(frame));
  const [first, last] = listOf("kept_frames");
  if (last) svg.append(band(MARGIN.left, place(first), bottom, "trimmed"), band(place(last), width - MARGIN.right, bottom, "trimmed"));
  for (const frame of listOf("split_frames")) svg.append(band(place(frame), 0, bottom, "split"));
}

function showCuts() {
  const [first, last] = listOf("kept_frames");
  if (last) byId("cuts").append(button(`Kept from ${at(first)} to ${at(last)} ×`, () => changeTake({ kept_frames: [] }, "the trim")));
  for (const frame of listOf("split_frames")) {
    const remove = () => changeTake({ split_frames: listOf("split_frames").filter((each) => each !== frame) }, "the split");
    byId("cuts").append(button(`Split at ${at(frame)} ×`, remove));
  }
}

// A finding about a stretch that is trimmed away goes with it.
function findingsNow() {
  const [first, last] = media && listOf("kept_frames").length ? keptFrames().map(secondsOf) : [-Infinity, Infinity];
  return current.findings.filter((each) => each.start_s === null || (each.end_s >= first && each.start_s <= last));
}

function showEdits() {
  byId("edits").disabled = !media || current.status === "failed";
  byId("words").replaceChildren(findingList(findingsNow(), jump), scoreLine(current));
  byId("cuts").replaceChildren();
  showWords();
  if (!media) return;
  showCuts();
  drawPlot();
}
