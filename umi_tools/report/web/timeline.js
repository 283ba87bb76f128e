// One line each for a take's episodes, its steps and what each tool holds, on the curves' scale of time.
const LANE_HEIGHT = 20;
const LETTER_WIDTH = 7;

function drawTimeline(place, x) {
  const seconds = (frames) => frames.map(secondsOf);
  const [steps, modelled] = [stepsNow(), unchecked()];
  const stepBar = ([frame, name], index) => [...seconds([frame, steps[index + 1]?.[0] ?? Infinity]), name, modelled.has(frame) ? "modelled" : "step"];
  const lanes = [
    ["Kept", episodesNow().map((frames, index) => [...seconds(frames), `Episode ${index + 1}`, "episode"])],
    ["Steps", steps.map(stepBar).filter(([, , name]) => name)],
    ...(media.holds ?? []).map((holds, tool) => ["Holds", holds.map((span) => [...span, "", `robot${tool % 2}`])]),
  ];
  const [svg] = canvas(place, LANE_HEIGHT * lanes.length, "Episodes, steps and grasps over time");
  lanes.forEach(([title, bars], lane) => {
    const top = LANE_HEIGHT * lane;
    svg.append(caption(MARGIN.left - 5, top + 14, title, "end"));
    for (const [from, to, words, className] of bars) {
      const width = Math.max(x(to) - x(from) - 1, 1);
      const bar = shape("rect", { x: x(from), y: top + 1, width, height: LANE_HEIGHT - 2 }, shape("title", {}, words));
      svg.append(shape("g", { class: `lane ${className}` }, bar, caption(x(from) + 3, top + 14, words.slice(0, Math.max((width - 4) / LETTER_WIDTH, 0)))));
    }
  });
}
