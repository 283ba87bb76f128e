"""The hands of a whole session: their size, each take's paths, and what is usable of those."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from umi_tools.align.contacts import Grips
from umi_tools.align.cutting import Cut
from umi_tools.align.log_clocks import LogClocks
from umi_tools.align.tools import FirstPass, Tools, Trajectories
from umi_tools.calibration.equipment import Equipment
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.episode import HandsUsed
from umi_tools.core.findings import Finding
from umi_tools.core.hand import SIDES
from umi_tools.core.streams import GRASPING, VISIBLE, Streams
from umi_tools.core.vision.framing import find_cropped_out
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import ImageOptions
from umi_tools.ingest.decoding import Sections
from umi_tools.ingest.recordings import Recording, by_part
from umi_tools.ingest.roles import with_role
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Results

from . import stages
from .decoding import Kept
from .detection.layers import weights_digest
from .fitting.hand_depth import Fixes
from .fitting.size import Size, hand_size
from .head.lens_estimate import LensEstimate
from .images.overlays import write_overlays
from .stages import Hands, Paths

_GRASP_SIGMA_S = 0.15  # A guess: a grasp is read from motion that is smoothed over 0.1 s.
_LEAST_SHARE_SEEN = 0.1  # Of the time that the other hand is seen, for a hand to be a tool.
_SCALE_ASSUMED = Finding(
    "scale_assumed",
    "Nothing gives the hand's size, so it is taken to be an average adult's. Distances may be 10% off.",
    "Measure from the wrist to the middle knuckle, and give that in metres: --set hands.palm_length=0.09.",
)
_WHOLE = "Keep the whole frame with --set images.whole_frame=true."
_NO_WIDTH = Finding(
    "no_width",
    "The tool is carried with the camera, and nothing measures its width, which is stored as 0.",
    "Train on the poses alone.",
)
_UNLIKE = Finding(
    "unlike_the_rest",
    "It differs from most of the session in having images or fingers, so cannot share a dataset with them.",
    "Process it in a folder of its own.",
)


def finds_hands(recording: Recording, settings: Settings) -> bool:
    """Whether its hands are looked for in its images, and not taken from its device."""
    capture = recording.probe.capture
    is_tracked = capture and (capture.joints is not None or capture.tools is not None)
    source = settings.hands.source
    return recording.role != Role.MAPPING and (source == "video" or (source == "device" and not is_tracked))


@dataclass(frozen=True)
class Followed:
    """The hands in every demonstration."""

    sizes: dict[str, Size]  # By recording, where the hands were found in its images.
    hands: dict[str, Job[Hands]]  # By section, where there are fingers.
    paths: Results[str, Paths]  # By section.
    remarks: dict[str, tuple[Finding, ...]]  # By recording: what was assumed of its lens and its hands.
    findings: list[Finding]  # About the session.


@dataclass(frozen=True)
class BareHands(FirstPass):
    lenses: dict[str, LensEstimate]  # By recording, where the lens was found from its footage.
    overlays: Path | None = None  # The folder to draw them in.

    def _sizes_on_tag(self, equipment: Equipment) -> tuple[list[float], list[Finding]]:
        clips = {each.id: each for each in with_role(self.recordings, Role.HAND_CALIBRATION)}
        calls = {id: (self.decoded[id], equipment.camera(each), self.settings.table_tag) for id, each in clips.items()}
        measured = self.workers.map("Measuring the hand", stages.sizes_on_tag, calls)
        failures = [each.about(clips[id].name) for id, each in measured.items() if isinstance(each, Finding)]
        return [size for sizes in measured.successes() for size in sizes], failures

    def follow(self, heads: Trajectories, equipment: Equipment) -> Followed:
        """Every stage from the camera's poses to the hands' paths."""
        rules = self.settings.hands
        searched = [each for each in self.takes if finds_hands(each, self.settings)]
        calls = {part: (self.decoded[part], each, heads[part], rules) for part, each in by_part(searched).items()}
        ranges = self.workers.map("Measuring distances", stages.range_hands, calls)
        on_tag, findings = self._sizes_on_tag(equipment)
        # A session has one person's hands, so every measure of them serves every take.
        fixes = Fixes.joined([Fixes.none(), *(side for each in ranges.successes() for side in each)])
        size = hand_size(rules.palm_length, on_tag, fixes)
        sizes = {take.id: size for take in searched}
        remarks: dict[str, tuple[Finding, ...]] = {}
        for take in searched:
            remarks[take.id] = (_SCALE_ASSUMED,) if size.sources == ("assumed",) else ()
            if (lens := self.lenses.get(take.id)) and not equipment.is_calibrated(take):
                sizes[take.id] = replace(size, sigma=float(np.hypot(size.sigma, lens.sigma)))
                remarks[take.id] += lens.findings

        hands: dict[str, Job[Hands]] = {}
        paths = {}
        for part, take in by_part(self.takes).items():
            capture, decoded, head = take.probe.capture, self.decoded.get(part), heads[part]
            if rules.source == "camera":
                paths[part] = Job(stages.tool_on_camera, head, self.settings.gripper.tool_in_camera)
            elif take.id in sizes:
                hands[part] = Job(stages.place_hands, decoded, head, sizes[take.id], rules, ranges.jobs[part])
            elif capture and capture.joints is not None:
                hands[part] = Job(stages.device_hands, capture, head)
            else:
                paths[part] = Job(stages.palm_paths, capture, head)
            if part in hands:
                paths[part] = Job(stages.hand_paths, hands[part], decoded, take.clip.fps, weights_digest())
        self.workers.run("Fitting hands", paths.values())
        return Followed(sizes, hands, Results(self.workers, paths), remarks, findings)

    def _choose_sides(self, followed: Followed) -> tuple[str, ...]:
        """Which hands are tools. A dataset has the same tools throughout."""
        use = self.settings.hands.use
        if use != "auto" and self.settings.hands.source != "camera":
            return SIDES if use == "both" else (use,)
        seen = np.zeros(2)
        for paths in followed.paths.successes():
            seen += [tool[VISIBLE].sum() for tool in paths.tools]
        return tuple(side for side, frames in zip(SIDES, seen, strict=True) if frames >= _LEAST_SHARE_SEEN * seen.max())

    def _hide_person(self, followed: Followed) -> dict[str, Sections]:
        images = self.settings.images
        takes = [each for each in self.takes if images.hides_hands and each.id in followed.hands.keys() & self.decoded]
        how = Kept.of(images), not images.mask_hands
        calls = {p: (self.decoded[p], followed.hands[p], followed.paths.jobs[p], *how) for p in by_part(takes)}
        hidden = self.workers.map("Taking the person out", stages.hide_person, calls).jobs
        return {take.id: tuple((each.first, hidden[part]) for part, each in take.parts.items()) for take in takes}

    def _lens(self, recording: Recording, followed: Followed, equipment: Equipment) -> Lens:
        """That of its frames as they are kept, with any black beside them."""
        found = followed.paths.successes(part for part in recording.parts if part in followed.paths.jobs)
        lens = next((each.head.camera.lens for each in found), equipment.camera(recording).lens)
        return Kept.of(self.settings.images).lens_of(lens)

    def _cut(
        self, take: Recording, followed: Followed, sides: tuple[str, ...], lens: Lens, is_odd: bool
    ) -> Iterator[Cut]:
        settings = self.settings
        size = followed.sizes.get(take.id)
        on_camera = settings.hands.source == "camera"
        scale = size.sources if size else () if on_camera else ("device",)
        used = HandsUsed(sides, "", scale, round(size.palm_m, 4) if size else None)
        general = *take.clip.findings, *followed.remarks.get(take.id, ()), *([_NO_WIDTH] if on_camera else [])
        marks = take.clip.highlights_s if settings.episodes.split_at == "highlights" else ()
        kept = ImageOptions(settings.images.output_size, settings.images.fov).lens_after(lens)
        rules = used, take.clip.fps, settings.hands.idle_s, settings.episodes
        for part, section in take.parts.items():
            cut = self.workers.outcome(Job(stages.cut_hands, followed.paths.jobs[part], self.decoded.get(part), *rules))
            if isinstance(cut, Finding):
                cut = Cut((), (cut,), section.frames / take.clip.fps)
            cropped = find_cropped_out(Streams.end_to_end(cut.pieces), lens, kept, _WHOLE) if cut.pieces else ()
            says_so = any(each.code == "scale_estimated" for each in cut.findings)
            own = (each for each in general if not (says_so and each is _SCALE_ASSUMED))
            cut = replace(cut, findings=(*own, *cut.findings, *cropped), marks_s=marks, start_s=section.start_s)
            yield (cut.failing(_UNLIKE) if is_odd else cut).about(take.name)

    def find_tools(self, trajectories: Trajectories, equipment: Equipment, clocks: LogClocks) -> Tools:
        followed = self.follow(trajectories, equipment)
        fingered = [each for each in self.takes if each.id in followed.hands]
        if self.overlays:
            filmed = [each for each in fingered if each.id in self.decoded]
            write_overlays(filmed, followed.paths, self.settings.images.blur_faces, self.overlays)
        sides = self._choose_sides(followed)
        lenses = {each.id: self._lens(each, followed, equipment) for each in self.recordings}
        # A dataset has the same columns throughout, so the rarer kinds of recording fail.
        kinds = {each.id: (each.id in self.decoded, each.id in followed.hands) for each in self.takes}
        usual = max(kinds.values(), key=Counter(kinds.values()).__getitem__, default=None)
        cuts = {t.id: partial(self._cut, t, followed, sides, lenses[t.id], kinds[t.id] != usual) for t in self.takes}
        grips = {each.id: partial(_grips, each, followed.paths) for each in fingered}
        return Tools(cuts, grips, equipment, clocks, followed.findings, self._hide_person(followed), lenses)


def _grips(take: Recording, paths: Results[str, Paths]) -> Grips:
    """When either hand holds something."""
    both = (Streams.side_by_side(each.tools) for each in paths.successes(take.parts))
    rows = np.concatenate([np.zeros((0, 2)), *(np.c_[each.times, each[GRASPING].any(1)] for each in both)])
    times, holding = rows[np.unique(rows[:, 0], return_index=True)[1]].T
    return Grips(times, holding, _GRASP_SIGMA_S)
